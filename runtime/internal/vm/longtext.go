package vm

import (
	"reflect"
	"strings"

	"github.com/dop251/goja"
	"github.com/dop251/goja/ast"
)

// goja keeps a regular expression's last text in decoded form. To find out whether the next text is the same, it
// compares them character by character if they are not ASCII, so a loop over the matches takes quadratic time. Only
// strings that came from Go are compared by their address. This file therefore swaps a long text for an equal one
// of that kind.
//
// Replacing RegExp.prototype.exec would turn off goja's fast replace and split, so the calls are rewritten instead.

const (
	// longTextFunction is a global that no script can name.
	longTextFunction = "%longText"
	longText         = 2048
)

func mayMatch(source string) bool {
	return strings.Contains(source, ".exec(") || strings.Contains(source, ".test(")
}

// rewriteMatching turns each x.exec(text) and x.test(text) into x.exec(%longText(text)).
func rewriteMatching(root ast.Node) {
	walk(root, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.FunctionLiteral:
			return mayMatch(node.Source)
		case *ast.ArrowFunctionLiteral:
			return mayMatch(node.Source)
		case *ast.VariableDeclaration:
			return false // It repeats the bindings of a statement.
		case *ast.CallExpression:
			method, ok := node.Callee.(*ast.DotExpression)
			if !ok || method.Identifier.Name != "exec" && method.Identifier.Name != "test" || len(node.ArgumentList) != 1 {
				break
			}
			// Only a name or a member can give the same text again.
			switch text := node.ArgumentList[0].(type) {
			case *ast.Identifier, *ast.DotExpression, *ast.PrivateDotExpression, *ast.BracketExpression:
				node.ArgumentList[0] = &ast.CallExpression{
					Callee:       &ast.Identifier{Name: longTextFunction, Idx: node.LeftParenthesis},
					ArgumentList: []ast.Expression{text}, LeftParenthesis: node.LeftParenthesis, RightParenthesis: node.RightParenthesis,
				}
			}
		}
		return true
	})
}

// A seenText is a long text that was matched lately. Holding it keeps its address from being used again.
type seenText struct {
	text reflect.Value
	// swapped is nil until the text is matched a second time.
	swapped goja.Value
}

func (m *Machine) swapLongTexts() {
	var seen [4]seenText
	oldest := 0
	swapRepeated := func(call goja.FunctionCall) goja.Value {
		if !isLongText(call.Argument(0)) {
			return call.Argument(0)
		}
		text := reflect.ValueOf(call.Argument(0))
		for i, last := range seen {
			if last.text.Kind() == text.Kind() && last.text.Pointer() == text.Pointer() && (text.Kind() != reflect.Slice || last.text.Len() == text.Len()) {
				if last.swapped == nil {
					seen[i].swapped = m.fromGo(call.Argument(0))
				}
				return seen[i].swapped
			}
		}
		seen[oldest], oldest = seenText{text: text}, (oldest+1)%len(seen)
		return call.Argument(0)
	}
	_ = m.js.GlobalObject().DefineDataProperty(longTextFunction, m.js.ToValue(swapRepeated), goja.FLAG_FALSE, goja.FLAG_FALSE, goja.FLAG_FALSE)
	m.wrap(m.js.Get("String").(*goja.Object).Get("prototype").(*goja.Object), "matchAll", func(call goja.FunctionCall, original native) goja.Value {
		if isLongText(call.This) {
			call.This = m.fromGo(call.This)
		}
		return original(call)
	})
}

// isLongText is false for goja's ASCII strings, which are Go's own.
func isLongText(value goja.Value) bool {
	text, ok := value.(goja.String)
	kind := reflect.ValueOf(value).Kind()
	return ok && (kind == reflect.Slice || kind == reflect.Pointer) && text.Length() >= longText
}

// fromGo leaves a text with half a surrogate pair as it is, since Go cannot hold that.
func (m *Machine) fromGo(text goja.Value) goja.Value {
	if swapped := m.js.ToValue(text.String()); swapped.SameAs(text) {
		return swapped
	}
	return text
}
