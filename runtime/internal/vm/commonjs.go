package vm

import (
	"strings"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/file"

	"github.com/baton/baton/runtime/internal/script"
)

// loosenCommonJS takes a bundle's CommonJS modules out of strict mode, unless they ask for it themselves. Many assign
// to undeclared names, or expect this to be the global object. esbuild writes the modules that it wraps ahead of all
// others, so the strict function only has to start after them. No line moves, and so the source map stays true.
func loosenCommonJS(code string, body []ast.Statement, source *file.File) string {
	end, found := 0, false
	for _, statement := range body {
		wrapper := wrapperOf(statement)
		if wrapper == "__commonJS" || wrapper == "__esm" {
			end = int(statement.Idx1()) - source.Base()
		}
		found = found || wrapper == "__commonJS"
	}
	if !found {
		return code
	}
	modules := code[strings.Index(code, "\n"):end]
	return "(function (args, " + script.MainFunction + ") {" + modules + `; return (async function () { "use strict"` + code[end:] + "()})"
}

// wrapperOf returns the name of the function whose result a statement declares, or "".
func wrapperOf(statement ast.Statement) string {
	for _, binding := range bindingsOf(statement) {
		if call, ok := binding.Initializer.(*ast.CallExpression); ok {
			if callee, ok := call.Callee.(*ast.Identifier); ok {
				return callee.Name.String()
			}
		}
	}
	return ""
}
