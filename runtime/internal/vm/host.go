package vm

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/dop251/goja"
	"github.com/tidwall/gjson"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/script"
)

const maxWorkflowDepth = 8

// hostObject builds what a prelude knows as host. bindings/prelude/host.d.ts is its reference.
func (m *Machine) hostObject() *goja.Object {
	host := m.js.NewObject()
	for name, function := range map[string]func(goja.FunctionCall) goja.Value{
		"call":       m.call,
		"cancel":     m.cancel,
		"apply":      m.apply,
		"absorb":     m.absorb,
		"fail":       m.fail,
		"workflow":   m.workflow,
		"withLimits": m.withLimits,
		"callback":   m.callback,
		"callbacks":  m.callbacks,
		"scope":      func(goja.FunctionCall) goja.Value { return m.js.ToValue(m.scope) },
		"inTree":     m.inTree,
		"tree":       m.tree,
		"args":       func(goja.FunctionCall) goja.Value { return m.scope.workflow.args },
		"onError":    func(goja.FunctionCall) goja.Value { return m.js.ToValue(m.scope.workflow.defaults.OnError) },
		"site":       func(call goja.FunctionCall) goja.Value { return m.js.ToValue(m.siteOr(call.Argument(0))) },
		"typeError": func(call goja.FunctionCall) goja.Value {
			return m.locatedAt(m.js.NewTypeError("%s", call.Argument(0).String()), m.siteOr(call.Argument(1)))
		},
		"explain": func(call goja.FunctionCall) goja.Value {
			return m.js.ToValue(m.problemFromValue(call.Argument(0)).Error())
		},
		"tokens": func(goja.FunctionCall) goja.Value {
			spent, total := m.host.Tokens()
			return m.js.NewArray(spent, total)
		},
		"abandon": func(goja.FunctionCall) goja.Value { m.abandoned = m.lastID; return goja.Undefined() },
		"log": func(call goja.FunctionCall) goja.Value {
			m.host.Log(call.Argument(0).String(), call.Argument(1).String())
			return goja.Undefined()
		},
		"observe": func(call goja.FunctionCall) goja.Value {
			m.host.Observe(call.Argument(0).String())
			return goja.Undefined()
		},
		"phase": func(call goja.FunctionCall) goja.Value {
			m.scope.workflow.phase = call.Argument(0).String()
			m.host.Phase(m.scope.workflow.phase)
			return goja.Undefined()
		},
	} {
		_ = host.Set(name, function)
	}
	return host
}

// call is host.call(op, input, { label, phase, role, site, scope, recover }).
func (m *Machine) call(args goja.FunctionCall) goja.Value {
	m.lastID++
	call := Call{ID: m.lastID, Budget: m.scope.budget}
	call.Op, call.Phase, call.Defaults = args.Argument(0).String(), m.scope.workflow.phase, m.scope.workflow.defaults
	if m.scope.callback != nil {
		call.Within = m.scope.callback.id
	}
	if m.scope.tree != nil {
		call.Tree = m.scope.tree.Get("id").String()
	}
	var recoverer, fallbackSite goja.Value
	if options, ok := args.Argument(2).(*goja.Object); ok {
		recoverer = options.Get("recover")
		call.Label = textOr(options.Get("label"), "")
		call.Phase = textOr(options.Get("phase"), call.Phase)
		call.Role = textOr(options.Get("role"), "")
		if pinned := options.Get("scope"); isGiven(pinned) {
			if from, ok := pinned.Export().(*scope); ok {
				call.Defaults = from.workflow.defaults
			}
		}
		fallbackSite = options.Get("site")
	}
	call.Site = m.siteOr(fallbackSite)
	call.Recurs = m.startsLoop(call.Site)

	input, err := m.encode(args.Argument(1))
	if thrown, ok := errors.AsType[*goja.Exception](err); ok {
		err = errors.New(call.Op + ": " + m.problemFromValue(thrown.Value()).Message)
	} else {
		call.Input = must(input, err)
		err = m.host.Request(call)
	}
	if err != nil {
		return m.rejectedWith(m.locatedAt(m.js.NewTypeError("%s", err.Error()), call.Site))
	}
	promise, resolve := m.promises.create()
	m.pending[call.ID] = &pendingCall{resolve: resolve, recover: recoverer, site: call.Site, callback: m.scope.callback}
	if call.Op == timerOp {
		_ = promise.SetSymbol(callSymbol, call.ID)
	}
	return promise
}

// siteOr returns the place in the user's script that is running. After an await in a prelude there is none, and
// it returns the site that fallback holds.
func (m *Machine) siteOr(fallback goja.Value) effect.Position {
	site := m.currentSite()
	if site.Line == 0 && isGiven(fallback) {
		site, _ = fallback.Export().(effect.Position)
	}
	return site
}

// timerOp is the one kind of call that host.cancel can withdraw.
const timerOp = "sleep"

func isGiven(value goja.Value) bool {
	return value != nil && !goja.IsUndefined(value) && !goja.IsNull(value)
}

func textOr(value goja.Value, fallback string) string {
	if isGiven(value) {
		return value.String()
	}
	return fallback
}

// callOf returns the ID of the call that a timer's promise or a failure's error came from, or 0.
func callOf(value goja.Value) int {
	if object, ok := value.(*goja.Object); ok {
		if id := object.GetSymbol(callSymbol); id != nil {
			return int(id.ToInteger())
		}
	}
	return 0
}

func (m *Machine) cancel(args goja.FunctionCall) goja.Value {
	id := callOf(args.Argument(0))
	if _, ok := m.pending[id]; ok {
		delete(m.pending, id)
		m.host.Cancel(id)
	}
	return goja.Undefined()
}

func (m *Machine) apply(args goja.FunctionCall) goja.Value {
	output, err := m.host.Apply(args.Argument(0).String(), must(m.encode(args.Argument(1))))
	if err != nil {
		panic(m.js.NewTypeError("%s", err.Error()))
	}
	return m.decode(output)
}

// absorb is host.absorb(error, label, where).
func (m *Machine) absorb(args goja.FunctionCall) goja.Value {
	if message := m.inputProblem(args.Argument(0)); message != "" {
		m.host.Absorb(0, effect.Failure{Kind: kindInput, Message: message, Label: args.Argument(1).String()})
		return goja.Undefined()
	}
	problem := m.problemFromValue(args.Argument(0))
	if problem.Callers != "" {
		problem.Message += ", called from " + strings.ReplaceAll(problem.Callers, "\n", ", from ")
	}
	if where := args.Argument(2); isGiven(where) {
		problem.Message += " (" + where.String() + ")"
	}
	m.host.Absorb(callOf(args.Argument(0)), effect.Failure{Kind: problem.Kind, Message: problem.Error(), Label: args.Argument(1).String()})
	return goja.Undefined()
}

// kindInput is the kind that a script gives an error of its own, to say that the fault is in an item and not in its code.
const kindInput = "input"

// inputProblem returns the message of such an error, or "".
func (m *Machine) inputProblem(thrown goja.Value) (message string) {
	// A value can throw when it is looked at, and is then reported as any other.
	_ = m.js.Try(func() {
		object, ok := thrown.(*goja.Object)
		if ok && object.ClassName() == "Error" && isGiven(object.Get("kind")) && object.Get("kind").String() == kindInput {
			message = object.Get("message").String()
		}
	})
	return message
}

// KindFail is the kind of the problem that a script raises with fail().
const KindFail = "fail"

// fail is host.fail(message, result). The interrupt keeps the script from catching it.
func (m *Machine) fail(args goja.FunctionCall) goja.Value {
	m.end(must(m.encode(args.Argument(1))), &effect.Problem{Kind: KindFail, Message: args.Argument(0).String(), Position: m.currentSite()})
	m.js.Interrupt(m.ended.Problem)
	return goja.Undefined()
}

func (m *Machine) workflow(args goja.FunctionCall) goja.Value {
	reference := args.Argument(0).String()
	if m.scope.workflow.depth >= maxWorkflowDepth {
		panic(m.js.NewTypeError("workflow(%q): workflows nest at most %d deep; does one call itself?", reference, maxWorkflowDepth))
	}
	program, bound, err := m.host.Load(reference, must(m.encode(args.Argument(1))))
	if err != nil {
		panic(m.js.NewTypeError("workflow(%q): %s", reference, err.Error()))
	}
	inner := m.newWorkflow(program, bound, m.scope)
	if program.Meta.Limits != (effect.Limits{}) {
		inner.budget = m.host.Limit(inner.budget, program.Meta.Limits)
	}
	return m.within(inner, func() (goja.Value, error) { return m.runWorkflow(program) })
}

func (m *Machine) withLimits(args goja.FunctionCall) goja.Value {
	limits, err := script.ParseShare(must(m.encode(args.Argument(0))))
	if err != nil {
		panic(m.js.NewTypeError("withLimits: %s", err.Error()))
	}
	function, ok := goja.AssertFunction(args.Argument(1))
	if !ok {
		panic(m.js.NewTypeError("withLimits: the second argument must be a function, as in withLimits({ calls: 3 }, () => agent(...))"))
	}
	inner := *m.scope
	inner.budget = m.host.Limit(inner.budget, limits)
	return m.within(&inner, func() (goja.Value, error) { return function(goja.Undefined()) })
}

func (m *Machine) encode(value goja.Value) (json.RawMessage, error) {
	if ready := asEncoded(value); ready != nil {
		return ready, nil
	}
	text, err := m.helpers.stringify(goja.Undefined(), value, m.helpers.replacer)
	if err != nil || goja.IsUndefined(text) {
		return nil, err
	}
	return json.RawMessage(text.String()), nil
}

func (m *Machine) decode(encoded json.RawMessage) goja.Value {
	if len(encoded) == 0 {
		return goja.Undefined()
	}
	// Only a \u escape can be half a surrogate pair, which gjson misreads.
	if encoded[0] == '"' && !bytes.Contains(encoded, []byte(`\u`)) && utf8.Valid(encoded) {
		return m.js.ToValue(gjson.ParseBytes(encoded).Str)
	}
	var text string
	if encoded[0] == '"' && json.Unmarshal(encoded, &text) == nil {
		return m.js.ToValue(text)
	}
	return must(m.helpers.parse(goja.Undefined(), m.js.ToValue(string(encoded))))
}
