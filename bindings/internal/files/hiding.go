package files

import (
	"context"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/runtime/effect"
)

type hidingKey struct{}

// Hiding returns a context in which listings and searches leave out the names of which a test holds. A folder's
// name ends in /.
func Hiding(ctx context.Context, hidden func(name string) bool) context.Context {
	return context.WithValue(ctx, hidingKey{}, hidden)
}

// Hidden reports whether a context leaves a name out of listings and searches.
func Hidden(ctx context.Context, name string) bool {
	hidden, _ := ctx.Value(hidingKey{}).(func(string) bool)
	return hidden != nil && hidden(name)
}

func withoutHidden(ctx context.Context, names []string) []string {
	return slices.DeleteFunc(names, func(name string) bool { return Hidden(ctx, name) })
}

// ToolOf returns the tool whose rules hide files from a search, or "" if it shows no file. name is set if it is the
// reading of one file at a revision.
func ToolOf(search effect.Search) (tool, name string) {
	made := revisionSearch{Probe: search.Probe}
	if search.Probe == probeRevision && json.Unmarshal(search.Input, &made) != nil {
		return "", ""
	}
	// A probe's name may end in its version.
	switch strings.TrimRight(made.Probe, ".0123456789") {
	case probeRead:
		return "read", gjson.ParseBytes(made.Input).Str
	case "fs.list":
		return "read", ""
	case "fs.glob":
		return "glob", ""
	case "fs.grep":
		return "grep", ""
	}
	return "", ""
}

// Spellings returns the names that a path goes by: as it is typed, as the disk spells it, and with its links followed.
// One that is outside the workspace is absolute. The path need not exist.
func (w *Workspace) Spellings(typed string) []string {
	spellings := []string{typed}
	absolute := typed
	if name, err := w.Relative(typed); err == nil {
		spellings[0] = name
		if w.commit != nil {
			if target, err := w.commit.follow(name); err == nil && target != name {
				spellings = append(spellings, target)
			}
			return spellings
		}
		if onDisk, err := w.respell(name); err == nil && onDisk != name {
			name = onDisk
			spellings = append(spellings, name)
		}
		absolute = w.absolute(name)
	}
	target, err := followLinks(absolute)
	if err != nil || target == absolute {
		return spellings
	}
	if name, inside := nameIn(w.realDir, target); inside {
		return append(spellings, name)
	}
	return append(spellings, filepath.ToSlash(target))
}
