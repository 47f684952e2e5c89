package vm

import (
	"encoding/json"
	"slices"

	"github.com/dop251/goja"

	"github.com/baton/baton/runtime/effect"
)

// A scope is what the running code inherits from its callers. It follows await and then.
type scope struct {
	workflow *workflow
	budget   any
	// callback is the innermost function that is running for an agent, or nil.
	callback *callback
	// tree is what host.inTree was given, or nil. Its property id is the name of the tree.
	tree *goja.Object
}

// inTree is host.inTree(tree, run).
func (m *Machine) inTree(args goja.FunctionCall) goja.Value {
	run, _ := goja.AssertFunction(args.Argument(1))
	inner := *m.scope
	inner.tree, _ = args.Argument(0).(*goja.Object)
	return m.within(&inner, func() (goja.Value, error) { return run(goja.Undefined()) })
}

// tree is host.tree(): what the nearest host.inTree was given.
func (m *Machine) tree(goja.FunctionCall) goja.Value {
	if m.scope.tree == nil {
		return goja.Undefined()
	}
	return m.scope.tree
}

// A callback is a script's function that is running for an agent: a tool, or a check.
type callback struct {
	// id is that of the agent's last entry.
	id string
	// onMiss is called in place of delivering an [effect.KindReuseMiss], which the function could otherwise catch.
	onMiss goja.Callable
	outer  *callback
}

// callback is host.callback(id, onMiss, run).
func (m *Machine) callback(args goja.FunctionCall) goja.Value {
	onMiss, _ := goja.AssertFunction(args.Argument(1))
	run, _ := goja.AssertFunction(args.Argument(2))
	inner := *m.scope
	inner.callback = &callback{args.Argument(0).String(), onMiss, m.scope.callback}
	return m.within(&inner, func() (goja.Value, error) { return run(goja.Undefined()) })
}

// callbacks is host.callbacks(): the ids of those that the running code is inside.
func (m *Machine) callbacks(goja.FunctionCall) goja.Value {
	var ids []any
	for c := m.scope.callback; c != nil; c = c.outer {
		ids = append(ids, c.id)
	}
	return m.js.NewArray(ids...)
}

// missedBy returns the callback, among this one and those around it, that a failure ends.
func (c *callback) missedBy(failure *effect.Failure) *callback {
	for c != nil && (failure.Kind != effect.KindReuseMiss || c.id != failure.Message) {
		c = c.outer
	}
	return c
}

// A workflow is one running script, the main one or a nested one.
type workflow struct {
	args     goja.Value
	defaults effect.Defaults
	phase    string
	depth    int
}

// newWorkflow returns the scope for a program started from outer, which is nil for the main script.
func (m *Machine) newWorkflow(program *Program, args json.RawMessage, outer *scope) *scope {
	if !slices.Contains(m.programs, program) {
		m.programs = append(m.programs, program)
	}
	inner := &scope{workflow: &workflow{args: m.decode(args), defaults: program.Defaults()}}
	if outer != nil {
		inner.budget, inner.callback, inner.tree = outer.budget, outer.callback, outer.tree
		inner.workflow.phase = outer.workflow.phase
		inner.workflow.depth = outer.workflow.depth + 1
		if inner.workflow.defaults.Model == "" {
			inner.workflow.defaults.Model = outer.workflow.defaults.Model
		}
	}
	return inner
}

func (m *Machine) within(inner *scope, run func() (goja.Value, error)) goja.Value {
	outer := m.scope
	m.scope = inner
	defer func() { m.scope = outer }()
	return must(run())
}

// scopeTracker gives each promise reaction the scope in which it was registered.
type scopeTracker Machine

func (t *scopeTracker) Grab() any { return t.scope }

func (t *scopeTracker) Resumed(grabbed any) {
	if resumed, ok := grabbed.(*scope); ok {
		t.scope = resumed
	}
}

func (t *scopeTracker) Exited() {}
