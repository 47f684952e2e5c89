package vm

import (
	"slices"

	"github.com/dop251/goja/ast"

	"github.com/baton/baton/runtime/effect"
)

// findLoopedCalls notes the lines of the calls that a loop awaits.
func (p *Program) findLoopedCalls() {
	p.loopedCalls = map[effect.Position]bool{}
	var search func(root ast.Node, inLoop bool)
	search = func(root ast.Node, inLoop bool) {
		walk(root, func(node ast.Node) bool {
			switch node := node.(type) {
			case *ast.ForStatement, *ast.ForOfStatement, *ast.ForInStatement, *ast.WhileStatement, *ast.DoWhileStatement:
				if !inLoop {
					search(node, true)
					return false
				}
			case *ast.AwaitExpression:
				if call, ok := node.Argument.(*ast.CallExpression); ok && inLoop {
					if at, inScript := p.locate(p.positionOf(call)); inScript {
						p.loopedCalls[lineOf(at)] = true
					}
				}
			}
			return true
		})
	}
	search(p.tree.Body[0], false)
}

func lineOf(at effect.Position) effect.Position { return effect.Position{File: at.File, Line: at.Line} }

// startsLoop reports whether a call is the first from its site, and a loop awaits it or a function that it is in.
func (m *Machine) startsLoop(site effect.Position) bool {
	const frames = 32
	if m.sitesCalled[site] {
		return false
	}
	if m.sitesCalled == nil {
		m.sitesCalled = map[effect.Position]bool{}
	}
	m.sitesCalled[site] = true
	stack := m.js.CaptureCallStack(frames, nil)
	for i := range stack {
		line := lineOf(m.siteOf(stack[i : i+1]))
		if slices.ContainsFunc(m.programs, func(program *Program) bool { return program.loopedCalls[line] }) {
			return true
		}
	}
	return false
}
