package files

import (
	"context"
	"encoding/json"

	"github.com/baton/baton/runtime/effect"
)

// The names of the probes. Journals hold them, so they cannot change.
const (
	probeLink = "fs.link"
	probeKind = "fs.kind"
	probeList = "fs.list"
	probeGlob = "fs.glob"
	probeGrep = "fs.grep"
)

// Probes returns the functions that repeat this package's searches, for [effect.Binding].
func (w *Workspace) Probes() map[string]func(ctx context.Context, input json.RawMessage) string {
	return map[string]func(context.Context, json.RawMessage) string{
		probeLink: probe(func(_ context.Context, name string) (any, error) { return w.follow(name, reading) }),
		probeKind: probe(func(_ context.Context, name string) (any, error) { return w.kind(name), nil }),
		probeList: probe(func(_ context.Context, name string) (any, error) { return w.list(name) }),
		probeGlob: probe(func(ctx context.Context, pattern string) (any, error) {
			found, err := w.glob(ctx, pattern)
			return found.names, err
		}),
		probeGrep: probe(func(ctx context.Context, query Query) (any, error) {
			page, _, err := w.grep(ctx, query)
			return page, err
		}),
	}
}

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
