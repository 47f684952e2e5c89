package vm

import (
	_ "embed"

	"github.com/dop251/goja"
)

//go:embed helpers.js
var helpersSource string

// helpers are the functions of helpers.js, which no script can replace.
type helpers struct {
	keepContent, stringify, parse, newError, rethrow goja.Callable
	// replacer is the one to give to stringify.
	replacer goja.Value
}

func (m *Machine) loadHelpers() error {
	h, exports := &m.helpers, m.js.NewObject()
	if err := m.runPrelude(helpersSource, exports); err != nil {
		return err
	}
	for name, helper := range map[string]*goja.Callable{
		"keepContent": &h.keepContent, "stringify": &h.stringify, "parse": &h.parse, "newError": &h.newError, "rethrow": &h.rethrow,
	} {
		*helper, _ = goja.AssertFunction(exports.Get(name))
	}
	plainObject, plainList := m.js.NewObject().Prototype(), m.js.NewArray().Prototype()
	// A call into JavaScript for each plain value would double the time to encode it. But only there is an interrupt seen.
	h.replacer = m.js.ToValue(func(call goja.FunctionCall) goja.Value {
		object, isObject := call.Argument(1).(*goja.Object)
		isPlain := !isObject || object.Prototype() == plainObject || object.Prototype() == plainList
		if isPlain && !m.guard.interrupted.Load() {
			return call.Argument(1)
		}
		return must(h.keepContent(goja.Undefined(), call.Arguments...))
	})
	return nil
}
