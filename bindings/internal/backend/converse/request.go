// Package converse is the back end for Bedrock's Converse API, the only one that Nova, Llama and some others have there.
package converse

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/baton/baton/bindings/internal/backend/wire"
	"github.com/baton/baton/bindings/llm"
)

type model struct {
	endpoint      wire.Endpoint
	id, operation string
}

// New returns the model of the given id at an endpoint of bedrock-runtime. Some models call tools only if they do not stream.
func New(endpoint wire.Endpoint, id string, streams bool) llm.Model {
	if streams {
		return model{endpoint, id, "converse-stream"}
	}
	return model{endpoint, id, "converse"}
}

func (m model) Send(ctx context.Context, body []byte, alive func()) (llm.Response, error) {
	return m.endpoint.Post(ctx, wire.ModelPath(m.id, m.operation), nil, body, &reader{}, alive)
}

type object = map[string]any

type body struct {
	Tools     object    `json:"toolConfig,omitempty"`
	System    []any     `json:"system,omitempty"`
	Messages  []message `json:"messages"`
	Inference inference `json:"inferenceConfig"`
	Further   object    `json:"additionalModelRequestFields,omitempty"`
}

type inference struct {
	MaxTokens   int64    `json:"maxTokens"`
	Temperature *float64 `json:"temperature,omitempty"`
}

type message struct {
	Role    string `json:"role"`
	Content []any  `json:"content"`
}

func (m model) Encode(request llm.Request) ([]byte, error) {
	out := body{Inference: inference{request.MaxTokens, request.Temperature}, Further: m.effort(request.Effort)}
	var tools []object
	for _, tool := range request.Tools {
		spec := object{"name": tool.Name, "description": cmp.Or(tool.Description, tool.Name), "inputSchema": object{"json": tool.Schema}}
		tools = append(tools, object{"toolSpec": spec})
	}
	if len(tools) > 0 {
		out.Tools = object{"tools": tools}
	}
	for i, text := range request.SystemBlocks() {
		out.System = slices.Concat(out.System, textBlocks(text), cachePoint(request.Cache.Marked(llm.InSystem, i)))
	}

	t := transcript{hasTools: len(tools) > 0, alternates: request.Without[llm.UserAfterTool]}
	for i, block := range request.Opening() {
		if block.Media != nil {
			t.addMedia([]llm.Media{*block.Media})
		}
		t.add("user", textBlocks(block.Text)...)
		t.add("user", cachePoint(request.Cache.Marked(llm.InOpening, i))...)
	}
	for i, turn := range request.Turns {
		t.addReply(turn)
		t.addAnswer(turn)
		t.add("user", cachePoint(request.Cache.Marked(llm.InTurns, i))...)
	}
	out.Messages = t.messages
	return wire.Body(out)
}

// effort returns the model's own fields for a level of effort, since Converse has none.
func (m model) effort(level string) object {
	switch isNova := strings.Contains(m.id, "nova"); {
	case level == "", isNova && level == "none":
		return nil
	case isNova:
		return object{"reasoningConfig": object{"type": "enabled", "maxReasoningEffort": level}}
	}
	return object{"reasoning_effort": level}
}

// textBlocks returns no block for a blank text, which the API refuses.
func textBlocks(text string) []any {
	if strings.TrimSpace(text) == "" {
		return nil
	}
	return []any{object{"text": text}}
}

// cachePoint returns the block that ends a cached prefix, if one is wanted.
func cachePoint(wanted bool) []any {
	if !wanted {
		return nil
	}
	return []any{object{"cachePoint": object{"type": "default"}}}
}

// A transcript is the messages of a request.
type transcript struct {
	messages []message
	// Without hasTools, earlier calls go as text: the API refuses them in a request that offers no tool.
	hasTools bool
	// alternates says that the model refuses any other block beside the results of tools.
	alternates bool
	documents  int
}

// add joins blocks to the last message if that has the same role, since roles must alternate.
func (t *transcript) add(role string, blocks ...any) {
	switch last := len(t.messages) - 1; {
	case len(blocks) == 0:
	case last >= 0 && t.messages[last].Role == role:
		t.messages[last].Content = append(t.messages[last].Content, blocks...)
	default:
		t.messages = append(t.messages, message{role, blocks})
	}
}

func (t *transcript) addMedia(shown []llm.Media) {
	for _, media := range shown {
		t.add("user", textBlocks(wire.Label(media))...)
		source := object{"bytes": media.Data}
		if wire.IsImage(media) {
			t.add("user", object{"image": object{"format": strings.TrimPrefix(media.Type, "image/"), "source": source}})
			continue
		}
		// A document's name must be unique, and cannot hold a full stop.
		t.documents++
		t.add("user", object{"document": object{"format": "pdf", "name": fmt.Sprint("Document ", t.documents), "source": source}})
	}
}

func (t *transcript) addReply(turn llm.Turn) {
	if turn.Reply != nil && (t.hasTools || len(turn.Calls) == 0) {
		for _, block := range turn.Reply {
			t.add("assistant", block)
		}
		return
	}
	t.add("assistant", textBlocks(turn.Said)...)
	for _, call := range turn.Calls {
		if t.hasTools {
			t.add("assistant", callBlock(call))
		} else {
			t.add("assistant", textBlocks(fmt.Sprintf("I called %s with %s", call.Name, call.Input))...)
		}
	}
}

func callBlock(call llm.ToolCall) object {
	return object{"toolUse": object{"toolUseId": call.ID, "name": wire.Name(call.Name), "input": json.RawMessage(wire.Arguments(call.Input))}}
}

// addAnswer adds the results of a turn's calls, and the user's next message.
func (t *transcript) addAnswer(turn llm.Turn) {
	var shown []llm.Media
	for _, result := range turn.Results {
		// Only some models take a status, or media inside a result.
		content := textBlocks(cmp.Or(strings.TrimSpace(wire.ResultText(result)), "(no output)"))
		shown = append(shown, wire.MediaOf(turn, result.ID)...)
		if t.hasTools {
			content = []any{object{"toolResult": object{"toolUseId": result.ID, "content": content}}}
		}
		t.add("user", content...)
	}
	shown = slices.Concat(shown, wire.MediaOf(turn, ""))
	if t.alternates && len(turn.Results) > 0 && (len(shown) > 0 || turn.Text != "") {
		t.add("assistant", textBlocks("I have the results.")...)
	}
	t.addMedia(shown)
	t.add("user", textBlocks(turn.Text)...)
}
