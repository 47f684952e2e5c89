package otlp

import (
	"bytes"
	"encoding/json"
	"fmt"
)

var asJSON = encoding{"application/json", jsonSpan, jsonRequest}

type object = map[string]any

func jsonAttributes(attributes Attributes) []object {
	list := []object{}
	for key, value := range attributes.all() {
		field := "stringValue"
		switch value.(type) {
		case bool:
			field = "boolValue"
		case float64:
			field = "doubleValue"
		case int64:
			field, value = "intValue", fmt.Sprint(value)
		}
		list = append(list, object{"key": key, "value": object{field: value}})
	}
	return list
}

func jsonSpan(s Span) []byte {
	span := object{
		"traceId": s.TraceID, "spanId": s.ID, "parentSpanId": s.ParentID, "name": s.Name, "kind": s.kind(),
		"startTimeUnixNano": fmt.Sprint(nanoseconds(s.Start)), "endTimeUnixNano": fmt.Sprint(nanoseconds(s.End)),
		"attributes": jsonAttributes(s.Attributes),
	}
	if s.Error != "" {
		span["status"] = object{"code": statusError, "message": s.Error}
	}
	encoded, _ := json.Marshal(span) // It holds only text and finite numbers.
	return encoded
}

func jsonRequest(resource Attributes, spans [][]byte) []byte {
	attributes, _ := json.Marshal(jsonAttributes(resource)) // They are text.
	return fmt.Appendf(nil, `{"resourceSpans":[{"resource":{"attributes":%s},"scopeSpans":[{"scope":{"name":%q},"spans":[%s]}]}]}`,
		attributes, scopeName, bytes.Join(spans, []byte(",")))
}
