package effect

import "testing"

func TestDollars(t *testing.T) {
	for sum, want := range map[float64]string{3: "$3", 0.8: "$0.80", 0.012: "$0.012", 0.00005: "$0.00005", 2500000: "$2500000"} {
		if got := Dollars(sum); got != want {
			t.Errorf("%v is written as %s, and not %s", sum, got, want)
		}
	}
}
