package reuse

import (
	"bytes"
	"encoding/json"
	"maps"
	"reflect"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/replay"
)

// A Ticket is a call whose search has ended, in a seventh of the memory: it holds only what sets the call apart from
// another of its fan-out.
type Ticket struct {
	// like is shared, and never changes.
	like                     *Call
	key, label, requestLabel string
	after, nth, vote         int
	askedAt                  replay.Moment
	own, earlier             *replay.Record
	fields                   []field
	cacheForms               []effect.CacheForm
}

type field struct {
	name  string
	value json.RawMessage
}

// ShareFields has the calls of a fan-out keep one copy of their system prompt and context.
func (f *Finder) ShareFields(c *Call) {
	for name, value := range c.Request.Fields {
		if last := f.lastFields[name]; bytes.Equal(last, value) {
			c.Request.Fields[name] = last
		}
	}
	f.lastFields = c.Request.Fields
}

// Ticket returns the ticket of a call that keeps no entries.
func (f *Finder) Ticket(c *Call) *Ticket {
	t := &Ticket{
		key: c.Key, label: c.Label, requestLabel: c.Request.Label, after: c.After, nth: c.Nth, vote: c.vote,
		askedAt: c.AskedAt, own: c.Own, earlier: c.Earlier, like: f.likeOf(c),
	}
	if f.Cache.Read {
		t.cacheForms = c.Request.CacheForms
	}
	for name, value := range c.Request.Fields {
		if !bytes.Equal(t.like.Request.Fields[name], value) {
			t.fields = append(t.fields, field{name, trimmed(value)})
		}
	}
	return t
}

// likeOf returns the part of a call that it shares with the one before it from the same place in the script.
func (f *Finder) likeOf(c *Call) *Call {
	shared := &Call{CallInfo: c.CallInfo, Request: c.Request, Delegated: c.Delegated, Why: c.Why, lookedUp: c.lookedUp}
	shared.Key, shared.Label, shared.After, shared.Nth = "", "", 0, 0
	shared.Request.Label, shared.Request.Accepts, shared.Request.CacheForms = "", nil, nil
	if like := f.likes[c.Site]; like != nil && sameNames(like.Request.Fields, c.Request.Fields) {
		shared.Request.Fields = like.Request.Fields
		if areAlike(like, shared) {
			return like
		}
	}
	if f.likes == nil {
		f.likes = map[effect.Position]*Call{}
	}
	shared.Request.Fields = c.Request.Fields
	f.likes[c.Site] = shared
	return shared
}

// areAlike compares the fields that [Finder.likeOf] sets.
func areAlike(a, b *Call) bool {
	sameSearch := a.Delegated == b.Delegated && a.Why == b.Why && a.lookedUp == b.lookedUp
	return sameSearch && a.CallInfo == b.CallInfo && reflect.DeepEqual(&a.Request, &b.Request)
}

// trimmed drops the spare room of a short value. A long one may be shared with other calls, and stays.
func trimmed(value json.RawMessage) json.RawMessage {
	if len(value) < 64 {
		return bytes.Clone(value)
	}
	return value
}

func sameNames(a, b effect.Fields) bool {
	return maps.EqualFunc(a, b, func(_, _ json.RawMessage) bool { return true })
}

// Like returns what the call shares with others: all but its key, labels, place, records and fields. Do not change it.
func (t *Ticket) Like() *Call { return t.like }

// Call returns the call again.
func (t *Ticket) Call() *Call {
	c := *t.like
	c.Key, c.Label = t.key, t.label
	c.After, c.Nth, c.vote = t.after, t.nth, t.vote
	c.AskedAt, c.Own, c.Earlier = t.askedAt, t.own, t.earlier
	c.Request.Label, c.Request.CacheForms = t.requestLabel, t.cacheForms
	c.Request.Fields = maps.Clone(c.Request.Fields)
	for _, own := range t.fields {
		c.Request.Fields[own.name] = own.value
	}
	return &c
}
