package llmtest

import (
	"cmp"
	"context"
	"encoding/base64"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

// A Request is what a client sent, in the same terms for every API.
type Request struct {
	// API is [Anthropic], [Responses] or [Chat].
	API    string
	Model  string
	System string
	// Prompt is the text of the first user turn. Its blocks are joined by a blank line.
	Prompt string
	// Last is the text of the newest user turn, or of the newest tool results.
	Last string
	// Turn is 1 for the first request of a conversation, and one more after each reply.
	Turn int
	// Media holds the images and PDFs of the whole conversation, oldest first.
	Media []Media
	// Tools names the tools on offer.
	Tools []string
	// Batch is the ID of the batch that the request came in, if it did.
	Batch  string
	Header http.Header
	Body   []byte
	// Context ends when the client hangs up or the server closes.
	Context context.Context //nolint:containedctx // As in http.Request.
}

// Media is an image or PDF in a request.
type Media struct {
	// Type is the MIME type that the client gave.
	Type string
	Data []byte
}

func parseRequest(api string, r *http.Request, body []byte) Request {
	request := Request{API: api, Turn: 1, Header: r.Header, Body: body, Context: r.Context()}
	for key, value := range gjson.ParseBytes(body).ForEach {
		switch key.Str {
		case "model":
			request.Model = value.Str
		case "system", "instructions":
			request.System = join(request.System, textOf(value))
		case "messages", "input":
			request.readConversation(value)
			// The search is slow, and the benchmarks send long conversations.
			if strings.Contains(value.Raw, "base64") {
				request.Media = mediaIn(value)
			}
		case "tools":
			for _, tool := range value.ForEach {
				if api == Chat {
					tool = tool.Get("function")
				}
				request.Tools = append(request.Tools, tool.Get("name").Str)
			}
		}
	}
	return request
}

func (r *Request) readConversation(items gjson.Result) {
	if items.Type == gjson.String {
		r.Prompt, r.Last = items.Str, items.Str
		return
	}
	replying := false
	for _, item := range items.ForEach {
		role := item.Get("role").Str
		switch {
		case role == "system" || role == "developer":
			r.System = join(r.System, textOf(item.Get("content")))
		case role == "user" || role == "tool":
			r.Last, replying = join(r.Last, textOf(item.Get("content"))), false
		case strings.HasSuffix(item.Get("type").Str, "_call_output"):
			r.Last, replying = join(r.Last, textOf(item.Get("output"))), false
		case !replying && (r.Turn > 1 || r.Last != ""):
			r.Last, replying = "", true
			r.Turn++
		}
		if r.Turn == 1 {
			r.Prompt = r.Last
		}
	}
}

// textOf flattens content: a string, or blocks that hold text or more content.
func textOf(content gjson.Result) string {
	if !content.IsArray() {
		return content.Str
	}
	text := ""
	for _, block := range content.ForEach {
		text = join(join(text, block.Get("text").Str), textOf(block.Get("content")))
	}
	return text
}

// mediaIn finds the files in a list of messages or blocks, at any depth.
func mediaIn(items gjson.Result) (found []Media) {
	if !items.IsArray() {
		return nil
	}
	for _, item := range items.ForEach {
		kind, encoded := item.Get("source.media_type").Str, item.Get("source.data").Str
		address := cmp.Or(item.Get("image_url").Str, item.Get("image_url.url").Str, item.Get("file_data").Str, item.Get("file.file_data").Str)
		if rest, ok := strings.CutPrefix(address, "data:"); ok {
			kind, encoded, _ = strings.Cut(rest, ";base64,")
		}
		if data, err := base64.StdEncoding.DecodeString(encoded); err == nil && kind != "" {
			found = append(found, Media{kind, data})
		}
		found = append(append(found, mediaIn(item.Get("content"))...), mediaIn(item.Get("output"))...)
	}
	return found
}

func join(a, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	return a + "\n\n" + b
}
