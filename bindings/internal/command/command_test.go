//go:build unix

package command

import (
	"encoding/json"
	"errors"
	"testing"

	"github.com/baton/baton/bindings/internal/files"
	"github.com/baton/baton/bindings/internal/files/filestest"
	"github.com/baton/baton/runtime/effect"
)

func setUp(t *testing.T, config Config) (handler effect.Handler, dir string) {
	dir = filestest.Tree(t, map[string]string{"sub/a.txt": "in sub"})
	var err error
	config.Workspace, err = files.New(files.Config{Dir: dir})
	filestest.OK(t, err)
	config.Env = filestest.Env(t)
	return Handler(config), dir
}

func TestResults(t *testing.T) {
	handler, _ := setUp(t, Config{Allowed: true})
	for input, want := range map[string]string{
		`{"argv": ["printf", "%s,", "$HOME; *", "", 5]}`:                 `{"code":0,"stdout":"$HOME; *,,5,","stderr":""}`,
		`{"argv": ["cat", "a.txt", "-"], "cwd": "sub", "stdin": " 한글"}`:  `{"code":0,"stdout":"in sub 한글","stderr":""}`,
		`{"argv": ["sh", "-c", "echo no >&2; exit 4"], "check": false}`:  `{"code":4,"stdout":"","stderr":"no\n"}`,
		`{"argv": ["cat"], "cwd": null, "timeout": null, "check": null}`: `{"code":0,"stdout":"","stderr":""}`,
	} {
		var host filestest.Host
		got, err := host.Call(t.Context(), handler, input)
		filestest.OK(t, err)
		filestest.Equal(t, got, want)
		filestest.Equal(t, host.Log, []string{"begin blind", "unchecked"})
	}
}

func TestFailures(t *testing.T) {
	handler, _ := setUp(t, Config{Allowed: true})
	failure := func(input string) *effect.Failure {
		_, err := new(filestest.Host).Call(t.Context(), handler, input)
		failure, ok := errors.AsType[*effect.Failure](err)
		if !ok {
			t.Fatalf("%s gave %v", input, err)
		}
		return failure
	}
	exit := failure(`{"argv": ["sh", "-c", "echo out; echo why >&2; exit 2"]}`)
	filestest.Equal(t, exit.Kind, "exit")
	filestest.Holds(t, exit.Message, "exited with code 2\nwhy")
	filestest.Equal(t, exit.Details, map[string]any{"code": 2, "stdout": "out\n", "stderr": "why\n"})
	filestest.Equal(t, failure(`{"argv": ["sleep", "600"], "timeout": 1, "check": false}`).Kind, effect.KindTimeout)

	_, err := new(filestest.Host).Call(t.Context(), handler, `{"argv": ["yes"], "check": false}`)
	filestest.Fails(t, err, "limit of 10 MB")
}

func TestMistakesStartNothing(t *testing.T) {
	handler, _ := setUp(t, Config{Allowed: true})
	for input, want := range map[string]string{
		`{"argv": "git status"}`:                             `write exec(["git","status"])`,
		`{"argv": "ls | wc"}`:                                `write exec(["sh","-c","ls | wc"])`,
		`{"argv": ["git status"]}`:                           "an item of its own",
		`{"argv": []}`:                                       "argv must be an array",
		`{}`:                                                 "argv must be an array",
		`{"argv": ["echo", null]}`:                           "argv[1] must be a string, not null or undefined",
		`{"argv": ["echo", "\u0000"]}`:                       "NUL",
		`{"argv": ["no-such-program"]}`:                      "install it",
		`{"argv": ["true"], "cwd": ".."}`:                    "outside the workspace",
		`{"argv": ["true"], "cwd": "gone"}`:                  "no folder gone",
		`{"argv": ["true"], "check": "no"}`:                  `check must be true or false, not "no"`,
		`{"argv": ["true"], "timeout": "soon"}`:              "timeout must be milliseconds",
		`{"argv": ["true"], "once": true, "readOnly": true}`: "keep one",
	} {
		var host filestest.Host
		_, err := host.Call(t.Context(), handler, input)
		filestest.Fails(t, err, "exec: ", want)
		filestest.Equal(t, host.Log, nil)
	}
}

func TestRequests(t *testing.T) {
	handler, _ := setUp(t, Config{Allowed: true})
	resolve := func(input string) effect.Request {
		request, err := handler.Resolve(effect.Call{Input: json.RawMessage(input)})
		filestest.OK(t, err)
		return request
	}
	plain := resolve(`{"argv": ["echo", "a b"]}`)
	filestest.Equal(t, plain.Label, `echo "a b"`)
	filestest.Equal(t, string(plain.Tuning), `{"timeout":600000}`)
	tuned := resolve(`{"argv": ["echo", "a b"], "cwd": "./", "timeout": "1s", "once": true, "readonly": true}`)
	filestest.Equal(t, tuned.Fields, plain.Fields)
	filestest.Equal(t, tuned.Warnings, []string{`exec: unknown option "readonly" (did you mean "readOnly"?)`})
	filestest.Equal(t, []bool{plain.Once != "", plain.Repeat, tuned.Once != "", tuned.Repeat}, []bool{false, false, true, false})
	filestest.Equal(t, resolve(`{"argv": ["true"], "readOnly": true}`).Repeat, true)
}

func TestNothingRunsWithoutPermissionOrAJournal(t *testing.T) {
	handler, _ := setUp(t, Config{Offline: true})
	_, err := new(filestest.Host).Call(t.Context(), handler, `{"argv": ["true"], "readOnly": true}`)
	filestest.Fails(t, err, "--allow exec")

	handler, dir := setUp(t, Config{Allowed: true})
	host := filestest.Host{Refusal: effect.Stopf(effect.KindStorage, "disk full")}
	_, err = host.Call(t.Context(), handler, `{"argv": ["touch", "made"]}`)
	filestest.Equal(t, err, host.Refusal)
	filestest.Equal(t, filestest.Content(dir, "made"), "<missing>")
}

func TestOfflineSkipsWhatIsNotReadOnly(t *testing.T) {
	for _, config := range []Config{{Offline: true}, {DryRun: true, Allowed: true}} {
		handler, dir := setUp(t, config)
		var host filestest.Host
		const touch = `{"argv": ["touch", "made"]}`
		got, err := host.Call(t.Context(), handler, touch)
		filestest.OK(t, err)
		filestest.Equal(t, got, `{"code":0,"stdout":"","stderr":""}`)
		filestest.Equal(t, filestest.Content(dir, "made"), "<missing>")
		filestest.Holds(t, host.Notices[0], "skipped touch made")
		request, _ := handler.Resolve(effect.Call{Input: json.RawMessage(touch)})
		filestest.Equal(t, string(request.Fields["offline"]), "true")
		if config.Allowed {
			got, _ = host.Call(t.Context(), handler, `{"argv": ["cat", "sub/a.txt"], "readOnly": true}`)
			filestest.Holds(t, got, "in sub")
		}
		filestest.Equal(t, host.Log, nil)
	}
}
