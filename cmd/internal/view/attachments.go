package view

import (
	"encoding/json"
	"slices"

	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

// An Attachment is an image or a PDF in a conversation.
type Attachment struct {
	// Type is a MIME type.
	Type string `json:"type"`
	Name string `json:"name"`
	Hash string `json:"hash"`
	// Step counts the call's steps up to the tool result that gave it. It is 0 for one that came with the prompt.
	Step int `json:"step"`
}

// addAttachments takes those of an agent's entry.
func (c *Call) addAttachments(value json.RawMessage) {
	var entry struct{ Message, Result struct{ Media []Attachment } }
	_ = json.Unmarshal(value, &entry) // The entries of other bindings have no attachments to show.
	for i := range entry.Result.Media {
		entry.Result.Media[i].Step = len(c.Steps)
	}
	c.Attachments = slices.Concat(c.Attachments, entry.Message.Media, entry.Result.Media)
}

// ReadAttachment returns the bytes of a stored run's attachment, or nil if it has none with that hash.
func ReadAttachment(history runtime.History, id, hash string) (content []byte, err error) {
	wanted := func(event effect.Event) bool { return event.Type == effect.EventBlob && event.Hash == hash }
	_, err = history.Events(id, 0, wanted, func(event effect.Event) error {
		if !wanted(event) {
			return nil
		}
		return json.Unmarshal(event.Value, &content)
	})
	return content, err
}
