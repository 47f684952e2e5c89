package vm

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"sync"

	"github.com/dop251/goja"
)

var compiledPreludes sync.Map

// runPrelude takes the values of host and provided.
func (m *Machine) runPrelude(source string, args ...goja.Value) error {
	code, ok := compiledPreludes.Load(source)
	if !ok {
		compiled, err := goja.Compile("prelude", "(function (host, provided) {"+source+"\n})", true)
		if err != nil {
			return err
		}
		code, _ = compiledPreludes.LoadOrStore(source, compiled)
	}
	_, err := m.invoke(code.(*goja.Program), args...)
	return err
}

// offerPreludes adds to host what a prelude that is loaded late needs in order to act as if it had been there from
// the start.
func (m *Machine) offerPreludes(host *goja.Object, options Options) {
	started := options.Host.Now().UnixMilli()
	loaded := map[string]*goja.Object{}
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
