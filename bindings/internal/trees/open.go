package trees

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/baton/baton/bindings/internal/checkout"
	"github.com/baton/baton/bindings/internal/command"
	"github.com/baton/baton/bindings/internal/standin"
	"github.com/baton/baton/runtime/effect"
)

// A pinCall resolves a revision, once for the run.
type pinCall struct {
	Revision string `json:"revision"`
	// Run keeps --reuse from taking another run's commit.
	Run string `json:"run"`
}

func (t *Trees) resolvePin(call effect.Call) (effect.Request, error) {
	pin := pinCall{Run: call.Run}
	if err := json.Unmarshal(call.Input, &pin); err != nil {
		return effect.Request{}, err
	}
	if !t.config.MayWrite {
		return effect.Request{}, effect.Deniedf("worktree: it needs permission: add --allow write")
	}
	fields, err := effect.NewFields(pin)
	if t.config.StandIn {
		fields["offline"] = json.RawMessage("true")
	}
	return effect.Request{Fields: fields, Label: "base " + pin.Revision}, err
}

func (t *Trees) pin(ctx context.Context, host effect.Host, request effect.Request) (any, error) {
	var pin pinCall
	if err := request.Fields.Decode(&pin); err != nil {
		return nil, err
	}
	pinned := base{Time: time.Now().Unix()}
	repository, err := t.repository()
	if err == nil {
		pinned.Commit, err = checkout.ResolveBase(ctx, repository.Git, pin.Revision)
	}
	switch {
	case t.config.StandIn:
		host.Notice("no worktree or branch is made without a model: a worktree's calls read your checkout, and its merges succeed")
		if err != nil {
			host.Notice("a real run would fail, because worktree " + err.Error())
		}
		return base{Commit: standin.Text}, nil
	case err != nil:
		return nil, effect.Failf(effect.KindWorktree, "worktree %v", err)
	case pin.Revision == "HEAD":
		checkout.NoticeMissing(ctx, repository.Git, host.Notice)
	}
	return pinned, nil
}

// An openCall makes a tree. Without a branch in its origin, the tree gets one of baton's own.
type openCall struct {
	ID string `json:"id"`
	origin
}

type openResult struct {
	ID     string `json:"id"`
	Branch string `json:"branch"`
}

func openLabel(label string) string { return "worktree " + label }

func (t *Trees) resolveOpen(call effect.Call) (request effect.Request, err error) {
	var given struct {
		Label, Branch string
		// Nth counts the earlier trees with the label.
		Nth   int
		Base  base
		Setup json.RawMessage
	}
	if err := json.Unmarshal(call.Input, &given); err != nil {
		return request, err
	}
	open := openCall{origin: origin{Branch: given.Branch, Label: given.Label, Named: given.Branch != "", base: given.Base}}
	if given.Setup != nil {
		if open.Setup, err = command.ParseArgv(given.Setup); err != nil {
			return request, fmt.Errorf("worktree: setup is a command, as for exec: %w", err)
		}
		if !t.config.MayExec && !t.config.StandIn {
			return request, effect.Deniedf("worktree: setup needs permission: add --allow exec")
		}
	}
	// A named branch belongs to one tree in every attempt, whatever that is called.
	identity := cmp.Or(given.Branch, fmt.Sprint(given.Label, " ", given.Nth))
	open.ID = call.Run + "/" + checkout.Slug(cmp.Or(given.Branch, given.Label)) + "-" + effect.Hash([]byte(call.Run + " " + identity))[:8]
	return t.request(open.ID, openLabel(given.Label), open)
}

func (t *Trees) standInOpen(ctx context.Context, host effect.Host, open openCall) (any, error) {
	if repository, err := t.repository(); err == nil && open.Named {
		if err := checkNewBranch(ctx, repository, open.Branch); err != nil {
			host.Notice("a real run would fail, because " + err.Error())
		}
	}
	return openResult{open.ID, cmp.Or(open.Branch, "baton/"+path.Base(open.ID))}, nil
}

func checkNewBranch(ctx context.Context, repository *checkout.Repository, branch string) error {
	if strings.HasPrefix(branch, "-") || branch == "HEAD" || branch == "@" || !repository.Succeeds(ctx, "check-ref-format", "refs/heads/"+branch) {
		return fmt.Errorf("git does not allow %q as the name of a branch; write one such as feature/export", branch)
	}
	if repository.Resolve(ctx, "refs/heads/"+branch) != "" {
		return fmt.Errorf("the branch %s exists, and this run did not make it; choose another name, or resume the run that did. To start from that branch, give it as base", branch)
	}
	return nil
}

func (tr *tree) openCall(ctx context.Context, host effect.Host, open openCall) (any, error) {
	if err := tr.open(ctx, open.origin, host.Notice); err != nil {
		return nil, err
	}
	return openResult{tr.id, tr.Branch}, nil
}

// open makes the tree's branch and checkout, or starts them again from a base.
func (tr *tree) open(ctx context.Context, from origin, notice func(string)) error {
	wanted := state{origin: from, Head: from.Commit, Files: from.Commit}
	wanted.Branch = cmp.Or(from.Branch, tr.Branch)
	if wanted.Branch == "" {
		wanted.Branch = tr.repository.OwnBranch(ctx, path.Base(tr.id))
	}
	tr.removeLocks()
	if err := tr.guard(ctx, notice); err != nil {
		return stopped(err)
	}
	if tr.Branch == "" {
		// Of two runs that want one name, the second must not take the first's branch for its own.
		if err := tr.repository.Locked(ctx, "baton-branches", func() error { return tr.claimBranch(ctx, wanted) }); err != nil {
			return err
		}
	}
	free, err := tr.placeBranch(ctx, wanted)
	if err != nil {
		return err
	}
	err = tr.create(ctx, wanted.origin, notice)
	tr.state = wanted
	if err != nil {
		// An empty branch would keep the next run from using the name.
		_, _ = tr.deleteBranch(context.WithoutCancel(ctx))
		return err
	}
	return tr.settle(ctx, free)
}

func (tr *tree) claimBranch(ctx context.Context, wanted state) error {
	if err := checkNewBranch(ctx, tr.repository, wanted.Branch); err != nil {
		return err
	}
	tr.state = wanted
	if err := tr.save(); err != nil {
		return err
	}
	_, err := tr.placeBranch(ctx, wanted)
	return err
}
