package vm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"reflect"
	"time"

	"github.com/dop251/goja"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/script"
)

// maxCallDepth stops endless recursion quickly. At ten times this, async recursion takes minutes to unwind.
const maxCallDepth = 1000

// A Call is a call as the script made it.
type Call struct {
	// ID is what Deliver takes. It is unique within the machine.
	ID int
	effect.Call
	Site effect.Position
	// Budget is what Host.Limit returned for the nearest withLimits around the call, or nil.
	Budget any
}

// Host answers a machine during a step. None of its methods may call back into the machine.
type Host interface {
	// Request takes a call, to be answered by a later Deliver. An error rejects the call at once.
	Request(Call) error
	// Cancel withdraws a call.
	Cancel(id int)
	Apply(function string, input json.RawMessage) (json.RawMessage, error)
	Log(level, text string)
	Phase(title string)
	// Absorb reports a failure that became null. call is the ID of the call that failed, or 0.
	Absorb(call int, failure effect.Failure)
	// Observe reports a part of a result that the script has read.
	Observe(part string)
	// Load prepares a nested workflow and binds its arguments.
	Load(reference string, args json.RawMessage) (*Program, json.RawMessage, error)
	Limit(parent any, limits effect.Limits) any
	// Tokens returns the tokens of the results delivered so far, and the cap, or 0.
	Tokens() (spent, total int64)
	// LastUsage returns what the latest result that has been delivered used.
	LastUsage() effect.Usage
	// Pack returns what the [effect.Packer] makes of a call. It may wait, until ctx ends.
	Pack(ctx context.Context, call effect.Call) (json.RawMessage, error)
	Now() time.Time
}

// Options configure a machine.
type Options struct {
	Host    Host
	Prelude []string
	// OnDemand is searched in order by host.load.
	OnDemand []fs.FS
	Seed     uint64
	Guard    Guard
	// MetApproval is what host.metApproval gives.
	MetApproval bool
	// Attempt is what host.currentRun describes.
	Attempt effect.Attempt
}

// A Machine is one execution of a script. One goroutine must own it.
type Machine struct {
	host     Host
	js       *goja.Runtime
	guard    *watchdog
	programs []*Program
	scope    *scope
	sites    map[goja.StackFrame]site
	// sitesCalled has the places from which a call has been made.
	sitesCalled map[effect.Position]bool
	helpers     helpers
	promises    *promises

	lastID    int
	pending   map[int]*pendingCall
	main      *goja.Promise
	unhandled map[*goja.Promise]int
	rejected  int
	// abandoned is the last call made before the script stopped waiting for some.
	abandoned int
	// dropped is the value of the script's last statement, if that calls one of its own functions.
	dropped goja.Value
	// ended is set when the script cannot go on.
	ended *Ending
}

type pendingCall struct {
	// resolve also rejects, by way of a rejected promise.
	resolve resolver
	// recover, if it is a function, turns a failure into a value, or throws.
	recover  goja.Value
	site     effect.Position
	callback *callback
}

// An Ending is how a script finished. Result is nil for undefined; Problem is nil for success.
type Ending struct {
	Result  json.RawMessage
	Problem *effect.Problem
}

// Start runs a program up to its first wait. When ctx ends, a step in progress is interrupted.
// Close the machine when done.
func Start(ctx context.Context, program *Program, args json.RawMessage, options Options) *Machine {
	m := &Machine{
		host:      options.Host,
		js:        goja.New(),
		sites:     map[goja.StackFrame]site{},
		pending:   map[int]*pendingCall{},
		unhandled: map[*goja.Promise]int{},
	}
	m.promises = newPromises(m.js)
	m.js.SetMaxCallStackSize(maxCallDepth)
	m.js.SetRandSource(rand.New(rand.NewPCG(options.Seed, 0)).Float64)
	m.js.SetTimeSource(options.Host.Now)
	m.js.SetAsyncContextTracker((*scopeTracker)(m))
	m.js.SetPromiseRejectionTracker(m.trackRejection)
	m.guard = startWatchdog(ctx, options.Guard, m.js.Interrupt)
	m.step(func() error {
		for _, notice := range program.Bundle.Notices {
			m.host.Log("notice", notice)
		}
		if err := m.loadHelpers(); err != nil {
			return err
		}
		m.guardNatives(options.Guard.Memory)
		m.swapLongTexts()
		m.scope = m.newWorkflow(program, args, nil)
		host := m.hostObject()
		m.offerPreludes(host, options)
		m.offerPacks(ctx, host)
		for _, source := range options.Prelude {
			if err := m.runPrelude(source, host); err != nil {
				return err
			}
		}
		main, err := m.runWorkflow(program)
		if err == nil {
			m.main = main.Export().(*goja.Promise)
		}
		return err
	})
	return m
}

// Close releases the machine.
func (m *Machine) Close() { m.guard.stop() }

// Deliver settles one call and runs the script until it waits again.
func (m *Machine) Deliver(id int, result effect.Result) {
	call, ok := m.pending[id]
	if !ok || m.ended != nil {
		return
	}
	delete(m.pending, id)
	m.step(func() error {
		if result.Failure != nil {
			if missed := call.callback.missedBy(result.Failure); missed != nil {
				_, err := missed.onMiss(goja.Undefined())
				return err
			}
			return m.deliverFailure(call, m.failureError(id, result.Failure, call.site))
		}
		return m.promises.resolve(call.resolve, m.decode(result.Value))
	})
}

func (m *Machine) deliverFailure(call *pendingCall, thrown goja.Value) error {
	if recoverer, ok := goja.AssertFunction(call.recover); ok {
		value, err := recoverer(goja.Undefined(), thrown)
		exception, threw := errors.AsType[*goja.Exception](err)
		if !threw {
			return errors.Join(err, m.promises.resolve(call.resolve, value))
		}
		thrown = exception.Value()
	}
	return m.promises.resolve(call.resolve, m.rejectedWith(thrown))
}

func (m *Machine) rejectedWith(thrown goja.Value) *goja.Object {
	promise, _, reject := m.js.NewPromise()
	_ = reject(thrown) // A new promise has no reactions that could fail.
	return m.js.ToValue(promise).(*goja.Object)
}

func (m *Machine) step(run func() error) {
	m.guard.enter()
	defer m.guard.leave()
	defer func() {
		// goja panics where a script asks for more than Go can allocate.
		if cause := recover(); cause != nil {
			m.end(nil, &effect.Problem{Kind: effect.KindScript, Message: fmt.Sprint("the JavaScript engine gave up: ", cause)})
		}
	}()
	if err := run(); err != nil {
		m.end(nil, m.problemFromError(err))
	}
}

func (m *Machine) end(result json.RawMessage, problem *effect.Problem) {
	if m.ended == nil {
		m.ended = &Ending{Result: result, Problem: problem}
	}
}

// Failed reports whether the script has thrown, called fail or been interrupted.
func (m *Machine) Failed() bool {
	return m.ended != nil || m.main.State() == goja.PromiseStateRejected
}

// Returned reports whether the script's body has returned, and whether that was with a value.
func (m *Machine) Returned() (returned, withValue bool) {
	if m.Failed() || m.main.State() != goja.PromiseStateFulfilled {
		return false, false
	}
	return true, !goja.IsUndefined(m.main.Result())
}

// Abandoned reports whether a call was outstanding when a race ended or a Promise.all failed.
func (m *Machine) Abandoned(id int) bool { return id <= m.abandoned }

// Finish returns how the script ended. Call it when nothing more will be delivered.
func (m *Machine) Finish() Ending {
	if m.ended == nil {
		m.step(m.conclude)
	}
	return *m.ended
}

func (m *Machine) conclude() error {
	unhandled := m.firstUnhandled()
	switch m.main.State() {
	case goja.PromiseStateRejected:
		m.end(nil, m.problemFromValue(m.main.Result()))
	case goja.PromiseStatePending:
		if unhandled == nil {
			unhandled = &effect.Problem{Kind: effect.KindScript, Message: "the script awaits a promise that can never settle: no call, timer or question is outstanding"}
		}
		m.end(nil, unhandled)
	case goja.PromiseStateFulfilled:
		result, err := m.encode(m.main.Result())
		if exception, ok := errors.AsType[*goja.Exception](err); ok {
			m.end(nil, &effect.Problem{Kind: effect.KindScript, Message: "the result cannot be written as JSON: " + m.problemFromValue(exception.Value()).Message})
		}
		if err != nil {
			return err
		}
		if result == nil && unhandled == nil && hasValue(m.dropped) {
			m.host.Log("notice", "the script has no result, because its last statement drops the value of a function; put `return` before that call")
		}
		m.end(result, unhandled)
	}
	return nil
}

func hasValue(value goja.Value) bool {
	if object, ok := value.(*goja.Object); ok && object.ExportType() == reflect.TypeFor[*goja.Promise]() {
		promise := object.Export().(*goja.Promise)
		return promise.State() == goja.PromiseStateFulfilled && isGiven(promise.Result())
	}
	return isGiven(value)
}

func (m *Machine) trackRejection(promise *goja.Promise, operation goja.PromiseRejectionOperation) {
	if operation == goja.PromiseRejectionHandle {
		delete(m.unhandled, promise)
		return
	}
	m.rejected++
	m.unhandled[promise] = m.rejected
}

func (m *Machine) firstUnhandled() *effect.Problem {
	var first *goja.Promise
	for promise, order := range m.unhandled {
		if promise != m.main && (first == nil || order < m.unhandled[first]) {
			first = promise
		}
	}
	if first == nil {
		return nil
	}
	problem := m.problemFromValue(first.Result())
	problem.Message = "unhandled rejection (is an await missing?): " + problem.Message
	return problem
}

// invoke calls the function that a program evaluates to.
func (m *Machine) invoke(code *goja.Program, args ...goja.Value) (goja.Value, error) {
	value, err := m.js.RunProgram(code)
	if err != nil {
		return nil, err
	}
	function, _ := goja.AssertFunction(value)
	return function(goja.Undefined(), args...)
}

// runWorkflow starts a program in the current scope and returns its promise.
func (m *Machine) runWorkflow(program *Program) (goja.Value, error) {
	args := m.scope.workflow.args
	main := func(call goja.FunctionCall) goja.Value {
		exported := call.Argument(0)
		if goja.IsUndefined(exported) {
			if program == m.programs[0] {
				m.dropped = call.Argument(2)
			}
			return exported
		}
		function, ok := goja.AssertFunction(exported)
		if !ok {
			panic(m.js.NewTypeError("the default export of %s must be a function", program.Bundle.Entry.Name))
		}
		return must(function(goja.Undefined(), args))
	}
	return m.invoke(program.code, args, m.js.ToValue(main))
}

// must passes an error from a nested call on to the script.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Defaults returns what a program gives to its calls.
func (p *Program) Defaults() effect.Defaults {
	defaults := effect.Defaults{Model: p.Meta.Model, Tools: p.Meta.Tools, OnError: p.Meta.OnError, Dialect: script.InDialectFolder(p.Bundle.Entry.Path)}
	defaults.Instructions = p.Meta.Instructions
	defaults.Skills = p.Meta.Skills
	if defaults.OnError == "" && defaults.Dialect {
		defaults.OnError = "null"
	}
	return defaults
}
