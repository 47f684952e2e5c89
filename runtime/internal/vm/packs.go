package vm

import (
	"context"

	"github.com/dop251/goja"

	"github.com/baton/baton/runtime/effect"
)

// offerPacks adds to host what agent.map and the functions for rows need.
func (m *Machine) offerPacks(ctx context.Context, host *goja.Object) {
	_ = host.Set("compact", m.compact)
	_ = host.Set("encoded", m.encoded)
	_ = host.Set("usage", func(goja.FunctionCall) goja.Value { return m.decode(must(effect.JSON(m.host.LastUsage().Bill()))) })
	_ = host.Set("pack", func(args goja.FunctionCall) goja.Value {
		call := effect.Call{Input: must(m.encode(args.Argument(0))), Defaults: m.scope.workflow.defaults}
		if m.scope.tree != nil {
			call.Tree = m.scope.tree.Get("id").String()
		}
		// The wait for the cache is not the script's own computing.
		m.guard.leave()
		packs, err := m.host.Pack(ctx, call)
		m.guard.enter()
		if err != nil {
			panic(m.js.NewTypeError("%s", err.Error()))
		}
		return m.decode(packs)
	})
}
