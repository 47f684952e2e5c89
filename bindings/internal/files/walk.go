package files

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/baton/baton/bindings/gitignore"
)

// A walk finds the files that match some patterns, and opens only the folders in which one could be.
type walk struct {
	workspace *Workspace
	// names are the matches, as the patterns spell them.
	names []string
	// scope holds globs outside which no write changes the matches.
	scope []string
	// unreadable are the folders that could not be listed; ignored are those entries that a pattern spells
	// out and git ignores.
	unreadable, ignored []string
	// skipLinks leaves out symbolic links, whose targets lie outside the scope.
	skipLinks bool
}

// A place is a folder by two names, which differ below a link.
type place struct{ name, realName string }

// start walks from a folder by its real name. That folder is searched even if git ignores it.
func (k *walk) start(ctx context.Context, folder string, patterns []pattern) error {
	k.cover(folder, patterns)
	err := k.visit(ctx, place{folder, folder}, patterns, gitignore.Above(k.workspace.absolute(folder)))
	slices.Sort(k.names)
	return err
}

func (k *walk) cover(folder string, patterns []pattern) {
	for _, p := range patterns {
		k.scope = append(k.scope, p.scope(folder)...)
	}
	for i := range len(folder) {
		if folder[i] == '/' {
			k.scope = append(k.scope, quoteGlob(folder[:i])+"/.gitignore")
		}
	}
}

func (k *walk) visit(ctx context.Context, at place, patterns []pattern, rules *gitignore.List) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	folder := k.workspace.absolute(at.realName)
	entries, has, err := candidates(folder, patterns)
	if err != nil && !isMissing(err) {
		k.unreadable = append(k.unreadable, at.name)
	}
	rules = rules.Enter(folder, has)
	for _, entry := range entries {
		base, kind := entry.Name(), entry.Type()
		if !reading.allows(base) || strings.HasPrefix(base, temporaryPrefix) {
			continue
		}
		target := ""
		if kind&fs.ModeSymlink != 0 {
			target, kind = k.followLink(join(at.realName, base), spelledOut(patterns, base))
		}
		below, matched := advance(patterns, base, kind.IsDir())
		if len(below) == 0 && (!matched || !kind.IsRegular()) {
			continue
		}
		name := join(at.name, base)
		switch {
		case rules.Ignores(folder, base, kind.IsDir()):
			if spelledOut(patterns, base) {
				k.ignored = append(k.ignored, name)
			}
			continue
		case matched:
			k.names = append(k.names, name)
			continue
		case target != "":
			k.cover(target, below)
			err = k.visit(ctx, place{name, target}, below, gitignore.Above(k.workspace.absolute(target)))
		default:
			err = k.visit(ctx, place{name, join(at.realName, base)}, below, rules)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// followLink returns a link's target and its type, which is irregular if the link is to be left out. A link
// to a folder is followed only where a pattern spells it out, so that a walk cannot go in circles.
func (k *walk) followLink(name string, wanted bool) (string, fs.FileMode) {
	if k.skipLinks {
		return "", fs.ModeIrregular
	}
	target, err := k.workspace.follow(name, reading)
	if err != nil {
		return "", fs.ModeIrregular
	}
	info, err := os.Lstat(k.workspace.absolute(target))
	if err != nil || info.IsDir() && !wanted {
		return "", fs.ModeIrregular
	}
	return target, info.Mode().Type()
}

func spelledOut(patterns []pattern, base string) bool {
	return slices.ContainsFunc(patterns, func(p pattern) bool { return p[0] == base })
}

// candidates returns the entries of a folder that could match, and a test for any entry's presence.
// Where every pattern spells out its entry, the folder is not listed.
func candidates(folder string, patterns []pattern) (entries []fs.DirEntry, has func(string) bool, err error) {
	if slices.ContainsFunc(patterns, func(p pattern) bool { return !isLiteral(p[0]) }) {
		prefixes := make([]string, len(patterns))
		for i, p := range patterns {
			prefixes[i] = p[0][:strings.IndexAny(p[0]+"*", special)]
		}
		entries, whole, err := entriesStartingWith(folder, prefixes)
		if whole {
			return entries, among(entries), err
		}
		return entries, gitignore.OnDisk(folder), err
	}
	for _, p := range patterns {
		if info, err := os.Lstat(filepath.Join(folder, p[0])); err == nil && p[0] != "." && !among(entries)(p[0]) {
			entries = append(entries, fs.FileInfoToDirEntry(info))
		}
	}
	return entries, gitignore.OnDisk(folder), nil
}

func among(entries []fs.DirEntry) func(string) bool {
	return func(base string) bool {
		return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == base })
	}
}
