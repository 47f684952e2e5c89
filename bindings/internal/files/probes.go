package files

import (
	"context"
	"encoding/json"

	"github.com/baton/baton/runtime/effect"
)

// The names of the probes. Journals hold them, so one whose outcome changes gets a new name.
const (
	probeLink = "fs.link"
	probeKind = "fs.kind.2"
	probeList = "fs.list.2"
	probeGlob = "fs.glob.2"
	probeGrep = "fs.grep.2"
)

// Probes returns the functions that repeat this package's searches, for [effect.Binding].
func (w *Workspace) Probes() map[string]func(ctx context.Context, input json.RawMessage) string {
	probes := map[string]func(context.Context, json.RawMessage) string{
		probeRevision: w.probeRevision,
		probeLink:     probe(func(_ context.Context, name string) (any, error) { return w.follow(name, reading) }),
		probeKind: probe(func(ctx context.Context, name string) (_ any, err error) {
			if w.commit != nil {
				name, err = w.commit.follow(name)
			} else if !isNarrow(ctx) {
				name, err = w.respell(name)
			}
			return w.kind(name), err
		}),
		probeList: probe(func(ctx context.Context, name string) (any, error) { return w.list(ctx, name) }),
		probeGlob: probe(func(ctx context.Context, pattern string) (any, error) {
			found, err := w.glob(ctx, pattern)
			return found.names, err
		}),
		probeGrep: probe(func(ctx context.Context, query Query) (any, error) {
			page, _, err := w.grep(ctx, query)
			return page, err
		}),
	}
	for first, latest := range map[string]string{"fs.kind": probeKind, "fs.list": probeList, "fs.glob": probeGlob, "fs.grep": probeGrep} {
		probes[first] = func(ctx context.Context, input json.RawMessage) string {
			return probes[latest](context.WithValue(ctx, narrowKey{}, true), input)
		}
	}
	return probes
}

type narrowKey struct{}

// isNarrow reports whether a search is repeated as the first probes made it: without anything that a rule ignores,
// and with names compared byte for byte. If it found more now, an unchanged run would pay again.
func isNarrow(ctx context.Context) bool { return ctx.Value(narrowKey{}) != nil }

// probe gives an empty hash, which equals no recorded one, when the search cannot be repeated.
func probe[Input any](find func(context.Context, Input) (any, error)) func(context.Context, json.RawMessage) string {
	return func(ctx context.Context, raw json.RawMessage) string {
		var input Input
		if json.Unmarshal(raw, &input) != nil {
			return ""
		}
		outcome, err := find(ctx, input)
		if err != nil {
			return ""
		}
		return fingerprint(outcome)
	}
}

func search(probe string, input any, scope, title string, outcome any) effect.Search {
	raw, _ := effect.JSON(input) // Inputs and outcomes are made of strings and integers.
	return effect.Search{Probe: probe, Input: raw, Scope: scope, Title: title, Hash: fingerprint(outcome)}
}

func fingerprint(outcome any) string {
	raw, _ := effect.JSON(outcome)
	return effect.Hash(raw)
}
