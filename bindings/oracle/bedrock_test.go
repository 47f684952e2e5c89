package oracle

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"reflect"
	"regexp"
	"strings"
	"testing"

	anthropicsdk "github.com/anthropics/anthropic-sdk-go/v2"
	anthropicbedrock "github.com/anthropics/anthropic-sdk-go/v2/bedrock"
	anthropicoption "github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime/document"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime/types"
	"github.com/aws/smithy-go/eventstream"
	openaisdk "github.com/openai/openai-go/v3"
	openaibedrock "github.com/openai/openai-go/v3/bedrock"
	openaioption "github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"

	"github.com/baton/baton/bindings/internal/backend/anthropic"
	"github.com/baton/baton/bindings/internal/backend/converse"
	"github.com/baton/baton/bindings/internal/backend/openai"
	"github.com/baton/baton/bindings/internal/backend/wire"
	"github.com/baton/baton/bindings/internal/cloud"
	"github.com/baton/baton/bindings/internal/models"
	"github.com/baton/baton/bindings/llm"
	"github.com/baton/baton/bindings/llm/llmtest"
)

const region = "eu-west-1"

// A tap takes the place of the network. It keeps the last request, and answers with a binary stream.
type tap struct {
	stream  []byte
	request *http.Request
	body    []byte
}

func (p *tap) RoundTrip(request *http.Request) (*http.Response, error) {
	p.request = request
	p.body, _ = io.ReadAll(request.Body)
	header := http.Header{"Content-Type": {"application/vnd.amazon.eventstream"}}
	return &http.Response{StatusCode: http.StatusOK, Header: header, Body: io.NopCloser(bytes.NewReader(p.stream)), Request: request}, nil
}

func (p *tap) client() *http.Client { return &http.Client{Transport: p} }

// where returns the address of the last request, and the region and service that it was signed for.
func (p *tap) where() string {
	address := p.request.URL
	path, _ := url.PathUnescape(strings.ReplaceAll(address.EscapedPath(), "%2F", "%252F"))
	return address.Host + path + " " + regexp.MustCompile(`[\w-]+/[\w-]+/aws4_request`).FindString(p.request.Header.Get("Authorization"))
}

func (p *tap) sent(t *testing.T) (body map[string]any) {
	must(t, json.Unmarshal(p.body, &body))
	return body
}

func (p *tap) account(t *testing.T) aws.Config {
	t.Helper()
	for _, name := range []string{"AWS_BEARER_TOKEN_BEDROCK", "ANTHROPIC_BEDROCK_BASE_URL", "ANTHROPIC_BEDROCK_MANTLE_BASE_URL", "AWS_BEDROCK_BASE_URL", "AWS_PROFILE"} {
		t.Setenv(name, "")
	}
	for _, name := range []string{"AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"} {
		t.Setenv(name, t.TempDir()+"/none")
	}
	return aws.Config{Region: region, Credentials: credentials.NewStaticCredentialsProvider("ID", "dummy", ""), HTTPClient: p.client()}
}

// batonSends sends a request by the first route that baton has for an id.
func (p *tap) batonSends(t *testing.T, id string, request llm.Request) (llm.Response, error) {
	t.Helper()
	p.account(t)
	model := models.Model{Provider: models.Provider{Name: "bedrock"}, ID: id}
	routes, err := cloud.Find(t.Context(), model, []string{"AWS_REGION=" + region, "AWS_ACCESS_KEY_ID=ID", "AWS_SECRET_ACCESS_KEY=dummy"}, p.client())
	must(t, err)
	base, err := url.Parse(routes[0].BaseURL)
	must(t, err)
	endpoint := wire.Endpoint{Base: base, Sign: routes[0].Sign, Client: p.client()}
	api := map[string]llm.Model{
		models.Anthropic: anthropic.New(endpoint, id, routes[0].Version), models.Converse: converse.New(endpoint, id, true),
		models.Responses: openai.NewResponses(endpoint, id), models.Chat: openai.NewChat(endpoint, id),
	}[routes[0].API]
	body, err := api.Encode(request)
	must(t, err)
	return api.Send(t.Context(), body, func() {})
}

func (p *tap) add(messageType, kind, payload string) {
	var headers eventstream.Headers
	headers.Set(":message-type", eventstream.StringValue(messageType))
	headers.Set(":"+messageType+"-type", eventstream.StringValue(kind))
	headers.Set(":content-type", eventstream.StringValue("application/json"))
	stream := bytes.NewBuffer(p.stream)
	_ = eventstream.NewEncoder().Encode(stream, eventstream.Message{Headers: headers, Payload: []byte(payload)})
	p.stream = stream.Bytes()
}

func (p *tap) claude(t *testing.T, id string) anthropicsdk.MessageService {
	if strings.HasPrefix(id, "anthropic.") {
		settings := anthropicbedrock.MantleClientConfig{AWSRegion: p.account(t).Region, AWSAccessKey: "ID", AWSSecretAccessKey: "dummy"}
		client, err := anthropicbedrock.NewMantleClient(t.Context(), settings, anthropicoption.WithHTTPClient(p.client()))
		must(t, err)
		return client.Messages
	}
	// The SDK's newer version is refused by Bedrock's older models.
	version := anthropicoption.WithHeader("anthropic-version", anthropic.Bedrock)
	return anthropicsdk.NewClient(anthropicoption.WithHTTPClient(p.client()), version, anthropicbedrock.WithConfig(p.account(t))).Messages
}

func TestClaudeOnBedrockIsAskedAsItsSDKAsks(t *testing.T) {
	for _, id := range []string{
		"anthropic.claude-sonnet-5-6", "global.anthropic.claude-opus-5-6", "eu.anthropic.claude-haiku-4-5-20251001-v1:0",
		"arn:aws:bedrock:eu-west-1:1:inference-profile/eu.anthropic.claude-opus-5-6",
	} {
		for name, request := range conversations(t, llmtest.Anthropic) {
			var baton, sdk tap
			_, _ = baton.batonSends(t, id, request)
			var params anthropicsdk.MessageNewParams
			must(t, json.Unmarshal(baton.body, &params))
			params.Model = id
			service := sdk.claude(t, id)
			must(t, service.NewStreaming(t.Context(), params).Close())
			sent := baton.sent(t)
			normalise(sent)
			if baton.where() != sdk.where() || !reflect.DeepEqual(sent, sdk.sent(t)) {
				t.Errorf("%s, %s:\nbaton   %s %.600s\nthe SDK %s %.600s", id, name, baton.where(), asJSON(sent), sdk.where(), asJSON(sdk.sent(t)))
			}
		}
	}
}

func TestOpenAIsRoutesOnBedrockAreItsSDKs(t *testing.T) {
	for id, settings := range map[string]openaibedrock.Config{
		"openai.gpt-6.1-sol":        {},
		"global.openai.gpt-6.1-sol": {Endpoint: openaibedrock.EndpointRuntime},
		"global.moonshotai.kimi-k3": {Endpoint: openaibedrock.EndpointRuntime},
		// The SDK leaves this path to its user.
		"moonshotai.kimi-k2.5": {BaseURL: "https://bedrock-mantle." + region + ".api.aws/v1"},
	} {
		var baton, sdk tap
		_, _ = baton.batonSends(t, id, llm.Request{Prompt: "Go"})
		settings.AWSRegion = region
		settings.AWSCredentialsProvider = sdk.account(t).Credentials
		client, err := openaibedrock.NewClient(t.Context(), settings, openaioption.WithHTTPClient(sdk.client()))
		must(t, err)
		if strings.Contains(id, "gpt") {
			must(t, client.Responses.NewStreaming(t.Context(), responses.ResponseNewParams{Model: id}).Close())
		} else {
			must(t, client.Chat.Completions.NewStreaming(t.Context(), openaisdk.ChatCompletionNewParams{Model: id}).Close())
		}
		if baton.where() != sdk.where() {
			t.Errorf("%s:\nbaton   %s\nthe SDK %s", id, baton.where(), sdk.where())
		}
	}
}

const nova = "eu.amazon.nova-2-lite-v1:0"

func TestConverseIsAskedAsAWSsSDKAsks(t *testing.T) {
	var baton, sdk tap
	call := llm.ToolCall{ID: "t1", Name: "read", Input: `{"path":"가"}`}
	_, _ = baton.batonSends(t, nova, llm.Request{
		System: "Be brief.", Prompt: "Go", MaxTokens: 100, Temperature: new(0.5), Effort: "low",
		Cache: llm.Cache{Dialect: llm.CacheControl, Marks: []llm.Mark{{Section: llm.InSystem}}},
		Media: []llm.Media{{Type: "image/png", Name: "a.png", Data: []byte("png")}},
		Tools: []llm.Tool{{Name: "read", Description: "Reads", Schema: json.RawMessage(`{"type":"object"}`)}},
		Turns: []llm.Turn{{
			Said: "Reading.", Calls: []llm.ToolCall{call}, Results: []llm.ToolResult{{ID: "t1", Text: "no such file", Error: true}},
			Media: []llm.Media{{Type: "application/pdf", Name: "b.pdf", Data: []byte("pdf"), CallID: "t1"}},
		}},
	})
	text := func(text string) types.ContentBlock { return &types.ContentBlockMemberText{Value: text} }
	value := func(text string) document.Interface {
		var decoded any
		must(t, json.Unmarshal([]byte(text), &decoded))
		return document.NewLazyDocument(decoded)
	}
	reply, err := bedrockruntime.NewFromConfig(sdk.account(t)).ConverseStream(t.Context(), &bedrockruntime.ConverseStreamInput{
		ModelId: new(nova), InferenceConfig: &types.InferenceConfiguration{MaxTokens: new(int32(100)), Temperature: new(float32(0.5))},
		AdditionalModelRequestFields: value(`{"reasoningConfig":{"type":"enabled","maxReasoningEffort":"low"}}`),
		System: []types.SystemContentBlock{
			&types.SystemContentBlockMemberText{Value: "Be brief."},
			&types.SystemContentBlockMemberCachePoint{Value: types.CachePointBlock{Type: types.CachePointTypeDefault}},
		},
		ToolConfig: &types.ToolConfiguration{Tools: []types.Tool{&types.ToolMemberToolSpec{Value: types.ToolSpecification{
			Name: new("read"), Description: new("Reads"), InputSchema: &types.ToolInputSchemaMemberJson{Value: value(`{"type":"object"}`)},
		}}}},
		Messages: []types.Message{
			{Role: types.ConversationRoleUser, Content: []types.ContentBlock{
				text(`Attachment "a.png":`),
				&types.ContentBlockMemberImage{Value: types.ImageBlock{Format: types.ImageFormatPng, Source: &types.ImageSourceMemberBytes{Value: []byte("png")}}},
				text("Go"),
			}},
			{Role: types.ConversationRoleAssistant, Content: []types.ContentBlock{
				text("Reading."), &types.ContentBlockMemberToolUse{Value: types.ToolUseBlock{ToolUseId: &call.ID, Name: &call.Name, Input: value(call.Input)}},
			}},
			{Role: types.ConversationRoleUser, Content: []types.ContentBlock{
				&types.ContentBlockMemberToolResult{Value: types.ToolResultBlock{
					ToolUseId: &call.ID, Content: []types.ToolResultContentBlock{&types.ToolResultContentBlockMemberText{Value: "Error: no such file"}},
				}},
				text(`From a tool result above, "b.pdf":`),
				&types.ContentBlockMemberDocument{Value: types.DocumentBlock{
					Name: new("Document 1"), Format: types.DocumentFormatPdf, Source: &types.DocumentSourceMemberBytes{Value: []byte("pdf")},
				}},
			}},
		},
	})
	must(t, err)
	must(t, reply.GetStream().Close())
	if baton.where() != sdk.where() || baton.request.URL.EscapedPath() != sdk.request.URL.EscapedPath() || !reflect.DeepEqual(baton.sent(t), sdk.sent(t)) {
		t.Errorf("baton   %s %s\nthe SDK %s %s", baton.where(), asJSON(baton.sent(t)), sdk.where(), asJSON(sdk.sent(t)))
	}
}

// spoil ends some streams with an exception, or changes one of their bytes.
func (p *tap) spoil(random *rand.Rand) {
	switch random.IntN(8) {
	case 0:
		p.add("exception", "modelStreamErrorException", `{"message":"It broke"}`)
	case 1:
		p.stream[len(p.stream)-6] ^= 1
	}
}

func TestInvokeStreamsAreParsedAsAnthropicsSDKParsesThem(t *testing.T) {
	const id = "global.anthropic.claude-opus-5-6"
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 1))
		var p tap
		for line := range strings.Lines(streamOf(llmtest.Anthropic, randomReply(random))) {
			if event, ok := strings.CutPrefix(strings.TrimSuffix(line, "\n"), "data: "); ok {
				p.add("event", "chunk", `{"bytes":"`+base64.StdEncoding.EncodeToString([]byte(event))+`","p":"abc"}`)
				if strings.Contains(event, `"message_start"`) {
					p.spoil(random)
				}
			}
		}
		service := p.claude(t, id)
		want := accumulate(service.NewStreaming(t.Context(), anthropicsdk.MessageNewParams{Model: id}))
		response, err := p.batonSends(t, id, llm.Request{Prompt: "Go"})
		wantParsed(t, fmt.Sprint("seed ", seed), response, err, want)
	}
}

func (p *tap) addConverse(reply llmtest.Reply, random *rand.Rand) {
	delta := func(index int, form, text string) {
		for _, piece := range strings.SplitAfter(text, " ") {
			p.add("event", "contentBlockDelta", fmt.Sprintf(`{"contentBlockIndex":%d,"delta":`+form+`}`, index, asJSON(piece)))
		}
	}
	p.add("event", "messageStart", `{"role":"assistant"}`)
	delta(0, `{"reasoningContent":{"text":%s}}`, reply.Thinking)
	delta(1, `{"text":%s}`, reply.Text)
	p.spoil(random)
	stop := "end_turn"
	for i, call := range reply.ToolCalls {
		p.add("event", "contentBlockStart", fmt.Sprintf(`{"contentBlockIndex":%d,"start":{"toolUse":{"toolUseId":"t%[1]d","name":%q}}}`, i+2, call.Name))
		delta(i+2, `{"toolUse":{"input":%s}}`, call.Input)
		stop = "tool_use"
	}
	p.add("event", "messageStop", `{"stopReason":"`+cmp.Or(map[bool]string{true: "max_tokens"}[reply.Truncated], stop)+`"}`)
	p.add("event", "metadata", fmt.Sprintf(`{"usage":{"inputTokens":%d,"outputTokens":7,"cacheReadInputTokens":%d,"cacheWriteInputTokens":%d}}`,
		reply.InputTokens, reply.CacheReadTokens, reply.CacheWriteTokens))
}

func converseParses(stream *bedrockruntime.ConverseStreamEventStream) (p parsed) {
	for event := range stream.Events() {
		switch event := event.(type) {
		case *types.ConverseStreamOutputMemberContentBlockStart:
			call := event.Value.Start.(*types.ContentBlockStartMemberToolUse).Value
			p.Calls = append(p.Calls, llm.ToolCall{ID: *call.ToolUseId, Name: *call.Name})
		case *types.ConverseStreamOutputMemberContentBlockDelta:
			switch delta := event.Value.Delta.(type) {
			case *types.ContentBlockDeltaMemberText:
				p.Text += delta.Value
			case *types.ContentBlockDeltaMemberToolUse:
				p.Calls[len(p.Calls)-1].Input += *delta.Value.Input
			}
		case *types.ConverseStreamOutputMemberMessageStop:
			p.Truncated = event.Value.StopReason == types.StopReasonMaxTokens
		case *types.ConverseStreamOutputMemberMetadata:
			usage := event.Value.Usage
			p.Output = int64(*usage.OutputTokens)
			p.CacheRead = int64(*usage.CacheReadInputTokens)
			p.CacheWrite = int64(*usage.CacheWriteInputTokens)
			p.Input = int64(*usage.InputTokens) + p.CacheRead + p.CacheWrite
		}
	}
	if stream.Err() != nil {
		return parsed{Failed: true}
	}
	return p
}

func TestConverseStreamsAreParsedAsAWSsSDKParsesThem(t *testing.T) {
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 2))
		var p tap
		p.addConverse(randomReply(random), random)
		reply, err := bedrockruntime.NewFromConfig(p.account(t)).ConverseStream(t.Context(), &bedrockruntime.ConverseStreamInput{ModelId: new(nova)})
		must(t, err)
		want := converseParses(reply.GetStream())
		response, err := p.batonSends(t, nova, llm.Request{Prompt: "Go"})
		wantParsed(t, fmt.Sprint("seed ", seed), response, err, want)
	}
}
