package effect

import (
	"encoding/json"
	"time"
)

// EventType says what happened. docs/journal.md lists the fields of each type.
type EventType string

// The types of event. Later releases may add more, so ignore those that you do not know.
const (
	EventAttempt   EventType = "attempt"
	EventSource    EventType = "source"
	EventPhase     EventType = "phase"
	EventLog       EventType = "log"
	EventNotice    EventType = "notice"
	EventQueued    EventType = "queued"
	EventStarted   EventType = "started"
	EventStep      EventType = "step"
	EventRefused   EventType = "refused"
	EventSent      EventType = "sent"
	EventEntry     EventType = "entry"
	EventBlob      EventType = "blob"
	EventDiscarded EventType = "discarded"
	EventReserved  EventType = "reserved"
	EventSpent     EventType = "spent"
	EventBatched   EventType = "batched"
	EventBatch     EventType = "batch"
	EventRejoined  EventType = "rejoined"
	EventWriting   EventType = "writing"
	EventChanged   EventType = "changed"
	EventFinished  EventType = "finished"
	EventCancelled EventType = "cancelled"
	EventReused    EventType = "reused"
	EventAdopted   EventType = "adopted"
	EventRetired   EventType = "retired"
	EventSettled   EventType = "settled"
	EventAsked     EventType = "asked"
	EventAbsorbed  EventType = "absorbed"
	EventDenied    EventType = "denied"
	EventEnd       EventType = "end"
)

// An Event is one thing that happened in a run. A run's journal is its events, in order.
type Event struct {
	Type EventType `json:"type"`
	// Time is in Unix milliseconds.
	Time int64 `json:"time"`
	// Call numbers a call within its run, from 1. A reused call keeps its number.
	Call int `json:"call,omitempty"`
	CallInfo

	Request Fields `json:"request,omitempty"`
	// Why says why a call runs again, or why calls were retired.
	Why string `json:"why,omitempty"`
	// Replaces is the earlier call whose place this one takes or, at its start, whose remote work it rejoins.
	Replaces int `json:"replaces,omitempty"`
	// EditOf is the call of an earlier attempt that Why takes this one for an edit of. If this attempt then makes that
	// call too, this one is new.
	EditOf int `json:"editOf,omitempty"`
	// Order ranks a result for delivery, when that is not by the event's own offset in the journal.
	Order int64 `json:"order,omitempty"`
	// Once is the hash of the request's Once.
	Once string `json:"once,omitempty"`
	// From is the run that a result was copied from, or [FromCache].
	From string `json:"from,omitempty"`
	// CopyOf names the call that first got a copied result, as RUN-CALL.
	CopyOf string `json:"copyOf,omitempty"`

	Result
	Usage *Usage `json:"usage,omitempty"`
	// Reads maps the paths of files to their hashes.
	Reads     map[string]string `json:"reads,omitempty"`
	Searches  []Search          `json:"searches,omitempty"`
	Changes   []Change          `json:"changes,omitempty"`
	Blind     bool              `json:"blind,omitempty"`
	Unchecked bool              `json:"unchecked,omitempty"`
	// Unsuccessful says that a finished call's value tells of a failure.
	Unsuccessful bool `json:"unsuccessful,omitempty"`
	// Branches keep the work that a finished or reused call did in worktrees.
	Branches []string `json:"branches,omitempty"`
	// Mark is set on the entries and the result of a call in a tree.
	Mark *TreeMark `json:"mark,omitempty"`
	// Calls are those that were retired, or whose requests are in a new batch.
	Calls []int `json:"calls,omitempty"`

	Path     string       `json:"path,omitempty"`
	Hash     string       `json:"hash,omitempty"`
	Level    string       `json:"level,omitempty"`
	Text     string       `json:"text,omitempty"`
	Step     *Step        `json:"step,omitempty"`
	Delta    *Delta       `json:"delta,omitempty"`
	Entry    *EntryInfo   `json:"entry,omitempty"`
	Kept     *Kept        `json:"kept,omitempty"`
	Question *Question    `json:"question,omitempty"`
	Answer   *Answer      `json:"answer,omitempty"`
	Batch    *Batch       `json:"batch,omitempty"`
	Member   *BatchMember `json:"member,omitempty"`
	Attempt  *Attempt     `json:"attempt,omitempty"`
	Outcome  *Outcome     `json:"outcome,omitempty"`
}

// CallInfo says what a call is and where the script made it.
type CallInfo struct {
	Op    string `json:"op,omitempty"`
	Class Class  `json:"class,omitempty"`
	Label string `json:"label,omitempty"`
	Phase string `json:"phase,omitempty"`
	Role  string `json:"role,omitempty"`
	Model string `json:"model,omitempty"`
	// Site is the place in the user's script.
	Site Position `json:"site,omitzero"`
	// Parent is the supervisor of a delegated call, and ToolCall the [Step.ID] with which it delegated.
	Parent   int    `json:"parent,omitempty"`
	ToolCall string `json:"toolCall,omitempty"`
	// Follows is the call whose conversation this one goes on with. Part says that both are parts of one agent,
	// between which the script ran a function; otherwise they are calls of one session.
	Follows int  `json:"follows,omitempty"`
	Part    bool `json:"part,omitempty"`
	// Items counts those of a pack of agent.map, and is 0 for any other call.
	Items int32 `json:"items,omitempty"`
	// Fork tells the forks of a session apart. It is 0 in the original.
	Fork uint32 `json:"fork,omitempty"`
	// Within is the part for which the script was running a function when it made this call.
	Within int `json:"within,omitempty"`
	// Tree, ByContent and OwnTree are those of the request.
	ByContent bool   `json:"byContent,omitempty"`
	Tree      string `json:"tree,omitempty"`
	OwnTree   bool   `json:"ownTree,omitempty"`
	// Key is the hash of the request.
	Key string `json:"key,omitempty"`
	// After is the call whose result the script was handling when it made this one; 0 at the start.
	After int `json:"after,omitempty"`
	// Nth counts the identical requests made before this one while handling that result.
	Nth int `json:"nth,omitempty"`
}

// An Attempt is one execution of a run's script from the top.
type Attempt struct {
	Run      string `json:"run"`
	Number   int    `json:"number"`
	Workflow string `json:"workflow"`
	// Path locates the script, as Engine.Load takes it.
	Path      string          `json:"path"`
	Workspace string          `json:"workspace"`
	Args      json.RawMessage `json:"args,omitempty"`
	// GivenArgs are Args as they were given, before types and defaults were applied.
	GivenArgs json.RawMessage `json:"givenArgs,omitempty"`
	Phases    []string        `json:"phases,omitempty"`
	Limits    Limits          `json:"limits"`
	Offline   bool            `json:"offline,omitempty"`
	// URL is the page that shows the run. It is that of the first attempt, since a script may put it in a request.
	URL string `json:"url,omitempty"`
	// Spent is what the earlier attempts used.
	Spent Usage `json:"spent"`
	// Reuse is the earlier run that answers may be taken from.
	Reuse string `json:"reuse,omitempty"`
	// AlsoReuse lists the older runs that are searched for the answers which that one lacks.
	AlsoReuse []string `json:"alsoReuse,omitempty"`
	// CacheVariant keeps the run's answers in the cache apart from those of runs with another.
	CacheVariant string `json:"cacheVariant,omitempty"`
	// Rules are those that the run began with, or 0 in an early release's attempt. See [Attempt.NextRules].
	Rules Rules `json:"rules,omitempty"`
	// Settings belong to the program that started the attempt. The command line keeps its flags here.
	Settings json.RawMessage `json:"settings,omitempty"`
}

// A Question waits for a person.
type Question struct {
	ID       string          `json:"id"`
	Question string          `json:"question"`
	Options  []string        `json:"options"`
	Context  json.RawMessage `json:"context"`
	// Timeout, if not zero, is how long the question stays open, and Deadline when that ends. The answer is then
	// Default. Without one, the call fails.
	Timeout  Duration        `json:"timeout,omitempty"`
	Deadline time.Time       `json:"deadline,omitzero"`
	Default  json.RawMessage `json:"default,omitempty"`
}

// Expired reports whether the question's deadline has passed.
func (q Question) Expired(now time.Time) bool { return !q.Deadline.IsZero() && !now.Before(q.Deadline) }

// An Answer closes a question. In an event it has no Text, which is the event's value.
type Answer struct {
	Text string `json:"text,omitempty"`
	// By is the name that the person gave, if any.
	By string `json:"by,omitempty"`
	// Expired says that the deadline came first.
	Expired bool `json:"expired,omitempty"`
}

// Status is the state of a run.
type Status string

// The states of a run. Every one but Queued and Running is the outcome of an attempt.
const (
	Queued      Status = "queued"
	Running     Status = "running"
	Done        Status = "done"
	Failed      Status = "failed"
	Invalid     Status = "invalid"
	Stopped     Status = "stopped"
	Waiting     Status = "waiting"
	Incomplete  Status = "incomplete"
	Interrupted Status = "interrupted"
)

// An Outcome is how an attempt ended. Its JSON is what baton run --json prints.
type Outcome struct {
	Run       string          `json:"run"`
	Workflow  string          `json:"workflow"`
	Status    Status          `json:"status"`
	Result    json.RawMessage `json:"result"`
	Error     *Problem        `json:"error"`
	Offline   bool            `json:"offline"`
	Calls     CallCounts      `json:"calls"`
	Usage     Bill            `json:"usage"`
	Failures  []Failure       `json:"failures"`
	Questions []Question      `json:"questions"`
	// Refusals counts the tool calls that a rule, a hook or a person has kept from running, in all attempts.
	Refusals int `json:"refusals,omitempty"`
	// Waste is that of this attempt, if it is worth mending, the dearest first.
	Waste []Waste `json:"waste,omitempty"`
	// Branches hold the work that was done in worktrees and not merged.
	Branches []Branch `json:"branches,omitempty"`
	// Batches are those that the attempt has left open.
	Batches []Batch `json:"batches,omitempty"`
}

// AtCap reports whether the attempt stopped at a cap that a resume can raise.
func (o Outcome) AtCap() bool {
	return o.Status == Stopped && o.Error != nil && o.Error.Kind == KindLimit && !o.Error.Budget
}

// GoesOnAt returns when a resume would get further with nobody's help: at the first deadline of a run that waits, or
// at the end of a provider's limit. Otherwise it is zero.
func (o Outcome) GoesOnAt() (at time.Time) {
	if o.Status == Stopped && o.Error != nil {
		return o.Error.RetryAt
	}
	for _, question := range o.Questions {
		if o.Status == Waiting && !question.Deadline.IsZero() && (at.IsZero() || question.Deadline.Before(at)) {
			at = question.Deadline
		}
	}
	return at
}

// CallCounts count the agent calls of one attempt. A failed call that was sent, or replayed, counts there too.
type CallCounts struct {
	Live   int `json:"live"`
	Reused int `json:"reused"`
	Failed int `json:"failed"`
	// Unchecked counts the reused calls, commands included, whose inputs could not be checked.
	Unchecked int `json:"unchecked,omitempty"`
}

// A Bill is usage as it is reported: an unknown cost is nil.
type Bill struct {
	InputTokens      int64    `json:"inputTokens"`
	OutputTokens     int64    `json:"outputTokens"`
	CacheReadTokens  int64    `json:"cacheReadTokens,omitempty"`
	CacheWriteTokens int64    `json:"cacheWriteTokens,omitempty"`
	CostUSD          *float64 `json:"costUsd"`
	Estimated        bool     `json:"estimated,omitempty"`
}
