package vm

import "github.com/dop251/goja"

// A resolver is the Go function inside a promise's resolve. The object around it takes 600 bytes, which a call would
// hold for as long as it waits.
type resolver = func(goja.FunctionCall) goja.Value

// promises makes and resolves the promises of calls.
type promises struct {
	construct goja.Constructor
	executor  goja.Value
	// enter calls current from within the engine, which then runs the promise's reactions.
	enter   goja.Callable
	current resolver
}

// newPromises must come before any script, which may replace Promise.
func newPromises(js *goja.Runtime) *promises {
	p := &promises{}
	p.construct, _ = goja.AssertConstructor(js.Get("Promise"))
	p.executor = js.ToValue(func(call goja.FunctionCall) goja.Value {
		p.current = call.Argument(0).Export().(resolver)
		return goja.Undefined()
	})
	p.enter, _ = goja.AssertFunction(js.ToValue(func(call goja.FunctionCall) goja.Value { return p.current(call) }))
	return p
}

func (p *promises) create() (*goja.Object, resolver) {
	promise := must(p.construct(nil, p.executor))
	return promise, p.current
}

func (p *promises) resolve(resolve resolver, value goja.Value) error {
	p.current = resolve
	_, err := p.enter(goja.Undefined(), value)
	return err
}
