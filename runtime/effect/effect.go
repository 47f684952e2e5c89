// Package effect is the contract between the runtime and the globals that it gives to scripts.
//
// Whatever a script does to the outside world is a [Call]. A [Handler] resolves it to a [Request] and,
// unless the journal already holds a valid [Result], performs it with the help of a [Host].
package effect

import (
	"bytes"
	"context"
	"encoding/json"
	"io/fs"
)

// A Binding is a set of globals.
type Binding struct {
	// Prelude holds JavaScript function bodies that run, in order, before each script. They define the
	// globals with the help of a variable named host, which bindings/prelude/host.d.ts describes.
	Prelude []string
	// OnDemand holds more such bodies, as NAME.js. host.load(NAME) runs one, once, and returns an object that the
	// body has filled in under the name provided.
	OnDemand fs.FS
	// Handlers serve host.call(op, input). Their results are journalled.
	Handlers map[string]Handler
	// Functions serve host.apply(name, input). They are synchronous, so they must be pure and quick.
	Functions map[string]func(input json.RawMessage) (any, error)
	// Probes repeat a [Search] and return the hash of what it finds now.
	Probes map[string]func(ctx context.Context, input json.RawMessage) string
	// Trees, if not nil, serves the requests that name a tree.
	Trees Trees
	// Batches, if not nil, submits and collects what handlers give to [BatchHost.Batch].
	Batches Batches
	// Pack, if not nil, serves host.pack.
	Pack Packer
	// FindWaste, if not nil, says at the end of an attempt what its agents need not have paid for.
	FindWaste func(context.Context, []FanOut) []Waste
	// Prepare, if not nil, runs at the start of each attempt. Its error stops the attempt.
	Prepare func(notice func(string)) error
}

// A Handler serves one kind of call.
type Handler struct {
	// Resolve checks a call and applies defaults. It runs in every attempt, for reused calls too, so it
	// must be quick and change nothing. Its error is thrown in the script, unless it is a [Stop].
	// When nil, the request has the call's input as its one field, "input".
	Resolve func(Call) (Request, error)
	// Perform does the work and returns a value that encoding/json can write. It runs beside other calls
	// and must return soon after ctx ends. An error other than a [Failure] or a [Stop] has kind "request".
	Perform func(ctx context.Context, host Host, request Request) (any, error)
}

// A Call is what a script asked for.
type Call struct {
	Op    string
	Input json.RawMessage
	// Label, Phase and Role name the call for people. They never decide whether it is reused.
	Label, Phase, Role string
	Defaults           Defaults
	// Within is the [Entry.ID] of the call for which the script is running a function, if it is.
	Within string
	// Tree names the tree that the script made the call in, and is empty for the run's own workspace.
	Tree string
	// ToolCall is the [Step.ID] of the supervisor's tool call that a delegated call answers.
	ToolCall string
	// Run is the ID of the run.
	Run string
	// Rules are those that the run began with.
	Rules Rules
	// Recurs says that more calls like this one are about to be made: it is the first of a loop, or one of several tasks
	// that a supervisor gives to a role.
	Recurs bool
}

// Defaults are the settings that the calling workflow's meta gives to its calls.
type Defaults struct {
	Model string `json:"model,omitempty"`
	// Tools is nil when meta does not say.
	Tools   []string `json:"tools"`
	OnError string   `json:"onError,omitempty"`
	// Instructions and Skills are nil when meta does not say. Skills is true, false or a list of names.
	Instructions *bool           `json:"instructions,omitempty"`
	Skills       json.RawMessage `json:"skills,omitempty"`
	// Dialect says that the workflow is under .claude/workflows/, and so was written for another program.
	Dialect bool `json:"dialect,omitempty"`
}

// Class says how a request is scheduled and counted.
type Class string

// The classes of request.
const (
	// Task takes one of the run's concurrency slots.
	Task Class = ""
	// Agent takes a slot too, and counts against the call cap from its first [Host.Reserve].
	Agent Class = "agent"
	// File runs in a lane of its own, one at a time, in the order of the calls.
	File Class = "file"
)

// Fields are the named parts of a request.
type Fields map[string]json.RawMessage

// A Request is a call with every default applied. It is plain data, so another machine can perform it.
type Request struct {
	// Fields hold all that decides the answer. Requests with equal fields can share a result, and the
	// name of a field that differs is the reason given for running again: "prompt changed".
	Fields Fields `json:"fields"`
	// Tuning holds what Perform needs but cannot change a good answer, such as timeouts.
	Tuning json.RawMessage `json:"tuning,omitempty"`
	Class  Class           `json:"class,omitempty"`
	// Label and Role apply when the call has none. Model is for display.
	Label string `json:"label,omitempty"`
	Role  string `json:"role,omitempty"`
	Model string `json:"model,omitempty"`
	// Repeat marks a free, harmless request whose result is checked by performing it again.
	Repeat bool `json:"repeat,omitempty"`
	// Fresh makes that check even in an unfinished run that has written since, whose own result would otherwise stand.
	Fresh bool `json:"fresh,omitempty"`
	// Once, if not empty, names a deed that needs a person's consent to be done a second time, even by a
	// request whose other details have changed.
	Once string `json:"once,omitempty"`
	// OnceKind, if not empty, says that Once may itself change with an edit. An earlier deed of this kind, or from the
	// same place in the script, may then be the same one.
	OnceKind string `json:"onceKind,omitempty"`
	// ReadInParts says that the script reports what it reads of the value, with host.observe. People's answers depend on
	// those parts alone.
	ReadInParts bool `json:"readInParts,omitempty"`
	// Accepts, if not nil, reports whether the result of a request that differs only in [LeewayFields] will do.
	Accepts func(Request, Precedent) bool `json:"-"`
	// Restriction, if not nil, keeps the call from a result of another run that rests on what it may not see.
	Restriction Restriction `json:"-"`
	// Follows is the [Entry.ID] of the call whose entries this one goes on from. Fields must hold it too.
	Follows string `json:"follows,omitempty"`
	// Part says that this call is the next part of the one that it follows, and is not counted apart from it.
	Part bool `json:"part,omitempty"`
	// Followable says that another call may follow this one, so that its entries are part of its result.
	Followable bool `json:"followable,omitempty"`
	// HasEffects says that a call of class Agent or File may write, run a command or use the web.
	HasEffects bool `json:"hasEffects,omitempty"`
	// Batch says that the call's paid requests go in batches, which only the run's own process can send.
	Batch bool `json:"batch,omitempty"`
	// Items counts those of a pack, and is 0 for any other call.
	Items int32 `json:"items,omitempty"`
	// CacheForms let a [Cache] hold the result. Those of the first model are looked up. A result is stored under those of
	// the model which the call's last step of kind "model" names, or else of the first.
	CacheForms []CacheForm `json:"-"`
	// Tree names the tree whose files the call may read or write. Such a call reports no paths to its host.
	Tree string `json:"tree,omitempty"`
	// ByContent marks a call in a tree that only reads. It is reused by what it has read, and not by the tree's version.
	ByContent bool `json:"byContent,omitempty"`
	// Fork is the call's [CallInfo.Fork].
	Fork uint32 `json:"-"`
	// Revision is where the call's searches are made, if not in the workspace.
	Revision Revision `json:"revision,omitzero"`
	// ManagesTree marks a call, such as a commit, that depends on nothing but what a snapshot of its tree holds.
	ManagesTree bool `json:"managesTree,omitempty"`
	// OwnTree says that the call may make a tree for itself, which [Trees.Leave] must put away if the call does not.
	OwnTree bool `json:"ownTree,omitempty"`
	// Prefixes are keys for the parts of the request that other calls may have too. Perform gets the count for each
	// in Sharers, and in Recurs whether more like it are expected, so that it can tell what a provider's cache will be asked for again.
	Prefixes []uint64  `json:"-"`
	Sharers  []Sharers `json:"sharers,omitempty"`
	Recurs   bool      `json:"recurs,omitempty"`
	// Warnings are shown once for each attempt.
	Warnings []string `json:"-"`
	// Sources are the absolute paths of files, such as role files, that Resolve read. They are watched.
	Sources []string `json:"-"`
}

// A Restriction says what a call may see. Its methods must be pure and quick.
type Restriction interface {
	// Forbids reports whether the call could not read a file of the workspace.
	Forbids(path string) bool
	// Restate returns a search as the call would make it, with the hash that it must then have.
	Restate(Search) Search
}

// LeewayFields are the fields of a request whose change may leave its answer as good as it was.
var LeewayFields = [...]string{"agents", "fallbacks", "guidance", "instructions", "maxTokens", "tools"}

// A Precedent is an earlier call, as [Request.Accepts] sees it.
type Precedent struct {
	Fields Fields
	// Model is the one of several that answered, and Usage what the answer used. Both are empty without a result.
	Model string
	Usage Usage
	// Searches are those that will be repeated before any of its work is used. A call that is still running has none.
	Searches []Search
	// Denied says that its run has lacked a permission, and has not succeeded since.
	Denied bool
}

// A Result is how a call ended: with a value or with a failure.
type Result struct {
	Value   json.RawMessage `json:"value,omitempty"`
	Failure *Failure        `json:"failure,omitempty"`
}

// Host is the run, as one call in progress sees it. Its methods are safe for concurrent use.
type Host interface {
	// ID names this call uniquely among all runs. A call that was cut off by a crash has the same ID
	// when it is performed again, so that a remote worker's result can be collected.
	ID() string
	// Read notes that the answer depends on a file. The path is relative to the workspace, with forward
	// slashes; hash is the [Hash] of the whole file, or empty if it is missing.
	Read(path, hash string)
	// Searched notes that the answer depends on what a search found.
	Searched(Search)
	// Unchecked notes that the answer depends on something that cannot be observed again.
	Unchecked()
	// Unsuccessful notes that the call's value tells of a failure, such as an exit code of 1. If the run then fails, a
	// resume may perform the call again. An agent's holds only while its request has the same Tuning.
	Unsuccessful()
	// BeginWrite must succeed before the call changes anything; it returns once that is on disk.
	// A blind write is one that cannot report what it changes, such as a command.
	BeginWrite(ctx context.Context, blind bool) error
	// Knows says what the run knows of the content, by its [Hash], of a file that the call is about to replace or remove.
	Knows(path, hash string) Knowledge
	// Wrote reports a file that the call has just changed.
	Wrote(Change)
	// Reserve must succeed before each paid request. It waits until the caps leave room for the most
	// that the request can use. Call settle exactly once with what it did use, on failure too.
	// Return its error from Perform as it is.
	Reserve(ctx context.Context, most Usage) (settle func(used Usage), err error)
	// Record adds to the call's transcript.
	Record(Step)
	// Notice tells the user something, once for each attempt.
	Notice(text string)
	// Delegate makes a call under this one: journalled, capped and reusable like any other. The caller's
	// concurrency slot is free meanwhile. The error is a [Failure] if the delegated call failed.
	Delegate(ctx context.Context, call Call) (json.RawMessage, error)
}

// Knowledge says whether a run may destroy the content of a file.
type Knowledge int

// The kinds of knowledge.
const (
	// Unknown content is someone else's, and a copy must be kept.
	Unknown Knowledge = iota
	// Known content is the run's own, or what the script or the call has read.
	Known
	// Outdated says that the script has read other content, which someone else has changed since.
	Outdated
)

// A Search is an observation of many files that a probe of the [Binding] can repeat.
type Search struct {
	Probe string          `json:"probe"`
	Input json.RawMessage `json:"input"`
	// Scope is a glob, relative to the workspace, outside which no write can change the outcome.
	Scope string `json:"scope"`
	// Title names the search for people: "glob src/**/*.go".
	Title string `json:"title"`
	Hash  string `json:"hash"`
	// AtRevision says that it was made at the call's [Revision], and not in the workspace.
	AtRevision bool `json:"atRevision,omitempty"`
}

// Repeats reports whether two searches look for the same, whatever each found.
func (s Search) Repeats(other Search) bool {
	return s.Probe == other.Probe && bytes.Equal(s.Input, other.Input)
}

// Equal reports whether two searches are the same in every field.
func (s Search) Equal(other Search) bool {
	return s.Repeats(other) && s.Scope == other.Scope && s.Title == other.Title && s.Hash == other.Hash && s.AtRevision == other.AtRevision
}

// A Change is one file before and after a write, each as a [Hash], empty where the file is missing.
type Change struct {
	Path   string `json:"path"`
	Before string `json:"before"`
	After  string `json:"after"`
}

// StepRefusal is the kind of a [Step] that says why a rule, a hook or a person has kept a tool call from running.
const StepRefusal = "refusal"

// A Step is one entry of a transcript. It holds only what is new, never the conversation so far.
type Step struct {
	// Kind is "assistant", "thinking", "tool_call", "tool_result", "correction", "retry", or "branch"
	// for the git branch that keeps a worktree's work.
	Kind  string `json:"kind"`
	Tool  string `json:"tool,omitempty"`
	Text  string `json:"text,omitempty"`
	Error bool   `json:"error,omitempty"`
	// ID is the same on a tool call and on its result. It is empty where the result comes right after the call.
	ID string `json:"id,omitempty"`
}
