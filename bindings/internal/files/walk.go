package files

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/baton/baton/bindings/gitignore"
)

// A walk finds the files that match some patterns, and opens only the folders in which one could be.
type walk struct {
	workspace *Workspace
	// names are the matches, as the patterns spell them.
	names []string
	// scope holds globs outside which no write changes the matches.
	scope []string
	// unreadable are the folders that could not be listed, and hidden is what was left out as ignored.
	unreadable []string
	hidden     []hiddenEntry
	// gitErr is why the tracked files are not known.
	gitErr error
	// skipLinks leaves out symbolic links, whose targets lie outside the scope.
	skipLinks bool
}

// A place is a folder by two names, which differ below a link.
type place struct {
	name, realName string
	// ignored says that it is, or lies in, an ignored folder, where only tracked files count.
	ignored bool
}

// start walks from a folder by its real name. That folder is searched even if git ignores it.
func (k *walk) start(ctx context.Context, folder string, patterns []pattern) error {
	k.cover(folder, patterns)
	if !isNarrow(ctx) {
		patterns = respelled(patterns, look)
		k.cover(folder, patterns)
		k.cover(folder, respelled(patterns, norm.NFD.String))
	}
	err := k.visit(ctx, place{name: folder, realName: folder}, patterns, gitignore.Above(k.workspace.absolute(folder)))
	slices.Sort(k.names)
	k.names = slices.Compact(k.names)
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
	byLook := !isNarrow(ctx)
	entries, has, err := candidates(folder, patterns, byLook)
	if err != nil && !isMissing(err) {
		k.unreadable = append(k.unreadable, at.name)
	}
	rules = rules.Enter(folder, has)
	isTracked := k.trackedIn(ctx, folder)
	for _, entry := range entries {
		base, kind := entry.Name(), entry.Type()
		if !reading.allows(base) || strings.HasPrefix(base, temporaryPrefix) {
			continue
		}
		seen := base
		if byLook {
			seen = look(base)
		}
		target := ""
		if kind&fs.ModeSymlink != 0 {
			target, kind = k.followLink(join(at.realName, base), slices.ContainsFunc(patterns, func(p pattern) bool { return p[0] == seen }))
		}
		below, matched := advance(patterns, seen, kind.IsDir())
		if len(below) == 0 && (!matched || !kind.IsRegular()) {
			continue
		}
		next := place{name: join(at.name, base), realName: cmp.Or(target, join(at.realName, base)), ignored: at.ignored}
		ignored := at.ignored || rules.Ignores(folder, base, kind.IsDir())
		var err error
		switch {
		case matched && (Hidden(ctx, next.name) || Hidden(ctx, next.realName)):
		case matched && (!ignored || isTracked(base)):
			k.names = append(k.names, next.name)
		case matched:
			k.hidden = append(k.hidden, hiddenEntry{place: next})
		case ignored:
			err = k.visitIgnored(ctx, next, spelledOut(patterns, seen), below, isTracked(base))
		case target != "":
			k.cover(target, below)
			err = k.visit(ctx, next, below, gitignore.Above(k.workspace.absolute(target)))
		default:
			err = k.visit(ctx, next, below, rules)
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

// candidates returns the entries of a folder that could match, and a test for any entry's presence.
// Where every pattern spells out its entry, the folder is not listed.
func candidates(folder string, patterns []pattern, byLook bool) (entries []fs.DirEntry, has func(string) bool, err error) {
	var names []string
	if slices.ContainsFunc(patterns, func(p pattern) bool { return !isLiteral(p[0]) }) {
		prefixes := make([]string, len(patterns))
		for i, p := range patterns {
			prefixes[i] = p[0][:strings.IndexAny(p[0]+"*", special)]
		}
		var whole bool
		entries, whole, err = entriesStartingWith(folder, prefixes)
		if whole {
			return entries, among(entries), err
		}
		if byLook && !slices.Contains(prefixes, "") {
			names = oddNamesStartingWith(folder, prefixes)
		}
	} else {
		for _, p := range patterns {
			if byLook && (!isASCII(p[0]) || !exists(filepath.Join(folder, p[0]))) {
				names = append(names, lookalikes(folder, p[0])...)
			} else {
				names = append(names, p[0])
			}
		}
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if info, err := os.Lstat(filepath.Join(folder, name)); err == nil && name != "." {
			entries = append(entries, fs.FileInfoToDirEntry(info))
		}
	}
	return entries, gitignore.OnDisk(folder), err
}

func among(entries []fs.DirEntry) func(string) bool {
	return func(base string) bool {
		return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == base })
	}
}
