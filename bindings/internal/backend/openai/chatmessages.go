package openai

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/bindings/internal/backend/wire"
	"github.com/baton/baton/bindings/llm"
)

type textPart struct {
	Type string `json:"type"`
	Text string `json:"text"`
	blockMark
}

type mediaPart struct {
	Type     string   `json:"type"`
	ImageURL imageURL `json:"image_url,omitzero"`
	File     file     `json:"file,omitzero"`
	blockMark
}

type imageURL struct {
	URL    string `json:"url"`
	Detail string `json:"detail"`
}

type file struct {
	Filename string `json:"filename"`
	FileData string `json:"file_data"`
}

// afterAttachment is a place for the mark that ends an image or PDF, since gateways to Claude take one only on text.
const afterAttachment = "(End of the attachment.)"

// A transcript is the messages of a Chat Completions request.
type transcript struct {
	messages []any
	// inParts says that the model takes marks. Its texts are never joined, so that they are the same with a mark and without.
	inParts bool
	// alternates says that the server refuses a user's message straight after a tool's.
	alternates bool
	// pdfAsImage says that the server has no part of type file, and takes a PDF in the place of an image.
	pdfAsImage bool
	// last is the newest message, unless that is the model's.
	last *message
}

func chatMessages(request *llm.Request, opening []llm.Block, marks marker) []any {
	t := transcript{inParts: marks.Dialect != llm.NoMarks, alternates: request.Without[llm.UserAfterTool], pdfAsImage: request.Without[llm.FileParts]}
	for i, text := range request.SystemBlocks() {
		t.add("system", "", text)
		t.mark(marks.of(llm.InSystem, i, false))
	}
	for i, block := range opening {
		if block.Media == nil {
			t.add("user", "", block.Text)
		} else {
			t.addMedia([]llm.Media{*block.Media})
		}
		if block.Media != nil && marks.Dialect == llm.CacheControl {
			t.add("user", "", afterAttachment)
		}
		t.mark(marks.of(llm.InOpening, i, i == len(opening)-1))
	}
	for i, turn := range request.Turns {
		t.addReply(turn, request.Without)
		for _, result := range turn.Results {
			t.add("tool", result.ID, wire.ResultText(result))
		}
		for _, result := range turn.Results {
			t.addMedia(wire.MediaOf(turn, result.ID))
		}
		t.addMedia(wire.MediaOf(turn, ""))
		if turn.Text != "" {
			t.add("user", "", turn.Text)
		}
		t.mark(marks.of(llm.InTurns, i, true))
	}
	return t.messages
}

// add appends a message. The user's text joins a message of the user or of a tool that comes just before it,
// because many chat templates refuse roles that do not alternate.
func (t *transcript) add(role, callID, text string) {
	joins := t.last != nil && (role == "user" && t.last.Role != "system" || role == "system")
	if !joins {
		t.last = &message{role, text, callID}
		t.messages = append(t.messages, t.last)
	} else if earlier, isText := t.last.Content.(string); isText && !t.inParts {
		t.last.Content = earlier + "\n\n" + text
	} else {
		t.last.Content = append(t.parts(), &textPart{Type: "text", Text: text})
	}
}

// addMedia appends images and PDFs to a user's message, which is the only kind that can hold them.
func (t *transcript) addMedia(shown []llm.Media) {
	for _, media := range shown {
		if t.last != nil && t.last.Role == "tool" {
			if t.last = nil; t.alternates {
				t.messages = append(t.messages, message{Role: "assistant", Content: "I will look at the files."})
			}
		}
		t.add("user", "", wire.Label(media))
		part := &mediaPart{Type: "image_url", ImageURL: imageURL{wire.DataURL(media), imageDetail}}
		if !wire.IsImage(media) && !t.pdfAsImage {
			part = &mediaPart{Type: "file", File: file{wire.PDFName(media), part.ImageURL.URL}}
		}
		t.last.Content = append(t.parts(), part)
	}
}

// parts returns the content of the newest message as a list.
func (t *transcript) parts() []any {
	if text, ok := t.last.Content.(string); ok {
		return []any{&textPart{Type: "text", Text: text}}
	}
	return t.last.Content.([]any)
}

// mark asks for all that is there so far to be cached. Unmarked content is a string, which every server takes.
func (t *transcript) mark(mark blockMark) {
	if !mark.isSet() || t.last == nil {
		return
	}
	parts := t.parts()
	t.last.Content = parts
	for at, part := range slices.Backward(parts) {
		if _, isText := part.(*textPart); isText || mark.CacheControl == nil {
			markLast(parts[:at+1], mark)
			return
		}
	}
}

func (t *transcript) addReply(turn llm.Turn, without map[llm.Parameter]bool) {
	replies := turn.Reply
	if replies == nil && (turn.Said != "" || len(turn.Calls) > 0) {
		replies = []json.RawMessage{plainReply(turn, without[llm.CallsWithoutSignature])}
	}
	for _, reply := range replies {
		if len(turn.Calls) > 0 && without[llm.CallsWithoutReasoning] && gjson.GetBytes(reply, "reasoning_content").Str == "" {
			var filled wire.Object
			filled.Merge(gjson.ParseBytes(reply))
			filled.Set("reasoning_content", " ")
			reply = filled.Raw()
		}
		t.messages, t.last = append(t.messages, reply), nil
	}
}

func plainReply(turn llm.Turn, signed bool) json.RawMessage {
	reply := map[string]any{"role": "assistant", "content": assistantContent(turn.Said)}
	var calls []map[string]any
	for _, call := range turn.Calls {
		calls = append(calls, map[string]any{
			"id": call.ID, "type": "function", "function": map[string]string{"name": wire.Name(call.Name), "arguments": wire.Arguments(call.Input)},
		})
	}
	if len(calls) > 0 {
		reply["tool_calls"] = calls
		if signed {
			// Google documents this value for calls that another model made.
			calls[0]["extra_content"] = json.RawMessage(`{"google":{"thought_signature":"skip_thought_signature_validator"}}`)
		}
	}
	return wire.Raw(reply)
}

// assistantContent is null for a reply that only calls tools, because strict servers refuse blank text.
func assistantContent(text string) any {
	if strings.TrimSpace(text) == "" {
		return nil
	}
	return text
}
