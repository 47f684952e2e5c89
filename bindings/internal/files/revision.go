package files

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/bindings/git"
	"github.com/baton/baton/runtime/effect"
)

// All that a call observes at a revision is a search of one probe, whose input names another probe and no commit. So
// a check can repeat it at the revision of whichever call the result might answer.
const (
	probeRevision = "fs.revision"
	// probeRead and probeAll occur only inside it.
	probeRead = "fs.read"
	probeAll  = "fs.all"
)

// noScope is the scope of a search that no write can change.
const noScope = ".git"

type revisionSearch struct {
	Probe string          `json:"probe"`
	Input json.RawMessage `json:"input"`
}

// Commit returns the ID of the commit that a revision, such as main~2, stands for now.
func (w *Workspace) Commit(ctx context.Context, revision string) (string, error) {
	if id := w.objects.git.Resolve(ctx, revision+"^{commit}"); id != "" && !strings.HasPrefix(id, "^") {
		return id, nil
	}
	if _, err := git.Open(ctx, w.config.Dir, w.config.GitEnv); err != nil {
		return "", err
	}
	if shallow, _ := w.objects.git.Run(ctx, "rev-parse", "--is-shallow-repository"); shallow == "true" {
		return "", fmt.Errorf("%q is no commit of this shallow clone; fetch it, or run git fetch --unshallow", revision)
	}
	return "", fmt.Errorf("%q is no commit of this repository; check its spelling, or fetch it", revision)
}

// At returns the workspace as a commit or a git tree has it. It cannot be written.
func (w *Workspace) At(id string) (*Workspace, error) {
	listed, err := w.objects.index(id)
	if err != nil {
		return nil, err
	}
	at := &Workspace{config: w.config, realDir: w.realDir, objects: w.objects, inMemory: true}
	at.commit = &commit{index: listed, workspace: at}
	return at, nil
}

// TreeAt is [Workspace.Tree] for a call that only reads, and is reused by what it has read.
func (w *Workspace) TreeAt(dir string, revision effect.Revision) (*Workspace, error) {
	tree, err := w.Tree(dir)
	if err == nil {
		tree.report = func(host effect.Host, seen effect.Search) { host.Searched(w.inSnapshot(revision, seen)) }
	}
	return tree, err
}

// inSnapshot returns what a search of a checkout depends on. Later checks have only the tree's snapshot, so where that
// gives another outcome, as it does for an ignored file, the search holds for this one version of the tree.
func (w *Workspace) inSnapshot(revision effect.Revision, seen effect.Search) effect.Search {
	if w.probeRevision(effect.WithRevision(context.Background(), revision), seen.Input) == seen.Hash {
		return seen
	}
	return effect.Search{
		Probe: effect.VersionProbe, Input: json.RawMessage("null"), Scope: noScope, Title: "its worktree", Hash: revision.Version, AtRevision: true,
	}
}

// A revisionHost turns each observation into a search at the call's revision.
type revisionHost struct {
	effect.Host
	report func(effect.Host, effect.Search)
}

func (h revisionHost) Read(name, hash string) { h.Searched(search(probeRead, name, "", name, hash)) }

func (h revisionHost) Searched(seen effect.Search) {
	input, _ := effect.JSON(revisionSearch{seen.Probe, seen.Input}) // Its parts are JSON already.
	h.report(h.Host, effect.Search{Probe: probeRevision, Input: input, Scope: noScope, Title: seen.Title, Hash: seen.Hash, AtRevision: true})
}

func (w *Workspace) probeRevision(ctx context.Context, input json.RawMessage) string {
	var inner revisionSearch
	if json.Unmarshal(input, &inner) != nil {
		return ""
	}
	revision := effect.RevisionOf(ctx)
	id := revision.Commit
	if revision.TreeState != "" {
		state := gjson.Parse(revision.TreeState)
		if state.Get("withheld").Exists() {
			return ""
		}
		id = state.Get("files").Str
	}
	at, err := w.At(id)
	if err != nil || revision.TreeState != "" && !at.commit.standsForCheckout(inner) {
		return ""
	}
	probes := at.Probes()
	probes[probeAll] = probe(func(context.Context, any) (any, error) {
		_, ids := at.commit.allFiles()
		return ids, nil
	})
	probes[probeRead] = probe(func(_ context.Context, name string) (any, error) {
		if target, err := at.follow(name, reading); err != nil || target != name {
			return nil, errors.New("it is hidden, or has become a link")
		}
		file, err := at.load(name)
		return file.Hash, err
	})
	if repeat, known := probes[inner.Probe]; known && inner.Probe != probeRevision {
		return repeat(ctx, inner.Input)
	}
	return ""
}

// standsForCheckout reports whether a search of a snapshot finds all that it would in the checkout. That also has the
// files of submodules, and ignored ones, which a search finds if it spells out their folder.
func (c *commit) standsForCheckout(inner revisionSearch) bool {
	input := gjson.ParseBytes(inner.Input)
	switch inner.Probe {
	case probeGlob:
		patterns, err := compile(input.Str)
		return err == nil && c.holdsFoldersOf(".", patterns)
	case probeGrep:
		query := Query{Path: input.Get("path").Str, Glob: input.Get("glob").Str}
		patterns, err := c.workspace.patternsOf(query)
		return err == nil && c.holdsFoldersOf(query.Path, patterns)
	}
	return c.kind(input.Str) != kindMissing
}

func (c *commit) holdsFoldersOf(folder string, patterns []pattern) bool {
	return !c.hasSubmodules && !slices.ContainsFunc(patterns, func(p pattern) bool {
		return slices.ContainsFunc(p[:len(p)-1], isLiteral) && len(c.match(folder, []pattern{p}, true)) == 0
	})
}
