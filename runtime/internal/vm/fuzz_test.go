package vm

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/script"
)

func compileText(text string) (*Program, error) {
	const name = script.BundledPrefix + "w.js"
	bundle, err := script.Loader{Stored: map[string]string{name: text}}.Bundle(name)
	if err != nil {
		return nil, err
	}
	return Compile(bundle)
}

// Any text compiles, or is refused with a place that is in the text.
func FuzzCompile(f *testing.F) {
	for _, seed := range []string{
		"return 1", "if (a) return\n[1].map(f)", "return /* a\n */ 2", "#!/usr/bin/env baton\nreturn `return ${1}`",
		"export const meta = { args: { n: 'number' } }\nexport default () => 1", "async function main() {}", "const 한 = 1; return 한 +",
		"function a() {}\nfunction b() {}", "export const meta = f()", "import './missing.js'", "return\u2028x", "a: return",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		text = effect.Text([]byte(text))
		program, err := compileText(text)
		if err == nil {
			if strings.Contains(program.Bundle.Code, "throw __return_") && !strings.Contains(text, "__return_") {
				t.Fatalf("a marker is left in\n%s", program.Bundle.Code)
			}
			return
		}
		problem, ok := errors.AsType[*effect.Problem](err)
		if !ok || problem.Message == "" || !strings.Contains(text, problem.Source) || strings.Contains(problem.Message, "__return_") {
			t.Fatalf("the error is %#v", err)
		}
	})
}

// The transform of top-level returns never touches the same word in a string or a comment.
func FuzzTextInAScriptIsKept(f *testing.F) {
	for _, seed := range []string{"return", "\nexport default 1\nreturn 2", "*/ return /*", "말 \u2028 😀", script.MainFunction} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.ToValidUTF8(text, "?")
		literal, _ := effect.JSON(text)
		program, err := compileText("const text = " + string(literal) + "; if (!text) return " + string(literal) + " // return\nreturn text")
		if err != nil {
			t.Fatal(err)
		}
		machine := Start(t.Context(), program, nil, Options{Host: idleHost{}, Guard: Guard{Step: 1 << 40, Memory: 1 << 40}})
		defer machine.Close()
		var got string
		if ending := machine.Finish(); json.Unmarshal(ending.Result, &got) != nil || got != text {
			t.Fatalf("returned %s: %v", ending.Result, ending.Problem)
		}
	})
}

// idleHost serves a script that makes no call.
type idleHost struct{ Host }

func (idleHost) Now() time.Time { return time.Time{} }
