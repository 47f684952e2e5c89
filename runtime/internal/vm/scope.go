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
	inner := &scope{workflow: &workflow{args: m.decode(args), defaults: defaultsOf(program)}}
	if outer != nil {
		inner.budget = outer.budget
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
