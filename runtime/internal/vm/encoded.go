package vm

import (
	"encoding/json"
	"reflect"

	"github.com/dop251/goja"
)

// An encodedInput is JSON that a prelude has put together, and that the host takes as it is.
type encodedInput struct{ json json.RawMessage }

var encodedType = reflect.TypeFor[*encodedInput]()

// encoded is host.encoded(before, values, after). The engine would make ten times the garbage of a long list's JSON.
func (m *Machine) encoded(args goja.FunctionCall) goja.Value {
	before, after := args.Argument(0).String(), args.Argument(2).String()
	list := args.Argument(1).ToObject(m.js)
	values := make([]string, 0, lengthOf(list))
	size := len(before) + len(after)
	for _, value := range list.Export().([]any) {
		values = append(values, value.(string))
		size += len(value.(string)) + len(",")
	}
	text := append(make([]byte, 0, size), before...)
	for i, value := range values {
		if i > 0 {
			text = append(text, ',')
		}
		text = append(text, value...)
	}
	return m.js.ToValue(&encodedInput{append(text, after...)})
}

// asEncoded returns the JSON of a value that host.encoded has made, or nil.
func asEncoded(value goja.Value) json.RawMessage {
	if object, ok := value.(*goja.Object); ok && object.ExportType() == encodedType {
		return object.Export().(*encodedInput).json
	}
	return nil
}
