package trees

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/baton/baton/bindings/internal/checkout"
	"github.com/baton/baton/bindings/internal/standin"
	"github.com/baton/baton/runtime/effect"
)

// Handlers returns those behind prelude/worktrees.js. The package's comment lists their requests and results.
func (t *Trees) Handlers() map[string]effect.Handler {
	open := change(t, (*tree).openCall, t.standInOpen)
	open.Resolve = t.resolveOpen
	return map[string]effect.Handler{
		"worktree.base":     {Resolve: t.resolvePin, Perform: t.pin},
		"worktree.open":     open,
		"worktree.commit":   change(t, (*tree).commitCall, standInCommit),
		"worktree.begin":    change(t, (*tree).beginMerge, standInMerge),
		"worktree.resolved": change(t, (*tree).commitResolved, standInMerge),
		"worktree.merge":    change(t, (*tree).endMerge, standInEndMerge),
		"worktree.diff":     t.compare(patch, standin.Text),
		"worktree.changes":  t.compare(changedFiles, []changedFile{{standin.Text, "modified"}}),
	}
}

// request is for a call that manages a tree or, without an ID, needs only the repository.
func (t *Trees) request(id, label string, call any) (effect.Request, error) {
	fields, err := effect.NewFields(call)
	if err == nil && t.config.StandIn {
		fields["offline"], id = json.RawMessage("true"), ""
	}
	return effect.Request{Fields: fields, Label: label, Tree: id, ManagesTree: id != ""}, err
}

// change returns the handler of a call that changes the tree in which it is made.
func change[Call any](t *Trees, perform func(*tree, context.Context, effect.Host, Call) (any, error), standIn func(context.Context, effect.Host, Call) (any, error)) effect.Handler {
	return effect.Handler{
		Resolve: func(made effect.Call) (effect.Request, error) {
			var call Call
			if err := json.Unmarshal(made.Input, &call); err != nil {
				return effect.Request{}, err
			}
			return t.request(made.Tree, "", call)
		},
		Perform: func(ctx context.Context, host effect.Host, request effect.Request) (result any, err error) {
			var call Call
			if err := request.Fields.Decode(&call); err != nil {
				return nil, err
			}
			if t.config.StandIn {
				return standIn(ctx, host, call)
			}
			if err := host.BeginWrite(ctx, false); err != nil {
				return nil, err
			}
			err = t.use(request.Tree, func(tr *tree) error {
				result, err = perform(tr, ctx, host, call)
				return err
			})
			return result, failed(err)
		},
	}
}

// failed gives an error from git or setup the kind that a script can tell it by.
func failed(err error) error {
	_, stops := errors.AsType[*effect.Stop](err)
	failure, fails := errors.AsType[*effect.Failure](err)
	if err == nil || stops || fails && failure.Kind == effect.KindMerge {
		return err
	}
	return effect.Failf(effect.KindWorktree, "%v", err)
}

func standInMerge(context.Context, effect.Host, mergeCall) (any, error) {
	return mergeResult{Head: standin.Text, Conflicts: []string{}}, nil
}

func standInEndMerge(ctx context.Context, host effect.Host, m mergeCall) (any, error) {
	if err := m.failure(); err != nil {
		return nil, err
	}
	return standInMerge(ctx, host, m)
}

type commitCall struct {
	// Message is empty for a commit that the script has not asked for.
	Message string `json:"message,omitempty"`
	// Reword is such a commit, which takes the message if nothing has changed since.
	Reword string `json:"reword,omitempty"`
	// Close removes the checkout afterwards.
	Close bool `json:"close,omitempty"`
}

type commitResult struct {
	Head string `json:"head"`
	// Made says that this call made the commit.
	Made bool `json:"made"`
}

func standInCommit(context.Context, effect.Host, commitCall) (any, error) {
	return commitResult{Head: standin.Text}, nil
}

func (tr *tree) commitCall(ctx context.Context, host effect.Host, call commitCall) (any, error) {
	if call.Close {
		if err := tr.guard(ctx, host.Notice); err != nil {
			return nil, stopped(err)
		}
	}
	before := tr.checkout.Head(ctx)
	message := cmp.Or(strings.ReplaceAll(call.Message, "\x00", " "), checkout.Subject(tr.Label))
	if err := tr.commit(ctx, message); err != nil {
		return nil, err
	}
	if tr.Head == call.Reword {
		parents, err := tr.repository.Run(ctx, "rev-parse", tr.Head+"^@")
		if err != nil {
			return nil, err
		}
		reworded, err := tr.newCommit(ctx, tr.Files, message, strings.Fields(parents)...)
		if err == nil {
			err = tr.moveTo(ctx, reworded)
		}
		if err != nil {
			return nil, err
		}
	}
	result := commitResult{tr.Head, tr.Head != before}
	if !call.Close {
		return result, nil
	}
	if err := tr.clear(ctx, host.Notice); err != nil {
		return nil, err
	}
	tr.Closed = true
	return result, tr.save()
}
