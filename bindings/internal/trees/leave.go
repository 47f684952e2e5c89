package trees

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/baton/baton/bindings/internal/checkout"
	"github.com/baton/baton/runtime/effect"
)

// ids lists the trees that any attempt of a run has made.
func ids(repository *checkout.Repository, run string) (all []string) {
	entries, _ := os.ReadDir(runFolder(repository, run)) // A run without trees has no folder.
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), ".json"); ok {
			all = append(all, run+"/"+name)
		}
	}
	return all
}

// Leave implements [effect.Trees]. One tree's error does not keep the others from being put away.
func (t *Trees) Leave(ctx context.Context, end effect.TreesEnd, notice func(string)) (branches []effect.Branch, err error) {
	repository, err := t.repository()
	if err != nil && len(end.States) == 0 {
		// The calls that wanted a tree have failed with this error.
		return nil, nil
	} else if err != nil {
		return nil, stopped(err)
	}
	defer repository.Close()
	states := map[string]state{}
	all := ids(repository, end.Run)
	for id, encoded := range end.States {
		var s state
		if err := json.Unmarshal([]byte(encoded), &s); err != nil {
			return nil, stopped(err)
		}
		states[id] = s
		all = append(all, id)
	}
	var merged map[string]bool
	if end.Finished {
		merged = mergedTrees(ctx, repository, states)
	}
	var failures []error
	for _, id := range slices.Compact(slices.Sorted(slices.Values(all))) {
		failures = append(failures, t.use(id, func(tr *tree) (err error) {
			wanted, reached := states[id]
			stays := false
			switch {
			case tr.Isolated:
				stays, err = tr.leaveIsolated(ctx, end, notice)
			case !end.Finished:
				stays, err = tr.pause(ctx, wanted, reached, end.Status, notice)
			case reached:
				stays, err = tr.finish(ctx, wanted, merged[id], end.Status, notice)
			default:
				stays, err = tr.abandon(ctx, end.Status == effect.Done, notice)
			}
			if stays {
				branches = append(branches, effect.Branch{Name: tr.Branch, Label: tr.Label})
			}
			return err
		}))
	}
	return branches, stopped(errors.Join(failures...))
}

// mergedTrees finds the trees whose work another one has taken. A tree that was only merged into one that started
// from it, to bring that up to date, is not among them.
func mergedTrees(ctx context.Context, repository *checkout.Repository, states map[string]state) map[string]bool {
	takenBy := map[string][]string{}
	for id, s := range states {
		merges, _ := repository.Run(ctx, "rev-list", "--first-parent", "--merges", "--parents", s.Commit+".."+s.tip()) // Without them, more branches stay.
		for line := range strings.Lines(merges) {
			commit := strings.Fields(line)[2]
			takenBy[commit] = append(takenBy[commit], id)
		}
	}
	merged := map[string]bool{}
	for id, s := range states {
		merged[id] = slices.ContainsFunc(takenBy[s.tip()], func(taker string) bool {
			for taker != "" && taker != id {
				taker = states[taker].Parent
			}
			return taker != id
		})
	}
	return merged
}

// pause keeps the checkout for a resume, and leaves the branch as the script has it. A failed run's empty branch
// goes, since it would keep a new run with the right arguments from using the name.
func (tr *tree) pause(ctx context.Context, wanted state, reached bool, status effect.Status, notice func(string)) (stays bool, err error) {
	err = tr.release(ctx, notice)
	if err == nil && reached && !tr.isAhead(ctx, wanted, status) {
		err = tr.record(ctx, wanted)
	}
	tip := tr.repository.Resolve(ctx, "refs/heads/"+tr.Branch)
	if tip == tr.Commit && status == effect.Failed && err == nil {
		_, err = tr.deleteBranch(ctx)
	}
	return tip != "" && tip != tr.Commit, err
}

// isAhead reports whether the branch has work that the attempt ended too early to come to. A person who is asked a
// question must find the branch without it.
func (tr *tree) isAhead(ctx context.Context, wanted state, status effect.Status) bool {
	if status == effect.Done || status == effect.Incomplete || status == effect.Waiting {
		return false
	}
	tip := tr.repository.Resolve(ctx, "refs/heads/"+wanted.Branch)
	return tip != "" && tip != wanted.tip() && tr.repository.Contains(ctx, tip, wanted.tip())
}

// record moves the branch to a state without touching the checkout.
func (tr *tree) record(ctx context.Context, wanted state) error {
	if _, err := tr.placeBranch(ctx, wanted); err != nil {
		return err
	}
	if tr.Commit != wanted.Commit && tr.checkout.Exists() {
		// The saved base is how a later attempt knows which commit setup has run on.
		wanted.origin = tr.origin
	}
	tr.state = wanted
	return tr.save()
}

// finish leaves the branch as the script has brought it, unless it holds nothing of its own, and removes the checkout.
func (tr *tree) finish(ctx context.Context, wanted state, merged bool, status effect.Status, notice func(string)) (stays bool, err error) {
	if err := tr.clear(ctx, notice); err != nil {
		return false, err
	}
	if wanted.Before == "" && len(wanted.Withheld) == 0 {
		// A call that the script made under run, and did not wait for there, may have written after the last commit.
		tr.Time = wanted.Time
		head, err := tr.commitFiles(ctx, wanted, checkout.Subject(wanted.Label))
		if err != nil {
			return false, err
		}
		merged = merged && head == wanted.Head
		wanted.Head = head
	}
	if tr.Branch != "" && tr.isAhead(ctx, wanted, status) {
		return true, nil
	}
	if wanted.tip() == wanted.Commit || merged && !wanted.Named {
		tr.state = wanted
		stays, err = tr.deleteBranch(ctx)
		return stays, errors.Join(err, tr.save())
	}
	err = tr.record(ctx, wanted)
	return tr.Branch != "", err
}

// abandon puts away a tree that only an earlier attempt made. Its branch goes only if the script is done without it.
func (tr *tree) abandon(ctx context.Context, done bool, notice func(string)) (stays bool, err error) {
	if err := tr.clear(ctx, notice); err != nil {
		return false, err
	}
	tip := tr.repository.Resolve(ctx, "refs/heads/"+tr.Branch)
	if stays = tip != ""; stays && (tip == tr.Commit || done && !tr.Named) {
		stays, err = tr.deleteBranch(ctx)
	}
	if stays {
		notice(fmt.Sprintf("the branch %s holds an earlier attempt's work, which this one did not come to", tr.Branch))
	}
	return stays, err
}

// clear removes the checkout, if there is one, unless it has work that a commit cannot hold.
func (tr *tree) clear(ctx context.Context, notice func(string)) error {
	if err := tr.release(ctx, notice); err != nil {
		return err
	}
	return tr.checkout.Clear(ctx, notice)
}

// release takes the checkout off its branch, so that a person can check that out.
func (tr *tree) release(ctx context.Context, notice func(string)) error {
	if !tr.checkout.Exists() {
		return nil
	}
	tr.removeLocks()
	if err := tr.guardCommits(ctx, notice); err != nil {
		return err
	}
	use, err := tr.lookUp(ctx, tr.Branch)
	if err != nil || !use.here {
		return err
	}
	return errors.Join(tr.keep(ctx, use.tip), tr.checkout.Detach(ctx))
}
