package vm

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dop251/goja"

	"github.com/baton/baton/runtime/effect"
)

// An error made by the host carries, out of the script's sight, the call that it came from.
var (
	callSymbol = goja.NewSymbol("call")
	siteSymbol = goja.NewSymbol("site")
)

func hide(object *goja.Object, symbol *goja.Symbol, value goja.Value) {
	_ = object.DefineDataPropertySymbol(symbol, value, goja.FLAG_FALSE, goja.FLAG_FALSE, goja.FLAG_FALSE)
}

func (m *Machine) locatedAt(thrown *goja.Object, site effect.Position) *goja.Object {
	hide(thrown, siteSymbol, m.js.ToValue(site))
	return thrown
}

func (m *Machine) failureError(id int, failure *effect.Failure, site effect.Position) *goja.Object {
	thrown := must(m.helpers.newError(goja.Undefined(), m.js.ToValue(failure.Message))).(*goja.Object)
	details := m.decode(must(effect.JSON(failure.Details)))
	if details, ok := details.(*goja.Object); ok {
		for _, name := range details.Keys() {
			_ = thrown.Set(name, details.Get(name))
		}
	}
	for _, property := range [][2]string{{"kind", failure.Kind}, {"label", failure.Label}, {"role", failure.Role}, {"text", failure.Text}} {
		_ = thrown.Set(property[0], property[1])
	}
	hide(thrown, callSymbol, m.js.ToValue(id))
	return m.locatedAt(thrown, site)
}

// A site is a stack frame as a place in the user's script, if it is one.
type site struct {
	position effect.Position
	inScript bool
}

func (m *Machine) currentSite() effect.Position {
	const preludeFrames = 12
	var frames [preludeFrames]goja.StackFrame
	return m.siteOf(m.js.CaptureCallStack(preludeFrames, frames[:0]))
}

// siteOf returns the innermost frame that the user wrote.
func (m *Machine) siteOf(stack []goja.StackFrame) effect.Position {
	for _, frame := range stack {
		found, seen := m.sites[frame]
		if !seen {
			for _, program := range m.programs {
				if !found.inScript && frame.SrcName() == program.sourceName() {
					found.position, found.inScript = program.locate(frame.Position())
				}
			}
			m.sites[frame] = found
		}
		if found.inScript {
			return found.position
		}
	}
	return effect.Position{}
}

// callersOf lists the frames that the user wrote, other than the innermost.
func (m *Machine) callersOf(stack []goja.StackFrame) string {
	const most = 10
	var places []string
	for i := range stack {
		if at := m.siteOf(stack[i : i+1]); at.Line > 0 && len(places) <= most {
			places = slices.Compact(append(places, at.String()))
		}
	}
	return strings.Join(places[min(1, len(places)):], "\n")
}

func (m *Machine) problemAt(kind, message string, at effect.Position) *effect.Problem {
	problem := &effect.Problem{Kind: kind, Message: message, Position: at}
	for _, program := range m.programs {
		if problem.Source == "" && at.Line > 0 {
			problem.Source = program.Bundle.SourceLine(at)
		}
	}
	return problem
}

// problemFromError explains what ended a step.
func (m *Machine) problemFromError(err error) *effect.Problem {
	if overflow, ok := errors.AsType[*goja.StackOverflowError](err); ok {
		message := fmt.Sprintf("the script's calls nest over %d deep; is there an endless recursion?", maxCallDepth)
		return m.problemAt(effect.KindScript, message, m.siteOf(overflow.Stack()))
	}
	if interrupt, ok := errors.AsType[*goja.InterruptedError](err); ok {
		return m.problemAt(effect.KindScript, fmt.Sprint(interrupt.Value()), m.siteOf(interrupt.Stack()))
	}
	if exception, ok := errors.AsType[*goja.Exception](err); ok {
		return m.problemFromValue(exception.Value())
	}
	return &effect.Problem{Kind: effect.KindScript, Message: err.Error()}
}

// problemFromValue explains a thrown value.
func (m *Machine) problemFromValue(thrown goja.Value) *effect.Problem {
	kind, message := effect.KindScript, "the script threw a value that cannot be shown"
	var at effect.Position
	var callers string
	// A value can throw when it is looked at, and then the message above stands.
	_ = m.js.Try(func() {
		object, ok := thrown.(*goja.Object)
		if !ok {
			message = thrown.String()
			return
		}
		if object.ClassName() != "Error" {
			message = "the script threw " + string(must(m.encode(object)))
			return
		}
		message = explain(object.String())
		if site := object.GetSymbol(siteSymbol); site != nil {
			at, _ = site.Export().(effect.Position)
			message = object.Get("message").String()
		} else if _, err := m.helpers.rethrow(goja.Undefined(), object); err != nil {
			// Throwing an error again is the only way to the stack that it was made with.
			if exception, ok := errors.AsType[*goja.Exception](err); ok {
				at, callers = m.siteOf(exception.Stack()), m.callersOf(exception.Stack())
			}
		}
		if callOf(object) != 0 {
			kind = object.Get("kind").String()
			if label := object.Get("label").String(); label != "" && !strings.Contains(message, label) {
				message = label + ": " + message
			}
		}
	})
	problem := m.problemAt(kind, message, at)
	problem.Callers = callers
	return problem
}
