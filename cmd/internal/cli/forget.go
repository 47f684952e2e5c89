package cli

import (
	"io"

	"github.com/baton/baton/cmd/internal/config"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

// byOtherWorkspace groups the runs that began with --workspace by that folder, whose repository has their worktrees.
func byOtherWorkspace(history runtime.History, ids []string) map[string][]string {
	groups := map[string][]string{}
	for _, id := range ids {
		// A journal that cannot be read names no folder.
		_, _ = history.Events(id, 0, nil, func(event effect.Event) error {
			if event.Type != effect.EventAttempt {
				return nil
			}
			if place, settings := storedSettings(config.Place{Root: history.Root}, *event.Attempt); settings.Base != "" {
				groups[place.Workspace] = append(groups[place.Workspace], id)
			}
			return io.EOF
		})
	}
	return groups
}
