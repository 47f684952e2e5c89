package vm

import (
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
					at, _ := p.locate(p.positionOf(call))
					p.loopedCalls[lineOf(at)] = true
				}
			}
			return true
		})
	}
	search(p.tree.Body[0], false)
}

func lineOf(at effect.Position) effect.Position { return effect.Position{File: at.File, Line: at.Line} }

// startsLoop reports whether a call is the first from a place that a loop awaits.
func (m *Machine) startsLoop(site effect.Position) bool {
	for _, program := range m.programs {
		if program.loopedCalls[lineOf(site)] && !m.loopsStarted[site] {
			if m.loopsStarted == nil {
				m.loopsStarted = map[effect.Position]bool{}
			}
			m.loopsStarted[site] = true
			return true
		}
	}
	return false
}
