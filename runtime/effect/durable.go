package effect

import "encoding/json"

// A DurableHost is a [Host] that keeps a call's work in entries, so that a call which is cut off, fails or turns
// stale need not start over. The Host of every live call is one.
type DurableHost interface {
	Host
	// Followed returns the entries of the calls that this one follows, the oldest first.
	Followed() ([]Entry, error)
	// Entries returns the call's own. At first they are those that an earlier attempt kept and that still hold:
	// what they observed and used counts as this call's.
	Entries() ([]Entry, error)
	// Keep adds entries, and returns once they are on disk. The first depends on all that the call has read,
	// searched or done since the one before. Keep works after the call's context has ended too.
	Keep(...Entry) error
	// Discard drops the call's own entries after the first count.
	Discard(count int) error
}

// An Entry is one piece of a call's work, such as a model's reply or a tool's result.
type Entry struct {
	Kind  EntryKind       `json:"kind"`
	Value json.RawMessage `json:"value"`
	// Blobs are the large parts that Value refers to, by their [Hash]. A run stores each once.
	Blobs map[string][]byte `json:"blobs,omitempty"`
	// ID, on the last entry of a call, is what a later call gives as [Request.Follows].
	ID string `json:"id,omitempty"`
	// TurnsLeft is the most turns that the call may take after this one.
	TurnsLeft int64 `json:"turnsLeft,omitempty"`
}

// EntryKind says what an [Entry] holds, as far as the runtime and the views need to know.
type EntryKind string

// The kinds of entry.
const (
	// EntryMessage is what the model was told: a prompt or a correction.
	EntryMessage EntryKind = "message"
	// EntryTurn is a reply that was paid for.
	EntryTurn EntryKind = "turn"
	// EntryWriting says that a tool has begun to change something.
	EntryWriting EntryKind = "writing"
	// EntryResult is what a tool gave.
	EntryResult EntryKind = "result"
	// EntryCompaction shortens the conversation.
	EntryCompaction EntryKind = "compaction"
	// EntryPause ends a call that waits for the script's functions. Its next part follows it.
	EntryPause EntryKind = "pause"
	// EntryApproval ends a call that waits for a person to approve a tool call. Only its own run can go on from there.
	EntryApproval EntryKind = "approval"
	// EntryEnd ends a call that another may follow.
	EntryEnd EntryKind = "end"
)

// EntryInfo is what the event of an [Entry] has besides its value, reads, searches and usage.
type EntryInfo struct {
	Kind      EntryKind `json:"kind"`
	ID        string    `json:"id,omitempty"`
	TurnsLeft int64     `json:"turnsLeft,omitempty"`
	// Blobs are the hashes of earlier blob events.
	Blobs []string `json:"blobs,omitempty"`
	// Wrote says that the call has written since its previous entry.
	Wrote bool `json:"wrote,omitempty"`
}

// Kept says which entries a call starts with.
type Kept struct {
	// Entries counts them, and Turns those of kind [EntryTurn]. Usage is what they cost.
	Entries int   `json:"entries"`
	Turns   int   `json:"turns"`
	Usage   Usage `json:"usage"`
	// All says that the call goes on from where the one that it replaces ended, and has that one's writes too.
	All bool `json:"all,omitempty"`
	// From names the run that they are copied from, or is [FromCache]. Otherwise they are those of the call that
	// this one replaces.
	From string `json:"from,omitempty"`
}

// KindReuseMiss is the failure of a call that would have an effect inside a script's function, when the reply
// that asked for the function came from another run. Its message is the ID of that reply's last entry.
const KindReuseMiss = "reuse miss"
