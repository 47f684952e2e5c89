def cancel(order):
    order["state"] = "취소"
