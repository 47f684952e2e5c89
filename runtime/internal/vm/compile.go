// Package vm runs a script as a step machine: hand it one result, and it runs until the script is waiting
// again. It is the only package that imports goja.
package vm

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/dop251/goja"
	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/file"
	"github.com/dop251/goja/parser"
	"github.com/dop251/goja/token"
	"github.com/go-sourcemap/sourcemap"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/script"
)

// A Program is a compiled workflow. Any number of machines can run it.
type Program struct {
	Bundle *script.Bundle
	Meta   script.Meta

	code *goja.Program
	tree *ast.Program
	// loopedCalls has the lines of the calls that a loop awaits.
	loopedCalls map[effect.Position]bool
}

// Compile checks a bundle and reads its meta, without running any of it. The error is an [effect.Problem].
func Compile(bundle *script.Bundle) (*Program, error) {
	p := &Program{Bundle: bundle}
	if err := p.parse(bundle.Code); err != nil {
		return nil, err
	}
	body, exports := p.outline()
	if err := p.readMeta(body, exports[1]); err != nil {
		return nil, err
	}
	code := bundle.Code
	if loosened := loosenCommonJS(code, body, p.tree.File); loosened != code {
		code = loosened
		if err := p.parse(code); err != nil {
			return nil, err
		}
		body, exports = p.outline()
	}
	if _, hasDefault := exports[0].(*ast.Identifier); !hasDefault {
		main, err := p.soleFunction(body)
		if err != nil {
			return nil, err
		}
		if main == "" {
			p.passOnLastCall(body)
		} else {
			call := strings.LastIndex(code, script.MainFunction)
			_, footer, _ := strings.Cut(code[call:], "\n")
			if err := p.parse(code[:call] + script.MainFunction + "(" + main + ", 0);\n" + footer); err != nil {
				return nil, err
			}
		}
	}
	p.findLoopedCalls()
	rewriteMatching(p.tree.Body[0])
	var err error
	if p.code, err = goja.CompileAST(p.tree, false); err != nil {
		if syntax, ok := errors.AsType[*goja.CompilerSyntaxError](err); ok {
			return nil, p.problemAt(p.tree.File.Position(syntax.Offset), syntax.Message)
		}
		return nil, &effect.Problem{Kind: script.KindSyntax, Message: err.Error()}
	}
	p.tree = nil
	return p, nil
}

func (p *Program) parse(code string) error {
	// goja looks up columns counted from 1 in a map that counts from 0. A section's offset makes up for it.
	positions, err := sourcemap.Parse("", fmt.Appendf(nil, `{"version":3,"sections":[{"offset":{"line":0,"column":1},"map":%s}]}`, p.Bundle.SourceMap))
	if err != nil {
		return &effect.Problem{Kind: script.KindSyntax, Message: err.Error()}
	}
	p.tree, err = parser.ParseFile(nil, p.sourceName(), code, 0, parser.WithDisableSourceMaps)
	if list, ok := errors.AsType[parser.ErrorList](err); ok {
		list[0].File.SetSourceMap(positions)
		return p.problemAt(list[0].File.Position(list[0].Offset), list[0].Message)
	}
	if err != nil {
		return &effect.Problem{Kind: script.KindSyntax, Message: err.Error()}
	}
	p.tree.File.SetSourceMap(positions)
	return nil
}

// sourceName tells this program's stack frames from those of others. It has no slash, because goja
// resolves the names in a source map against it.
func (p *Program) sourceName() string { return "workflow-" + effect.Hash([]byte(p.Bundle.Entry.Path)) }

func (p *Program) locate(at file.Position) (effect.Position, bool) {
	return p.Bundle.Locate(at.Filename, at.Line, at.Column)
}

func (p *Program) problemAt(at file.Position, message string) *effect.Problem {
	position, _ := p.locate(at)
	return &effect.Problem{Kind: script.KindSyntax, Message: message, Position: position, Source: p.Bundle.SourceLine(position)}
}

func (p *Program) positionOf(node ast.Node) file.Position {
	return p.tree.File.Position(int(node.Idx0()) - p.tree.File.Base())
}

// outline returns the bundle's statements, and the expressions for its default export and its meta.
func (p *Program) outline() (body []ast.Statement, exports []ast.Expression) {
	body = p.statements()
	last := body[len(body)-1].(*ast.ReturnStatement).Argument.(*ast.SequenceExpression)
	return body[:len(body)-1], last.Sequence[1].(*ast.CallExpression).ArgumentList
}

// statements returns those of the async function that holds the script.
func (p *Program) statements() []ast.Statement {
	function := p.tree.Body[0].(*ast.ExpressionStatement).Expression.(*ast.FunctionLiteral)
	if !function.Async {
		// It is the function that loosenCommonJS has put around.
		last := function.Body.List[len(function.Body.List)-1].(*ast.ReturnStatement)
		function = last.Argument.(*ast.CallExpression).Callee.(*ast.FunctionLiteral)
	}
	return function.Body.List
}

// bindingsOf returns the variables that a statement declares. esbuild writes them all with var.
func bindingsOf(statement ast.Statement) []*ast.Binding {
	if declaration, ok := statement.(*ast.VariableStatement); ok {
		return declaration.List
	}
	return nil
}

func nameOf(binding *ast.Binding) string {
	if identifier, ok := binding.Target.(*ast.Identifier); ok {
		return identifier.Name.String()
	}
	return ""
}

func (p *Program) readMeta(body []ast.Statement, exported ast.Expression) error {
	variable, ok := exported.(*ast.Identifier)
	if !ok {
		return nil
	}
	for _, statement := range body {
		for _, binding := range bindingsOf(statement) {
			if nameOf(binding) != variable.Name.String() {
				continue
			}
			literal, err := p.evaluateMeta(binding)
			if err != nil {
				return err
			}
			if p.Meta, err = script.ParseMeta(literal); err != nil {
				return p.problemAt(p.positionOf(binding), err.Error())
			}
		}
	}
	return nil
}

func (p *Program) evaluateMeta(binding *ast.Binding) (json.RawMessage, error) {
	const advice = "meta must be a plain literal, because it is read without running the script; write the value out"
	object, ok := binding.Initializer.(*ast.ObjectLiteral)
	if !ok {
		return nil, p.problemAt(p.positionOf(binding), advice)
	}
	known := *object
	known.Value = slices.DeleteFunc(slices.Clone(object.Value), func(property ast.Property) bool {
		switch property := property.(type) {
		case *ast.PropertyShort:
			return !slices.Contains(script.MetaKeys, property.Name.Name.String())
		case *ast.PropertyKeyed:
			key, ok := property.Key.(*ast.StringLiteral)
			return ok && !slices.Contains(script.MetaKeys, key.Value.String())
		}
		return false
	})
	if node := firstComputed(&known); node != nil {
		return nil, p.problemAt(p.positionOf(node), advice)
	}
	code, err := goja.CompileAST(&ast.Program{Body: []ast.Statement{&ast.ExpressionStatement{Expression: &known}}, File: p.tree.File}, true)
	if err != nil {
		return nil, p.problemAt(p.positionOf(binding), err.Error())
	}
	value, err := goja.New().RunProgram(code)
	if err != nil {
		return nil, p.problemAt(p.positionOf(binding), err.Error())
	}
	return value.(*goja.Object).MarshalJSON()
}

// firstComputed returns the first part of an expression that is not a literal or an operator, or nil.
func firstComputed(root ast.Node) (found ast.Node) {
	walk(root, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.ObjectLiteral, *ast.ArrayLiteral, *ast.PropertyKeyed, *ast.StringLiteral, *ast.NumberLiteral, *ast.BooleanLiteral,
			*ast.NullLiteral, *ast.TemplateLiteral, *ast.TemplateElement, *ast.BinaryExpression, *ast.UnaryExpression:
		default:
			if found == nil {
				found = node
			}
		}
		return found == nil
	})
	return found
}

// soleFunction returns the function to run for a script that declares one and does nothing else.
func (p *Program) soleFunction(body []ast.Statement) (string, error) {
	var functions []string
	var first ast.Node
	var values []ast.Node
	declare := func(name string, at ast.Node) {
		if functions = append(functions, name); first == nil {
			first = at
		}
	}
	for _, statement := range body {
		if at, ok := p.locate(p.positionOf(statement)); !ok || at.File != p.Bundle.Entry.Name {
			continue
		}
		switch statement := statement.(type) {
		case *ast.FunctionDeclaration:
			declare(statement.Function.Name.Name.String(), statement)
		case *ast.VariableStatement:
			for _, binding := range statement.List {
				if isFunction(binding.Initializer) {
					declare(nameOf(binding), statement)
				} else if binding.Initializer != nil {
					values = append(values, binding.Initializer)
				}
			}
		case *ast.EmptyStatement:
		default:
			return "", nil
		}
	}
	if len(functions) == 0 || slices.ContainsFunc(values, func(value ast.Node) bool { return awaitsOrUses(value, functions) }) {
		return "", nil
	}
	if len(functions) > 1 {
		return "", p.problemAt(p.positionOf(first), fmt.Sprintf(
			"this file declares several functions (%s) and calls none; put `export default` before the one to run", strings.Join(functions, ", ")))
	}
	return functions[0], nil
}

// passOnLastCall gives MainFunction, as a third argument, the value of a last statement such as main(). A user who
// has left out the return can then be told.
func (p *Program) passOnLastCall(body []ast.Statement) {
	last, ok := body[len(body)-1].(*ast.ExpressionStatement)
	if !ok {
		return
	}
	call := last.Expression
	if voided, ok := call.(*ast.UnaryExpression); ok && voided.Operator == token.VOID {
		call = voided.Operand
	}
	if !callsOwnFunction(call, body) {
		return
	}
	statements := p.statements()
	main := statements[len(body)].(*ast.ReturnStatement).Argument.(*ast.SequenceExpression).Sequence[1].(*ast.CallExpression)
	main.ArgumentList = append(main.ArgumentList, call)
	statements[len(body)-1] = &ast.EmptyStatement{Semicolon: last.Idx0()}
}

func callsOwnFunction(expression ast.Expression, body []ast.Statement) bool {
	if awaited, ok := expression.(*ast.AwaitExpression); ok {
		expression = awaited.Argument
	}
	call, ok := expression.(*ast.CallExpression)
	if !ok {
		return false
	}
	switch callee := call.Callee.(type) {
	case *ast.DotExpression:
		return (callee.Identifier.Name == "catch" || callee.Identifier.Name == "finally") && callsOwnFunction(callee.Left, body)
	case *ast.Identifier:
		return slices.ContainsFunc(body, func(statement ast.Statement) bool {
			declared, ok := statement.(*ast.FunctionDeclaration)
			return ok && declared.Function.Name.Name == callee.Name || slices.ContainsFunc(bindingsOf(statement), func(binding *ast.Binding) bool {
				return nameOf(binding) == callee.Name.String() && isFunction(binding.Initializer)
			})
		})
	}
	return isFunction(call.Callee)
}

func isFunction(node ast.Node) bool {
	switch node.(type) {
	case *ast.FunctionLiteral, *ast.ArrowFunctionLiteral:
		return true
	}
	return false
}

func awaitsOrUses(root ast.Node, functions []string) (found bool) {
	walk(root, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.AwaitExpression:
			found = true
		case *ast.Identifier:
			found = found || slices.Contains(functions, node.Name.String())
		}
		return !found && !isFunction(node)
	})
	return found
}

// walk visits a node and, if visit says so, those below it. goja's tree has no walker of its own.
func walk(root ast.Node, visit func(ast.Node) bool) {
	var descend func(reflect.Value)
	descend = func(value reflect.Value) {
		switch value.Kind() {
		case reflect.Interface:
			descend(value.Elem())
		case reflect.Pointer:
			if node, ok := value.Interface().(ast.Node); ok && !value.IsNil() && visit(node) {
				descend(value.Elem())
			}
		case reflect.Slice:
			for i := range value.Len() {
				descend(value.Index(i))
			}
		case reflect.Struct:
			for i := range value.NumField() {
				descend(value.Field(i))
			}
		default:
		}
	}
	descend(reflect.ValueOf(root))
}
