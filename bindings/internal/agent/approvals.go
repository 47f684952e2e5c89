package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/bindings/internal/backend/wire"
	"github.com/baton/baton/runtime/effect"
)

// A call that needs a person's approval ends a part, as a script's tool does. prelude/functions.js asks, and the next
// part has the answer in its request. A supervisor ends its part for the approvals of its roles too.

// pausedKey holds the [Part] in the value of a call that would otherwise be its answer alone.
const pausedKey = "$paused"

// An Approval asks a person about one tool call.
type Approval struct {
	Question string          `json:"question"`
	Context  json.RawMessage `json:"context"`
	// Call goes back with the answer.
	Call askedCall `json:"call"`
}

func (a *Approval) Error() string { return a.Question }

// An askedCall names the call that a question is about.
type askedCall struct {
	// Index is its place in the open reply.
	Index int `json:"index"`
	// Digest is a hash of the tool and the input that the person was shown.
	Digest string `json:"digest,omitempty"`
	// For a delegation, Follows is the role's part that has ended, and Inner the call there.
	Follows string     `json:"follows,omitempty"`
	Inner   *askedCall `json:"inner,omitempty"`
}

// A verdict is a person's answer.
type verdict struct {
	Call askedCall `json:"call"`
	Run  bool      `json:"run"`
}

// verdictsOn returns those about a call of the open reply. They never hold for a later reply.
func (c *conversation) verdictsOn(index int) (found []verdict) {
	for _, given := range c.Verdicts {
		if c.open == c.askedAbout && given.Call.Index == index {
			found = append(found, given)
		}
	}
	return found
}

// approve returns nil for a call that a person has approved, and that has not used that approval before.
func (c *conversation) approve(call openCall, u use, reason string) error {
	// A write that was cut off is only finished.
	if _, begun := c.writing[call.index]; begun {
		return nil
	}
	if c.service.config.Worker {
		return c.gate.refuse(u, reason+", and a worker cannot ask")
	}
	shown := wire.Raw(map[string]any{"tool": u.name, "input": u.input})
	asked := askedCall{Index: call.index, Digest: effect.Hash(shown)}
	question := fmt.Sprintf("May %q use %s? (%s)", c.label, u.name, reason)
	for _, given := range c.verdictsOn(call.index) {
		switch {
		case !given.Run:
			return c.gate.refuse(u, reason+", and the person refused")
		case given.Call != asked:
			continue
		}
		err := c.useUpApproval(call.index)
		if !errors.Is(err, fs.ErrExist) {
			return err
		}
		question += " It was approved before, and may have run then."
	}
	return &Approval{Question: c.service.secrets().Blank(question), Context: shown, Call: asked}
}

// ApprovalsDir returns the folder that notes which of a run's approvals have been used.
func ApprovalsDir(root, run string) string { return filepath.Join(root, ".baton", "approvals", run) }

// useUpApproval fails with [fs.ErrExist] the second time. The journal alone would not do: a part that has become stale
// starts again with the same answer in its request.
func (c *conversation) useUpApproval(index int) error {
	id := c.host.ID()
	dir := ApprovalsDir(c.service.config.Root, id[:max(strings.LastIndex(id, "-"), 0)])
	err := os.MkdirAll(dir, 0o700)
	var note *os.File
	if err == nil {
		note, err = os.OpenFile(filepath.Join(dir, fmt.Sprint(c.Follows, "-", index)), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
		if errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	if err == nil {
		err = errors.Join(note.Sync(), note.Close())
	}
	if err != nil {
		return effect.Stopf(effect.KindStorage, "an approved call was not run, since that cannot be noted: %v; make room on the disk, or mend it, and resume", err)
	}
	return nil
}

// chainOfRole returns the option that has a role go on with a person's answers, or nil if there are none for it.
func (c *conversation) chainOfRole(index int) (next *chain) {
	for _, given := range c.verdictsOn(index) {
		if given.Call.Inner == nil {
			continue
		}
		if next == nil {
			next = &chain{Follows: given.Call.Follows}
		}
		next.Verdicts = append(next.Verdicts, verdict{*given.Call.Inner, given.Run})
	}
	return next
}

// readRole takes a role's value apart, into its answer or the approvals that it waits for.
func readRole(value json.RawMessage, index int, wentOn bool) (answer gjson.Result, waiting []Approval, err error) {
	answer = gjson.ParseBytes(value)
	part := answer.Get(gjson.Escape(pausedKey))
	if wentOn {
		part = answer
		answer = part.Get("answer")
	}
	if approvals := part.Get("approvals"); approvals.Exists() {
		err = json.Unmarshal([]byte(approvals.Raw), &waiting)
	}
	for i := range waiting {
		waiting[i].Call = askedCall{Index: index, Follows: part.Get("id").Str, Inner: new(waiting[i].Call)}
	}
	return answer, waiting, err
}
