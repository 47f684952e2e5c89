package view

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

// An Attachment is an image, a PDF or a text file in a conversation.
type Attachment struct {
	// Type is a MIME type.
	Type string `json:"type"`
	Name string `json:"name"`
	// A text file has its Text, and any other its Hash.
	Hash string `json:"hash,omitempty"`
	Text string `json:"text,omitempty"`
	// Step counts the call's steps up to the tool result that gave it. It is 0 for one that came with the prompt.
	Step int `json:"step"`
}

func (r *Run) mayHaveAttachments(entry effect.Event) bool {
	call := r.byID[entry.Call]
	return len(entry.Entry.Blobs) > 0 || entry.Entry.Kind == effect.EntryMessage && call != nil && call.Request["attach"] != nil
}

// addAttachments takes those of an agent's entry.
func (c *Call) addAttachments(value json.RawMessage) {
	var entry struct {
		Message *struct {
			Context string
			Media   []Attachment
		}
		Result struct{ Media []Attachment }
	}
	_ = json.Unmarshal(value, &entry) // The entries of other bindings have no attachments to show.
	if entry.Message != nil {
		c.Attachments = slices.Concat(entry.Message.Media, c.attachedTexts(entry.Message.Context))
	}
	for _, attachment := range entry.Result.Media {
		attachment.Step = len(c.Steps)
		c.Attachments = append(slices.Clip(c.Attachments), attachment)
	}
}

// attachedTexts finds the text files in a message. Each stands between tags that it does not contain.
func (c *Call) attachedTexts(message string) (texts []Attachment) {
	if c.Request["attach"] == nil {
		return nil
	}
	opening := regexp.MustCompile(`(?m)^<(attachment(?:-\w+)?) name=(".*")>\n`)
	for {
		match := opening.FindStringSubmatchIndex(message)
		if match == nil {
			return texts
		}
		name, _ := strconv.Unquote(message[match[4]:match[5]])
		text, rest, _ := strings.Cut(message[match[1]:], "\n</"+message[match[2]:match[3]]+">")
		texts = append(texts, Attachment{Type: "text/plain", Name: name, Text: text})
		message = rest
	}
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
