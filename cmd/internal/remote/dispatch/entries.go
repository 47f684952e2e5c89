package dispatch

import (
	"context"
	"slices"

	"github.com/baton/baton/bindings"
	"github.com/baton/baton/cmd/internal/remote/protocol"
	"github.com/baton/baton/runtime/effect"
)

// A worker is sent a call's entries, and reports the new ones. The run journals those, so a call that is sent
// again goes on from the last.

// conversation returns a task with the entries that the call starts from.
func (c *call) conversation() (task protocol.Task, err error) {
	if task.Followed, err = c.host.Followed(); err != nil {
		return task, err
	}
	task.Entries, err = c.host.Entries()
	c.entries, c.carried = len(task.Entries), 0
	for _, entry := range slices.Concat(task.Followed, task.Entries) {
		c.carried += int64(len(entry.Value))
	}
	return task, err
}

// whyLocal names the kind of call that no worker can perform, or returns "".
func (c *call) whyLocal(task protocol.Task) string {
	switch {
	// It mostly waits for its delegates. On a worker it would hold a slot that they need.
	case c.request.Fields["agents"] != nil:
		return "a supervisor's own conversation"
	case c.request.Tree != "":
		return "an agent that uses the files of a worktree()"
	// A worker's repository may lack the commit.
	case c.request.Revision.Commit != "":
		return "an agent with a revision"
	case c.config.Globals.NeedsPerson(c.request):
		return "an agent with a tool that has a hook or an ask rule"
	// A worker may have no sandbox.
	case c.config.Globals.Confined(c.request):
		return "under --sandbox, an agent that has bash"
	// Its later calls must find its edits, and a worker's checkout lasts for one.
	case c.request.Followable && (protocol.Isolated(c.request) || protocol.HasTool(c.request, bindings.Tool.ChangesFiles)):
		return "a session, or an agent with the script's functions, that can write"
	case slices.ContainsFunc(task.Entries, func(entry effect.Entry) bool { return entry.Kind == effect.EntryWriting }):
		return "a conversation that has written here"
	}
	if _, err := protocol.Pack(task, nil); err != nil || c.request.Followable && c.request.Fields["attach"] != nil {
		return "a conversation that may be too large for Temporal to carry"
	}
	return ""
}

// keepEntries journals the new entries of a worker's progress, up to a gap. Unless all are wanted, it also stops at
// one that rests on a file which is different here: a worker that went on from it would not be told.
func (a *activity) keepEntries(ctx context.Context, progress protocol.Progress, all bool) error {
	for at := a.entries - progress.FirstEntry; at >= 0 && at < len(progress.Entries); at++ {
		entry := progress.Entries[at]
		if !all && a.firstDifference(ctx, entry.Observed) != "" {
			break
		}
		a.recordSteps(progress, entry.Steps)
		a.host.Account(entry.Total)
		a.observe(entry.Observed)
		if err := a.host.Keep(entry.Entry); err != nil {
			return err
		}
		a.entries++
	}
	return nil
}

func (a *activity) observe(observed protocol.Observed) {
	for path, hash := range observed.Reads {
		a.host.Read(path, hash)
	}
	for _, search := range observed.Searches {
		a.host.Searched(search)
	}
	if observed.Unchecked {
		a.host.Unchecked()
	}
	if observed.Unsuccessful {
		a.host.Unsuccessful()
	}
}
