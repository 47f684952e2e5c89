package oracle

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	anthropicsdk "github.com/anthropics/anthropic-sdk-go/v2"
	openaisdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/responses"
	"github.com/tidwall/gjson"

	"github.com/baton/baton/bindings/llm"
	"github.com/baton/baton/bindings/llm/llmtest"
)

var paramTypes = map[string]func() any{
	llmtest.Anthropic: func() any { return new(anthropicsdk.MessageNewParams) },
	llmtest.Responses: func() any { return new(responses.ResponseNewParams) },
	llmtest.Chat:      func() any { return new(openaisdk.ChatCompletionNewParams) },
}

// throughSDK returns a body as it was sent, and as it comes out of the SDK's type for it. A field that the type
// lacks, or has in another form, is lost on the way.
func throughSDK(t *testing.T, api string, body []byte) (sent, kept map[string]any) {
	t.Helper()
	params := paramTypes[api]()
	must(t, json.Unmarshal(body, params))
	again, err := json.Marshal(params)
	must(t, err)
	must(t, json.Unmarshal(body, &sent))
	must(t, json.Unmarshal(again, &kept))
	if api == llmtest.Responses {
		kept["input"] = inputThroughSDK(t, body)
	}
	// The SDKs add this when they send.
	delete(sent, "stream")
	normalise(sent)
	return sent, kept
}

// inputThroughSDK decodes each item into its own type, since the SDK cannot pick among its kinds of message.
func inputThroughSDK(t *testing.T, body []byte) (kept []any) {
	for _, item := range gjson.GetBytes(body, "input").Array() {
		params := map[string]any{
			"": new(responses.EasyInputMessageParam), "message": new(responses.ResponseOutputMessageParam),
		}[item.Get("type").Str]
		if params == nil {
			params = new(responses.ResponseInputItemUnionParam)
		}
		must(t, json.Unmarshal([]byte(item.Raw), params))
		kept = append(kept, gjson.Parse(asJSON(params)).Value())
	}
	return kept
}

// normalise follows the SDKs, which leave out a null, and write a tool's text as a list of one block.
func normalise(value any) {
	switch value := value.(type) {
	case map[string]any:
		if text, ok := value["content"].(string); ok && value["type"] == "tool_result" {
			value["content"] = []any{map[string]any{"type": "text", "text": text}}
		}
		for key, member := range value {
			if normalise(member); member == nil {
				delete(value, key)
			}
		}
	case []any:
		for _, item := range value {
			normalise(item)
		}
	}
}

func conversations(t *testing.T, api string) map[string]llm.Request {
	long := strings.Repeat("shared ", 400)
	tools := []llm.Tool{{Name: "read", Description: "Reads a file", Schema: json.RawMessage(`{"type":"object","properties":{"path":{"type":"string"}},"required":["path"]}`)}}
	reply := llmtest.Reply{Text: "Reading.", ToolCalls: []llmtest.ToolCall{{Name: "read", Input: `{"path":"가.txt"}`}, {Name: "read", Input: `{"path":`}}}
	// reasoning_content is not OpenAI's, and goes back only to the servers that send it.
	if api != llmtest.Chat {
		reply.Thinking = "Look first."
	}
	response, err := batonParses(t, api, streamOf(api, reply))
	must(t, err)
	results := []llm.ToolResult{{ID: response.ToolCalls[0].ID, Text: "alpha"}, {ID: response.ToolCalls[1].ID, Text: "bad input", Error: true}}

	image, pdf := llm.Media{Type: "image/png", Name: "a.png", Data: []byte("png")}, llm.Media{Type: "application/pdf", Name: "가.pdf", Data: []byte("pdf")}
	fromTool := []llm.Media{image, pdf}
	fromTool[0].CallID, fromTool[1].CallID = results[0].ID, results[0].ID

	all := map[string]llm.Request{
		"attachments":       {Context: long, Prompt: "Go", Media: []llm.Media{image, pdf}, Turns: []llm.Turn{{Said: "Two.", Text: "And this?", Media: []llm.Media{image}}}},
		"media from a tool": {Prompt: "Go", Tools: tools, Turns: []llm.Turn{{Reply: response.Replay, Results: results, Media: fromTool}}},
		"a prompt":          {Prompt: "안녕 <b>"},
		"shared parts":      {System: long, Context: long, Prompt: "Go"},
		"an effort":         {System: "Be brief.", Prompt: "Go", Effort: "high", Tools: tools},
		"its own turns":     {Prompt: "Go", Tools: tools, Turns: []llm.Turn{{Reply: response.Replay, Results: results}, {Text: "Answer in JSON"}}},
		"another model's turns": {Prompt: "Go", Tools: tools, Turns: []llm.Turn{
			{Calls: response.ToolCalls, Results: results}, {Said: "Three.", Text: "Answer in JSON"},
		}},
	}
	// Anthropic's current version has no temperature, so baton sends one under the first.
	if api != llmtest.Anthropic {
		all["a temperature"] = llm.Request{Prompt: "Go", Temperature: new(0.0)}
	}
	if api == llmtest.Chat {
		all["a grammar"] = llm.Request{Prompt: "Go", Format: tools[0].Schema}
	} else {
		all["a search"] = llm.Request{Prompt: "Go", Search: true}
	}
	dialect := llm.Breakpoints
	if api == llmtest.Anthropic {
		dialect = llm.CacheControl
	}
	// No provider takes so many marks, but each place for one is tried.
	marks := []llm.Mark{{Section: llm.InTools}, {Section: llm.InSystem}, {Section: llm.InOpening}, {Section: llm.InOpening, Index: 2}, {Section: llm.InTurns}}
	for name, request := range maps.Clone(all) {
		request.MaxTokens = 100
		all[name] = request
		request.Cache = llm.Cache{Dialect: dialect, Marks: marks}
		if len(request.Turns) > 0 {
			request.Turns = append(slices.Clone(request.Turns), llm.Turn{Said: "More?", Text: "Yes"})
		}
		all[name+", marked"] = request
	}
	return all
}

func TestRequestsDecodeIntoTheSDKsTypes(t *testing.T) {
	for _, api := range apis {
		for name, request := range conversations(t, api) {
			body, err := batonModel(api, "").Encode(request)
			must(t, err)
			if sent, kept := throughSDK(t, api, body); !reflect.DeepEqual(sent, kept) {
				t.Errorf("%s, %s:\nsent %.1500s\nkept %.1500s", api, name, asJSON(sent), asJSON(kept))
			}
		}
	}
}

func TestAWrongRequestDoesNotSurviveTheSDKs(t *testing.T) {
	for _, api := range apis {
		body, err := batonModel(api, "").Encode(conversations(t, api)["its own turns"])
		must(t, err)
		for _, mistake := range [][2]string{{`"model"`, `"engine"`}, {`"name":"read"`, `"title":"read"`}, {`_id":"call`, `_di":"call`}} {
			if sent, kept := throughSDK(t, api, []byte(strings.ReplaceAll(string(body), mistake[0], mistake[1]))); reflect.DeepEqual(sent, kept) {
				t.Errorf("%s: %s went unnoticed", api, mistake[1])
			}
		}
	}
}
