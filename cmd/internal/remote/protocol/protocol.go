// Package protocol is what a run and its workers say to each other through Temporal.
package protocol

import (
	"slices"
	"time"

	"github.com/baton/baton/bindings"
	"github.com/baton/baton/bindings/llm"
	"github.com/baton/baton/cmd/internal/remote/checkout"
	"github.com/baton/baton/runtime/effect"
)

const (
	// Activity names the activity that takes a [Task] and gives a [Report]. Its number changes with those
	// types, so that a worker never misreads the task of another release.
	Activity = "baton.agent.v2"
	// ActivityWithoutEntries is what earlier releases start. Its task is a valid [Task].
	ActivityWithoutEntries = "baton.agent.v1"
	// RenewActivity takes the place of a call's activity that has timed out. It has the same ID and no input, goes to
	// the [WorkerQueue] of the worker that had the call, and gives that call's [Report].
	RenewActivity = "baton.renew.v2"
	// Op is the kind of call that workers perform.
	Op = "agent"

	// BeatInterval is how often a worker sends its [Progress], and so learns of a cancellation.
	BeatInterval = time.Second
	// BeatTimeout is the silence after which an activity times out, and then how long its worker has to take a
	// [RenewActivity] before it counts as dead.
	BeatTimeout = 10 * time.Second
)

// PresenceQueue names the empty queue that every worker of a task queue polls. One whose slots are all taken
// does not poll the task queue itself, and would look like no worker at all.
func PresenceQueue(taskQueue string) string { return taskQueue + "-presence" }

// WorkerQueue names the queue that only one worker polls.
func WorkerQueue(taskQueue, worker string) string { return taskQueue + "-" + worker }

// A Task is one agent call.
type Task struct {
	// Attempt is the same for the calls that may share what a worker learns of a provider.
	Attempt string         `json:"attempt"`
	Request effect.Request `json:"request"`
	// Files is nil for a call that needs none.
	Files *checkout.Snapshot `json:"files,omitempty"`
	// Prices are the run's own, which beat the worker's.
	Prices map[string]llm.Price `json:"prices,omitempty"`
	// Spent is what earlier tries at this call used.
	Spent effect.Usage `json:"spent"`
	// Room is what the caps left when the task was sent. Having used it, the worker sends nothing more.
	Room effect.Limits `json:"room"`
	// Allowance is the part of that which the run holds for this call alone. A call that would need more goes back to
	// the run, if it can do so without a loss.
	Allowance effect.Limits `json:"allowance"`
	// Followed and Entries are the conversation so far, as an [effect.DurableHost] gives it.
	Followed []effect.Entry `json:"followed,omitempty"`
	Entries  []effect.Entry `json:"entries,omitempty"`
}

// Observed is what an answer depends on, besides its request.
type Observed struct {
	Reads     map[string]string `json:"reads,omitempty"`
	Searches  []effect.Search   `json:"searches,omitempty"`
	Unchecked bool              `json:"unchecked,omitempty"`
	// Unsuccessful is [effect.Host.Unsuccessful].
	Unsuccessful bool `json:"unsuccessful,omitempty"`
}

// An Entry is one that a worker has made, with what it observed since the one before.
type Entry struct {
	effect.Entry
	Observed
	// Total and Steps are the usage and the length of the transcript at the time.
	Total effect.Usage `json:"total"`
	Steps int          `json:"steps"`
}

// Progress is what a heartbeat carries.
type Progress struct {
	Worker string `json:"worker"`
	// Total includes the task's Spent. Largest is the most that any one request used.
	Total   effect.Usage `json:"total"`
	Largest effect.Usage `json:"largest"`
	// Steps is the transcript from the index FirstStep on.
	FirstStep int           `json:"firstStep,omitempty"`
	Steps     []effect.Step `json:"steps,omitempty"`
	Notices   []string      `json:"notices,omitempty"`
	// Entries are the call's from the index FirstEntry on. In a report, that is how many the task brought.
	FirstEntry int     `json:"firstEntry,omitempty"`
	Entries    []Entry `json:"entries,omitempty"`
}

// A Report is how a task ended: with a result, a stop, or one of the two flags.
type Report struct {
	Progress
	effect.Result
	Stop      *effect.Stop `json:"stop,omitempty"`
	Cancelled bool         `json:"cancelled,omitempty"`
	OutOfRoom bool         `json:"outOfRoom,omitempty"`

	// Files is the task's, without its patch.
	Files *checkout.Snapshot `json:"files,omitempty"`
	Observed
	Wrote bool `json:"wrote,omitempty"`
	// Patch holds the agent's edits, and Branch is the name to keep them under.
	Patch  []byte `json:"patch,omitempty"`
	Branch string `json:"branch,omitempty"`
}

// Isolated reports whether a call asked for a worktree of its own.
func Isolated(request effect.Request) bool { return request.Fields["isolation"] != nil }

// NeedsFiles reports whether a call can see the workspace.
func NeedsFiles(request effect.Request) bool {
	return Isolated(request) || request.Fields["attach"] != nil || HasTool(request, bindings.Tool.SeesFiles)
}

// HasTool reports whether a test holds of one of a call's built-in tools.
func HasTool(request effect.Request, test func(bindings.Tool) bool) bool {
	return slices.ContainsFunc(bindings.ToolsOf(request), test)
}

// Larger returns the greater of each figure of two usages.
func Larger(a, b effect.Usage) effect.Usage {
	return effect.Usage{Input: max(a.Input, b.Input), Output: max(a.Output, b.Output), Cost: max(a.Cost, b.Cost)}
}
