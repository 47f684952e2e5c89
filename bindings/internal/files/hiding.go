package files

import (
	"context"
	"path/filepath"
)

type hidingKey struct{}

// Hiding returns a context in which listings and searches leave out the names of which a test holds.
func Hiding(ctx context.Context, hidden func(name string) bool) context.Context {
	return context.WithValue(ctx, hidingKey{}, hidden)
}

// Hidden reports whether a context leaves a name out of listings and searches.
func Hidden(ctx context.Context, name string) bool {
	hidden, _ := ctx.Value(hidingKey{}).(func(string) bool)
	return hidden != nil && hidden(name)
}

// Spellings returns the names that a path goes by: as it is typed, as the disk spells it, and with its links followed.
// One that is outside the workspace is absolute. The path need not exist.
func (w *Workspace) Spellings(typed string) []string {
	spellings := []string{typed}
	absolute := typed
	if name, err := w.Relative(typed); err == nil {
		spellings[0] = name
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
