package files

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/baton/baton/bindings/gitignore"
	"github.com/baton/baton/runtime/effect"
)

// A hiddenEntry is an ignored file that matches, or an ignored folder with the patterns that are left for it.
type hiddenEntry struct {
	place
	patterns []pattern
}

// trackedIn returns a test for the entries of an absolute folder, which asks git only when it is first used.
func (k *walk) trackedIn(ctx context.Context, folder string) func(base string) bool {
	tracked := sync.OnceValue(func() gitignore.Tracked {
		tracked, err := gitignore.TrackedIn(ctx, folder)
		if err != nil {
			k.gitErr = err
		}
		return tracked
	})
	return func(base string) bool { return !isNarrow(ctx) && tracked().Has(base) }
}

// visitIgnored searches an ignored folder: all of it for the patterns that spell it out, and for the others what git
// tracks there.
func (k *walk) visitIgnored(ctx context.Context, at place, spelled, below []pattern, holdsTracked bool) error {
	if isNarrow(ctx) {
		return nil
	}
	others := slices.DeleteFunc(below, func(p pattern) bool { return slices.ContainsFunc(spelled, p.is) })
	if len(spelled) > 0 {
		k.cover(at.realName, spelled)
		if err := k.visit(ctx, place{name: at.name, realName: at.realName}, spelled, nil); err != nil {
			return err
		}
	}
	if len(others) == 0 {
		return nil
	}
	if !holdsTracked {
		k.hidden = append(k.hidden, hiddenEntry{at, others})
		return nil
	}
	// A watch stays out of an ignored folder unless a scope starts there.
	if !at.ignored {
		k.cover(at.realName, others)
	}
	at.ignored = true
	return k.visit(ctx, at, others, nil)
}

// report tells the user what a search could not see.
func (k *walk) report(ctx context.Context, host effect.Host, title string) {
	if len(k.unreadable) > 0 {
		host.Notice(fmt.Sprintf("a search left out %d unreadable files or folders, such as %s", len(k.unreadable), k.unreadable[0]))
	}
	if k.gitErr != nil {
		host.Notice(fmt.Sprintf("searches leave out all that .gitignore names, since git could not say which files it tracks: %v", k.gitErr))
	}
	if len(k.names) > 0 {
		return
	}
	if name := k.firstHidden(ctx); name != "" {
		host.Notice(fmt.Sprintf("%s found nothing, because git ignores %s", title, name))
	}
}

// firstHidden returns an ignored file that matches, or "".
func (k *walk) firstHidden(ctx context.Context) string {
	inside := walk{workspace: k.workspace, skipLinks: k.skipLinks, hidden: k.hidden}
	for len(inside.hidden) > 0 && ctx.Err() == nil {
		next := inside.hidden[0]
		inside.hidden = inside.hidden[1:]
		if next.patterns == nil {
			return next.name
		}
		// Taking the folder for an ignored one makes this list only that folder, and queue what it holds.
		next.ignored = true
		_ = inside.visit(ctx, next.place, next.patterns, nil) // The only error is the end of ctx.
		if len(inside.names) > 0 {
			return inside.names[0]
		}
	}
	return ""
}
