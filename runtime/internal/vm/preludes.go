package vm

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"sync"

	"github.com/dop251/goja"
)

// compiledPreludes maps a source to a function that compiles it once.
var compiledPreludes sync.Map

func compilePrelude(source string) (*goja.Program, error) {
	compile, _ := compiledPreludes.LoadOrStore(source, sync.OnceValues(func() (*goja.Program, error) {
		return goja.Compile("prelude", "(function (host, provided) {"+source+"\n})", true)
	}))
	return compile.(func() (*goja.Program, error))()
}

// Precompile gets preludes ready for [Start], which reports their errors. It can run while the script is bundled.
func Precompile(preludes []string) {
	for _, source := range preludes {
		_, _ = compilePrelude(source)
	}
}

// runPrelude takes the values of host and provided.
func (m *Machine) runPrelude(source string, args ...goja.Value) error {
	code, err := compilePrelude(source)
	if err != nil {
		return err
	}
	_, err = m.invoke(code, args...)
	return err
}

// offerPreludes adds to host what a prelude that is loaded late needs in order to act as if it had been there from
// the start.
func (m *Machine) offerPreludes(host *goja.Object, options Options) {
	started := options.Host.Now().UnixMilli()
	loaded := map[string]*goja.Object{}
	_ = host.Set("metApproval", func() bool { return options.MetApproval })
	_ = host.Set("currentRun", func() goja.Value {
		return m.js.NewArray(options.Attempt.Run, options.Attempt.Workflow, options.Attempt.URL)
	})
	_ = host.Set("started", func() int64 { return started })
	_ = host.Set("random", func(purpose string) string {
		return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendln(nil, options.Seed, started, purpose)))
	})
	_ = host.Set("load", func(call goja.FunctionCall) goja.Value {
		name := call.Argument(0).String()
		if provided := loaded[name]; provided != nil {
			return provided
		}
		for _, files := range options.OnDemand {
			if source, err := fs.ReadFile(files, name+".js"); err == nil {
				loaded[name] = m.js.NewObject()
				return must(loaded[name], m.runPrelude(string(source), host, loaded[name]))
			}
		}
		panic(m.js.NewTypeError("no binding has %s.js to load", name))
	})
}
