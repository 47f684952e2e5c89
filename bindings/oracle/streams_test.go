package oracle

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	anthropicsdk "github.com/anthropics/anthropic-sdk-go/v2"
	anthropicstream "github.com/anthropics/anthropic-sdk-go/v2/packages/ssestream"
	openaisdk "github.com/openai/openai-go/v3"
	openaistream "github.com/openai/openai-go/v3/packages/ssestream"
	"github.com/openai/openai-go/v3/responses"

	"github.com/baton/baton/bindings/llm"
	"github.com/baton/baton/bindings/llm/llmtest"
)

// parsed is what both sides must agree on.
type parsed struct {
	Text                                 string
	Calls                                []llm.ToolCall
	Truncated, Failed                    bool
	Input, Output, CacheRead, CacheWrite int64
}

func anthropicParses(stream string) parsed {
	return accumulate(anthropicstream.NewStream[anthropicsdk.MessageStreamEventUnion](anthropicstream.NewDecoder(httpResponse(stream)), nil)) //nolint:bodyclose // It is a string.
}

func accumulate(events *anthropicstream.Stream[anthropicsdk.MessageStreamEventUnion]) (p parsed) {
	var message anthropicsdk.Message
	for events.Next() {
		p.Failed = message.Accumulate(events.Current()) != nil || p.Failed
	}
	if events.Err() != nil || p.Failed {
		return parsed{Failed: true}
	}
	for _, block := range message.Content {
		if p.Text += block.Text; block.Type == "tool_use" {
			p.Calls = append(p.Calls, llm.ToolCall{ID: block.ID, Name: block.Name, Input: string(block.Input)})
		}
	}
	usage := message.Usage
	p.Truncated, p.Output, p.CacheRead, p.CacheWrite = message.StopReason == "max_tokens", usage.OutputTokens, usage.CacheReadInputTokens, usage.CacheCreationInputTokens
	p.Input = usage.InputTokens + p.CacheRead + p.CacheWrite
	return p
}

func chatParses(stream string) (p parsed) {
	var completion openaisdk.ChatCompletionAccumulator
	chunks := openaistream.NewStream[openaisdk.ChatCompletionChunk](openaistream.NewDecoder(httpResponse(stream)), nil) //nolint:bodyclose // It is a string.
	for chunks.Next() {
		completion.AddChunk(chunks.Current())
		if usage := chunks.Current().Usage; usage.PromptTokens > 0 {
			p.Input, p.Output = usage.PromptTokens, usage.CompletionTokens
			p.CacheRead, p.CacheWrite = usage.PromptTokensDetails.CachedTokens, usage.PromptTokensDetails.CacheWriteTokens
		}
		for _, choice := range chunks.Current().Choices {
			p.Truncated = p.Truncated || choice.FinishReason == "length"
		}
	}
	if chunks.Err() != nil {
		return parsed{Failed: true}
	}
	p.Text = completion.Choices[0].Message.Content
	for _, call := range completion.Choices[0].Message.ToolCalls {
		p.Calls = append(p.Calls, llm.ToolCall{ID: call.ID, Name: call.Function.Name, Input: call.Function.Arguments})
	}
	return p
}

func responsesParses(stream string) (p parsed) {
	var last responses.Response
	events := openaistream.NewStream[responses.ResponseStreamEventUnion](openaistream.NewDecoder(httpResponse(stream)), nil) //nolint:bodyclose // It is a string.
	for events.Next() {
		last = events.Current().Response
	}
	if events.Err() != nil || last.Status == "failed" {
		return parsed{Failed: true}
	}
	for _, item := range last.Output {
		if call := item.AsFunctionCall(); item.Type == "function_call" {
			p.Calls = append(p.Calls, llm.ToolCall{ID: call.CallID, Name: call.Name, Input: call.Arguments})
		}
	}
	p.Text, p.Truncated, p.Input, p.Output = last.OutputText(), last.Status == "incomplete", last.Usage.InputTokens, last.Usage.OutputTokens
	p.CacheRead, p.CacheWrite = last.Usage.InputTokensDetails.CachedTokens, last.Usage.InputTokensDetails.CacheWriteTokens
	return p
}

var sdkParses = map[string]func(string) parsed{llmtest.Anthropic: anthropicParses, llmtest.Chat: chatParses, llmtest.Responses: responsesParses}

func compare(t *testing.T, name, api, stream string) {
	t.Helper()
	response, err := batonParses(t, api, stream)
	wantParsed(t, name+" on "+api, response, err, sdkParses[api](stream))
}

func wantParsed(t *testing.T, name string, response llm.Response, err error, want parsed) {
	t.Helper()
	usage := response.Usage
	got := parsed{response.Text, response.ToolCalls, response.Ending == llm.Truncated, false, usage.Input, usage.Output, usage.CacheRead, usage.CacheWrite}
	if err != nil {
		got = parsed{Failed: true}
	}
	if asJSON(got) != asJSON(want) {
		t.Errorf("%s:\nbaton   %s (%v)\nthe SDK %s", name, asJSON(got), err, asJSON(want))
	}
}

func randomReply(random *rand.Rand) llmtest.Reply {
	pieces := []string{"word", " ", "\n\n", "data: ", `"`, `\`, "한글", "😀", "\u2028", "<b>", "{", "}", "[DONE]", "\t"}
	text := func() (text string) {
		for range random.IntN(8) {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	reply := llmtest.Reply{
		Text: text(), Thinking: text(), Truncated: random.IntN(5) == 0,
		InputTokens: 100 + random.IntN(100), CacheReadTokens: random.IntN(50), CacheWriteTokens: random.IntN(50),
	}
	for range random.IntN(4) {
		reply.ToolCalls = append(reply.ToolCalls, llmtest.ToolCall{Name: "read", Input: `{"a":` + asJSON(text()) + `,"b":{"c":[{}]}}`})
	}
	if random.IntN(8) == 0 {
		reply.ErrorCode = "server_error"
	}
	return reply
}

func TestRandomStreamsAreParsedAsTheSDKsParseThem(t *testing.T) {
	for seed := range uint64(200) {
		reply := randomReply(rand.New(rand.NewPCG(seed, 0)))
		for _, api := range apis {
			compare(t, fmt.Sprint("seed ", seed), api, streamOf(api, reply))
		}
	}
}

// The files are named SERVER-WHAT.API.sse, and were recorded from the servers and the model of .ci/servers.
func TestRecordedStreamsAreParsedAsTheSDKsParseThem(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.sse")
	if must(t, err); len(paths) == 0 {
		t.Fatal("there are no recordings")
	}
	for _, path := range paths {
		stream, err := os.ReadFile(path)
		must(t, err)
		compare(t, path, strings.Split(path, ".")[1], string(stream))
	}
}
