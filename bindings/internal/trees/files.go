package trees

import (
	"context"
	"encoding/json"

	"github.com/baton/baton/bindings/internal/checkout"
	"github.com/baton/baton/bindings/internal/files"
	"github.com/baton/baton/runtime/effect"
)

// standInField marks an fs call that was made in a stand-in for a tree.
const standInField = "standInTree"

// FileHandlers returns the handlers of fs, which work in the tree that a call is made in. Stand-ins share one copy
// of the workspace, whose writes stay in memory, so that what was written in one is there after a merge.
func (t *Trees) FileHandlers(workspace *files.Workspace) map[string]effect.Handler {
	handlers, standIns := workspace.Handlers(), workspace.InMemory().Handlers()
	for op, own := range handlers {
		handlers[op] = effect.Handler{
			Resolve: func(call effect.Call) (effect.Request, error) {
				request, err := own.Resolve(call)
				if !t.config.StandIn {
					request.Tree = call.Tree
				} else if call.Tree != "" && err == nil {
					request.Fields[standInField] = json.RawMessage("true")
				}
				return request, err
			},
			Perform: func(ctx context.Context, host effect.Host, request effect.Request) (any, error) {
				if request.Fields[standInField] != nil {
					return standIns[op].Perform(ctx, host, request)
				} else if request.Tree == "" {
					return own.Perform(ctx, host, request)
				}
				inTree, err := workspace.Tree(checkout.DirOf(ctx))
				if err != nil {
					return nil, err
				}
				return inTree.Handlers()[op].Perform(ctx, host, request)
			},
		}
	}
	return handlers
}
