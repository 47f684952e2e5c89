package trees

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/baton/baton/bindings/internal/checkout"
	"github.com/baton/baton/runtime/effect"
)

// A merge is up to three calls, between which prelude/worktrees.js runs the script's resolve and verify.

// A mergeCall holds the fields of each of them.
type mergeCall struct {
	// From is the label of the tree that is merged, and Commit its head.
	From   string `json:"from"`
	Commit string `json:"commit"`
	// Conflicts are relative to the workspace.
	Conflicts []string `json:"conflicts,omitempty"`
	// Problem, in the last call, says why the merge is to be undone.
	Problem string `json:"problem,omitempty"`
}

type mergeResult struct {
	// Head is the commit of the branch.
	Head      string   `json:"head"`
	Conflicts []string `json:"conflicts"`
	Problem   string   `json:"problem,omitempty"`
}

func (tr *tree) mergeResult(conflicts []string) mergeResult {
	return mergeResult{Head: tr.tip(), Conflicts: append([]string{}, conflicts...)}
}

func (m mergeCall) message() string { return "Merge " + m.From }

// beginMerge leaves the branch, and commits the merge unless it has conflicts.
func (tr *tree) beginMerge(ctx context.Context, host effect.Host, m mergeCall) (any, error) {
	if err := tr.commit(ctx, checkout.Subject(tr.Label)); err != nil {
		return nil, err
	}
	tr.Before = tr.Head
	if err := tr.settle(ctx, false); err != nil || tr.repository.Contains(ctx, tr.Head, m.Commit) {
		return tr.mergeResult(nil), err
	}
	conflicts, err := tr.startMerge(ctx, m.Commit, host.Notice)
	if err == nil && len(conflicts) == 0 {
		err = tr.commit(ctx, m.message())
	}
	return tr.mergeResult(conflicts), err
}

// startMerge merges a commit into the checkout's files, and returns those that conflict.
func (tr *tree) startMerge(ctx context.Context, commit string, notice func(string)) (conflicts []string, err error) {
	// Git wants an identity even for a merge that it does not commit.
	g := tr.checkout.Git().With("GIT_COMMITTER_NAME=baton", "GIT_COMMITTER_EMAIL=baton@localhost")
	err = tr.checkout.WithSubmodules(ctx, notice, func() error {
		// The user's pull.twohead could name a strategy that drops one side.
		if err := g.Do(ctx, []string{"merge", "--strategy=ort", "--no-ff", "--no-commit", "--no-stat", commit}); tr.checkout.MergeHead() == "" {
			return err
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	paths, err := g.List(ctx, "diff-files", "--name-only", "--diff-filter=U", "-z")
	for _, path := range slices.Compact(paths) {
		conflicts = append(conflicts, fromWorkspace(tr.repository, path))
	}
	return conflicts, err
}

// commitResolved commits a merge whose conflicts the script has dealt with, or says why it cannot.
func (tr *tree) commitResolved(ctx context.Context, host effect.Host, m mergeCall) (any, error) {
	if err := tr.observe(ctx); err != nil {
		return nil, err
	}
	result := tr.mergeResult(m.Conflicts)
	if tr.Merging != m.Commit && !tr.repository.Contains(ctx, tr.Head, m.Commit) {
		result.Problem = "resolve ended git's merge without committing it"
		return result, nil
	}
	var marked []string
	for _, name := range m.Conflicts {
		ours, theirs, now := tr.content(ctx, tr.Before, name), tr.content(ctx, m.Commit, name), tr.content(ctx, tr.Files, name)
		if hasMarkers(now, ours, theirs) {
			marked = append(marked, name)
		} else if strings.Contains(ours+theirs, "\x00") && now == ours {
			host.Notice(fmt.Sprintf("the merge of %s keeps %s as it was, since git cannot mark conflicts in a binary file", m.From, name))
		}
	}
	if marked != nil {
		result.Problem = "conflict markers remain in " + strings.Join(marked, ", ")
		return result, nil
	}
	return result, tr.commit(ctx, m.message())
}

var marker = regexp.MustCompile(`^(<{7,} |\|{7,} |={7}\r?$|>{7,} )`)

// hasMarkers reports whether a resolved file has a conflict marker left. A file may hold such lines of its own, as a
// Markdown heading does: those that follow the same line on one side, or that are no more than one side has.
func hasMarkers(resolved, ours, theirs string) bool {
	found, inOurs, inTheirs := markerLines(resolved), markerLines(ours), markerLines(theirs)
	own := map[string]bool{}
	for _, lines := range slices.Concat(inOurs, inTheirs) {
		own[lines] = true
	}
	return len(found) > max(len(inOurs), len(inTheirs)) && slices.ContainsFunc(found, func(lines string) bool { return !own[lines] })
}

// markerLines returns each line that looks like a marker, after the line before it.
func markerLines(text string) (found []string) {
	previous := ""
	for line := range strings.SplitSeq(text, "\n") {
		if marker.MatchString(line) {
			found = append(found, previous+"\n"+line)
		}
		previous = line
	}
	return found
}

// content returns a file of the workspace in a git tree or commit, or "" if it is not there.
func (tr *tree) content(ctx context.Context, files, name string) string {
	text, _ := tr.repository.Run(ctx, "cat-file", "blob", files+":"+filepath.ToSlash(filepath.Join(tr.repository.Prefix, name)))
	return text
}

// endMerge moves the branch to the merge, with whatever verify has left, or puts the tree back.
func (tr *tree) endMerge(ctx context.Context, _ effect.Host, m mergeCall) (any, error) {
	if m.Problem != "" {
		return nil, stopped(tr.undoMerge(ctx))
	}
	if err := tr.commit(ctx, checkout.Subject("verify "+m.From)); err != nil {
		return nil, stopped(err)
	}
	wanted := tr.state
	wanted.Before = ""
	free, err := tr.placeBranch(ctx, wanted)
	if err != nil {
		return nil, stopped(err)
	}
	tr.state = wanted
	return tr.mergeResult(m.Conflicts), stopped(tr.settle(ctx, free))
}

func (tr *tree) undoMerge(ctx context.Context) error {
	before := tr.Before
	if before == "" {
		return nil
	}
	tr.Head, tr.Files, tr.Before, tr.Merging = before, before, "", ""
	if err := tr.setFiles(ctx); err != nil {
		return err
	}
	return tr.moveTo(ctx, before)
}
