package agent

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/baton/baton/bindings/internal/backend/wire"
	"github.com/baton/baton/bindings/internal/tools"
	"github.com/baton/baton/bindings/internal/trees"
	"github.com/baton/baton/bindings/llm"
	"github.com/baton/baton/runtime/effect"
)

// An entry is the value of an [effect.Entry]. It has one of its first seven fields. Journals hold this form, so
// its names cannot change.
type entry struct {
	Message    *message    `json:"message,omitempty"`
	Correction *correction `json:"correction,omitempty"`
	Reply      *reply      `json:"reply,omitempty"`
	// Writing is the index of a call that is about to change something.
	Writing    *int        `json:"writing,omitempty"`
	Result     *result     `json:"result,omitempty"`
	Compaction *compaction `json:"compaction,omitempty"`
	End        *ending     `json:"end,omitempty"`

	// Planned goes with Writing, for a call of write or edit.
	Planned *tools.PlannedWrite `json:"planned,omitempty"`
	// Seen and Tree are what has changed of the fields of [history] with those names.
	Seen map[string]string    `json:"seen,omitempty"`
	Tree *trees.IsolatedState `json:"tree,omitempty"`
}

// An attachment is an image or a PDF. Its bytes are the blob with its hash.
type attachment struct {
	Type   string `json:"type"`
	Name   string `json:"name"`
	Tokens int64  `json:"tokens"`
	Hash   string `json:"hash"`
	data   []byte
}

func attached(media []llm.Media) (all []attachment) {
	for _, m := range media {
		all = append(all, attachment{Type: m.Type, Name: m.Name, Tokens: m.Tokens, data: m.Data})
	}
	return all
}

func shown(attachments []attachment, callID string) (all []llm.Media) {
	for _, a := range attachments {
		all = append(all, llm.Media{Type: a.Type, Name: a.Name, Tokens: a.Tokens, Data: a.data, CallID: callID})
	}
	return all
}

func (e entry) attachments() []attachment {
	if e.Message != nil {
		return e.Message.Media
	} else if e.Result != nil {
		return e.Result.Media
	}
	return nil
}

func (e entry) encode(turnsLeft int64) effect.Entry {
	stored := effect.Entry{Kind: effect.EntryMessage}
	switch {
	case e.Reply != nil:
		stored.Kind = effect.EntryTurn
		stored.TurnsLeft = turnsLeft
	case e.Writing != nil:
		stored.Kind = effect.EntryWriting
	case e.Result != nil:
		stored.Kind = effect.EntryResult
	case e.Compaction != nil:
		stored.Kind = effect.EntryCompaction
	case e.End != nil && e.End.Asks:
		stored.Kind = effect.EntryApproval
		stored.ID = e.End.ID
	case e.End != nil && e.End.Paused:
		stored.Kind = effect.EntryPause
		stored.ID = e.End.ID
	case e.End != nil:
		stored.Kind = effect.EntryEnd
		stored.ID = e.End.ID
	}
	media := e.attachments()
	for i := range media {
		media[i].Hash = effect.Hash(media[i].data)
		if stored.Blobs == nil {
			stored.Blobs = map[string][]byte{}
		}
		stored.Blobs[media[i].Hash] = media[i].data
	}
	stored.Value = wire.Raw(e)
	return stored
}

func decodeEntries(stored []effect.Entry, err error) ([]entry, error) {
	entries := make([]entry, len(stored))
	for i := 0; i < len(stored) && err == nil; i++ {
		if err = json.Unmarshal(stored[i].Value, &entries[i]); err != nil {
			err = effect.Stopf(effect.KindStorage, "an agent's kept turns cannot be read (%v); run it again with --redo", err)
		}
		media := entries[i].attachments()
		for at := range media {
			media[at].data = stored[i].Blobs[media[at].Hash]
		}
	}
	return entries, err
}

// add folds an entry into the conversation. It reaches the journal with the next [conversation.save].
func (c *conversation) add(e entry) {
	c.apply(e)
	c.unsaved = append(c.unsaved, e)
}

// save adds entries, and returns once all that have been added are on disk.
func (c *conversation) save(entries ...entry) error {
	for _, e := range entries {
		c.add(e)
	}
	unsaved := c.unsaved
	c.unsaved = nil
	if c.durable == nil || len(unsaved) == 0 {
		return nil
	}
	stored := make([]effect.Entry, len(unsaved))
	for i, e := range unsaved {
		stored[i] = e.encode(c.tuning.maxTurns() - c.toolTurns)
	}
	return c.durable.Keep(stored...)
}

// openReplyIsNew reports whether the open reply has just arrived, and is not in the journal.
func (c *conversation) openReplyIsNew() bool {
	return len(c.unsaved) > 0 && c.unsaved[len(c.unsaved)-1].Reply != nil
}

// restore folds the calls that this one follows, and then the entries that an earlier attempt kept of its own.
// It returns how many of those there are.
func (c *conversation) restore(ctx context.Context) (count int, err error) {
	if c.durable == nil && c.Follows != "" {
		return 0, errors.New("this call follows another, so its host must keep entries")
	} else if c.durable == nil {
		return 0, nil
	}
	if recent := c.service.recent.get(c.Follows); recent != nil {
		c.history = recent.clone()
	} else if c.Follows != "" {
		followed, err := decodeEntries(c.durable.Followed())
		if err != nil {
			return 0, err
		}
		for _, e := range followed {
			c.apply(e)
		}
		if c.end == nil || c.end.ID != c.Follows {
			return 0, errors.New("the call that this one follows is not in the run")
		}
	}
	c.end = nil
	c.askedAbout = c.open
	if !c.isPart() {
		c.progress = progress{}
	}

	kept, err := decodeEntries(c.durable.Entries())
	// Attachments that have had no reply are read again, under the rules and secrets of today.
	if len(kept) == 1 && len(c.Attach) > 0 {
		return 0, c.durable.Discard(0)
	}
	for i := 0; i < len(kept) && err == nil; i++ {
		if isDelegation(kept[i]) && (i == 0 || !isDelegation(kept[i-1])) {
			if same, err := c.delegateAgain(ctx, kept[i:]); err != nil {
				return 0, err
			} else if !same {
				return i, c.durable.Discard(i)
			}
		}
		// An answer that was hurried by the last turn is asked for again, now that more are allowed.
		if reply := kept[i].Reply; reply != nil && reply.ToldLast && !reply.UsesTools && c.toolTurns < c.tuning.maxTurns()-1 {
			return i, c.durable.Discard(i)
		}
		c.apply(kept[i])
	}
	return len(kept), err
}

func isDelegation(e entry) bool { return e.Result != nil && e.Result.Delegated }

// delegateAgain makes the delegations of a kept turn again, which the journal serves. Otherwise a later
// delegation of the same task would be given that old answer. If their results are not those at the start of kept,
// it adds the new ones in their place.
func (c *conversation) delegateAgain(ctx context.Context, kept []entry) (same bool, err error) {
	delegations, _ := c.unanswered()
	again, err := c.delegateAll(ctx, delegations)
	if err != nil {
		return false, err
	}
	// Identical tasks of one turn may be served each other's answers.
	unmatched := slices.Clone(again)
	for _, e := range kept[:min(len(again), len(kept))] {
		if at := slices.IndexFunc(unmatched, func(other entry) bool { return isDelegation(e) && other.Result.Text == e.Result.Text }); at >= 0 {
			unmatched = slices.Delete(unmatched, at, at+1)
		}
	}
	if len(unmatched) == 0 {
		return true, nil
	}
	for _, e := range again {
		c.add(e)
	}
	return false, nil
}
