package billing

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/bindings/llm/llmtest"
)

// PageTokens is what an image, or a page of a PDF, counts as.
const PageTokens = 2000

// Tokens counts one for every four bytes of a text.
func Tokens(text string) int { return (len(text) + 3) / 4 }

type prefixKey [sha256.Size]byte

// A block stands for the prefix that ends with it.
type block struct {
	key                 prefixKey
	tokens              int
	marked, endsMessage bool
	writePrice          float64
}

// A prompt is a request in the order in which a model reads it: tools, system prompt, messages.
type prompt struct {
	claude, explicit bool
	blocks           []block
	// developerEnd is the last block of the opening messages from the developer, or -1.
	developerEnd int
	seed         string
}

func parse(request llmtest.Request) *prompt {
	body := gjson.ParseBytes(request.Body).Map()
	p := &prompt{
		claude: strings.Contains(request.Model, "claude"), explicit: body["prompt_cache_options"].Get("mode").Str == "explicit", developerEnd: -1,
		seed: request.Model + body["prompt_cache_key"].Str + body["output_config"].Raw + body["reasoning"].Get("effort").Str + body["reasoning_effort"].Str,
	}
	for _, tool := range body["tools"].Array() {
		if tool.Get("defer_loading").Bool() {
			continue
		}
		described := tool
		if tool.Get("function").Exists() {
			described = tool.Get("function")
		}
		text := described.Get("name").Str + described.Get("description").Str + described.Get("input_schema|@ugly").Raw + described.Get("parameters|@ugly").Raw
		p.add("tool", text, Tokens(text), tool)
	}
	p.addContent("system", body["system"])
	p.addContent("system", body["instructions"])
	for _, item := range append(body["messages"].Array(), body["input"].Array()...) {
		p.addItem(item)
	}
	if mark := body["cache_control"]; mark.Exists() {
		p.mark(mark)
	}
	return p
}

func (p *prompt) addItem(item gjson.Result) {
	switch role := item.Get("role").Str; {
	case item.Get("type").Str == "function_call":
		p.addCall(item.Get("name").Str, item.Get("arguments").Str, item)
	case item.Get("type").Str == "function_call_output":
		p.addContent("result", item.Get("output"))
		p.blocks[len(p.blocks)-1].endsMessage = true
	case role == "system" || role == "developer":
		p.addContent("system", item.Get("content"))
		p.developerEnd = len(p.blocks) - 1
	default:
		p.addContent(role, item.Get("content"))
		for _, call := range item.Get("tool_calls").Array() {
			p.addCall(call.Get("function.name").Str, call.Get("function.arguments").Str, call)
		}
		if role == "user" || role == "tool" {
			p.blocks[len(p.blocks)-1].endsMessage = true
		}
	}
}

func (p *prompt) addCall(name, input string, source gjson.Result) {
	text := name + gjson.Get(input, "@ugly").Raw
	p.add("call", text, Tokens(text), source)
}

// addContent takes a string as one block of text.
func (p *prompt) addContent(role string, content gjson.Result) {
	if content.Type == gjson.String {
		p.add(role, content.Str, Tokens(content.Str), gjson.Result{})
		return
	}
	for _, part := range content.Array() {
		switch part.Get("type").Str {
		case "tool_use":
			p.addCall(part.Get("name").Str, part.Get("input").Raw, part)
		case "tool_result":
			p.addContent("result", part.Get("content"))
			p.mark(part.Get("cache_control"))
		case "text", "input_text", "output_text":
			// Claude Code's first block is a header for Anthropic's server, and differs from call to call.
			if text := part.Get("text").Str; !strings.HasPrefix(text, "x-anthropic-billing-header:") {
				p.add(role, text, Tokens(text), part)
			}
		default:
			data := part.Get("source.data").Str + part.Get("file_data").Str + part.Get("file.file_data").Str + part.Get("image_url").Str + part.Get("image_url.url").Str
			p.add(role, data, PageTokens*pages(data), part)
		}
	}
}

// PDF returns a file of so many pages, in the form whose pages are counted. It has no cross-reference table.
func PDF(pages int) string {
	var kids, objects strings.Builder
	for page := range pages {
		fmt.Fprintf(&kids, "%d 0 R ", page+3)
		fmt.Fprintf(&objects, "%d 0 obj <</Type/Page/Parent 2 0 R>> endobj\n", page+3)
	}
	return fmt.Sprintf("%%PDF-1.4\n1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj\n2 0 obj <</Type/Pages/Kids[%s]/Count %d>> endobj\n%s"+
		"trailer <</Root 1 0 R>>\n%%%%EOF\n", &kids, pages, &objects)
}

// pages counts those of a file in base64, or in a data URL.
func pages(data string) int {
	file, _ := base64.StdEncoding.DecodeString(data[strings.LastIndex(data, ",")+1:]) // What cannot be decoded has no pages.
	return max(min(len(file), 1), bytes.Count(file, []byte("/Type/Page/")))
}

func (p *prompt) add(role, text string, tokens int, source gjson.Result) {
	var before block
	if len(p.blocks) > 0 {
		before = p.blocks[len(p.blocks)-1]
	}
	key := sha256.Sum256([]byte(p.seed + string(before.key[:]) + role + "\x00" + text))
	p.blocks = append(p.blocks, block{key: key, tokens: before.tokens + tokens, writePrice: Write})
	if p.claude {
		p.mark(source.Get("cache_control"))
	} else {
		p.mark(source.Get("prompt_cache_breakpoint"))
	}
}

// mark gives the last block a mark, if there is one.
func (p *prompt) mark(mark gjson.Result) {
	if !mark.Exists() {
		return
	}
	last := &p.blocks[len(p.blocks)-1]
	last.marked = true
	if mark.Get("ttl").Str == "1h" {
		last.writePrice = hourWrite
	}
}
