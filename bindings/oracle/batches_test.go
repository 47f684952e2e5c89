package oracle

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	anthropicsdk "github.com/anthropics/anthropic-sdk-go/v2"
	anthropicoption "github.com/anthropics/anthropic-sdk-go/v2/option"
	openaisdk "github.com/openai/openai-go/v3"
	openaioption "github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"
	"github.com/tidwall/gjson"

	"github.com/baton/baton/bindings/internal/backend/anthropic"
	"github.com/baton/baton/bindings/internal/backend/openai"
	"github.com/baton/baton/bindings/internal/backend/wire"
	"github.com/baton/baton/bindings/llm"
	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/runtime/effect"
)

// A batchRig is a stand-in, which notes the method and path of each request.
type batchRig struct {
	url    string
	api    *llmtest.BatchAPI
	routes []string
	// posted is the last body that created a batch.
	posted []byte

	baton  wire.Batches
	batch  effect.Batch
	bodies [][]byte
}

func newBatchRig(t *testing.T, api string) *batchRig {
	replies := map[string]llmtest.Reply{
		"text":       {Text: "안녕", Thinking: "hm", InputTokens: 30, CacheReadTokens: 10, OutputTokens: 7},
		"tool":       {ToolCalls: []llmtest.ToolCall{{Name: "read", Input: `{"path":"a"}`}}, InputTokens: 20, OutputTokens: 5},
		"error":      {Status: 400, ErrorCode: "invalid_request_error", ErrorMessage: "no such thing"},
		"unfinished": {Unfinished: true},
	}
	server := llmtest.NewServer(func(r llmtest.Request) llmtest.Reply { return replies[r.Prompt] })
	t.Cleanup(server.Close)
	rig := &batchRig{url: server.URL, api: server.ServeBatches(), batch: effect.Batch{Name: "baton-0123456789-ABCDEFGH", SubmittedAt: time.Now().UnixMilli(), Requests: 4}}
	rig.api.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		route := r.Method + " " + strings.NewReplacer("batch_1", "batch_N", "batch_2", "batch_N").Replace(r.URL.Path)
		if rig.routes = append(rig.routes, route); strings.HasSuffix(route, "/batches") && r.Method == http.MethodPost {
			rig.posted, _ = io.ReadAll(r.Body)
			r.Body = io.NopCloser(bytes.NewReader(rig.posted))
		}
		next.ServeHTTP(w, r)
	})
	base, err := url.Parse(server.URL)
	must(t, err)
	endpoint := wire.Endpoint{Base: base.JoinPath("/v1"), Client: http.DefaultClient}
	rig.baton = map[string]wire.Batches{
		llmtest.Anthropic: anthropic.NewBatches(wire.Endpoint{Base: base, Client: http.DefaultClient}, anthropic.Current),
		llmtest.Responses: openai.NewResponsesBatches(endpoint), llmtest.Chat: openai.NewChatBatches(endpoint),
	}[api]
	for _, prompt := range []string{"text", "tool", "error", "unfinished"} {
		body, err := batonModel(api, "").Encode(llm.Request{System: "s", Prompt: prompt, MaxTokens: 100, Batch: true})
		must(t, err)
		rig.bodies = append(rig.bodies, body)
	}
	return rig
}

// takeRoutes returns the distinct routes since the last call.
func (rig *batchRig) takeRoutes() []string {
	routes := slices.Compact(slices.Sorted(slices.Values(rig.routes)))
	rig.routes = nil
	return routes
}

// batonReads submits, finds, cancels and collects a batch, and describes each result.
func (rig *batchRig) batonReads(t *testing.T, cancel bool) []string {
	ctx, results := t.Context(), make([]string, 4)
	rig.api.Hold(cancel)
	id, err := rig.baton.Submit(ctx, rig.batch, rig.bodies)
	must(t, err)
	if rig.batch.ID = id; cancel {
		must(t, rig.baton.Cancel(ctx, rig.batch))
	}
	_, ended, err := rig.baton.Check(ctx, rig.batch)
	must(t, err)
	if found, sure, err := rig.baton.Find(ctx, rig.batch, nil); !ended || found != id || !sure || err != nil {
		t.Fatalf("ended: %v; looking for %s found %q, %v, %v", ended, id, found, sure, err)
	}
	rest, err := rig.baton.Results(ctx, rig.batch, func(index int, reply []byte, err error) {
		if results[index] = fmt.Sprint(err); err == nil {
			response, err := rig.baton.Read(rig.bodies[index], reply)
			must(t, err)
			for _, call := range response.ToolCalls {
				response.Text += call.Name + call.Input
			}
			results[index] = fmt.Sprint(response.Text, response.Usage.Input, response.Usage.Output)
		}
	})
	must(t, err)
	if results[3] == "" {
		results[3] = rest.Error()
	}
	return results
}

func wantSame(t *testing.T, what string, baton, sdk any) {
	t.Helper()
	if !reflect.DeepEqual(baton, sdk) {
		t.Fatalf("%s differ\nbaton:   %v\nthe SDK: %v", what, baton, sdk)
	}
}

// wantKnown fails if an SDK's value was sent a field that its type lacks, or lacks one that its type requires.
func wantKnown(t *testing.T, value any) {
	t.Helper()
	raw, v := gjson.Parse(value.(interface{ RawJSON() string }).RawJSON()), reflect.ValueOf(value)
	if extra := v.FieldByName("JSON").FieldByName("ExtraFields"); extra.Len() > 0 {
		t.Errorf("%T does not have %v", value, extra.MapKeys())
	}
	for field := range v.Type().Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); field.Tag.Get("api") == "required" && !raw.Get(name).Exists() {
			t.Errorf("%T requires %s", value, name)
		}
	}
}

func TestMessageBatchesAgreeWithTheSDK(t *testing.T) {
	for _, cancel := range []bool{false, true} {
		ctx, rig := t.Context(), newBatchRig(t, llmtest.Anthropic)
		batonResults, batonRoutes, batonPosted := rig.batonReads(t, cancel), rig.takeRoutes(), rig.posted

		client := anthropicsdk.NewClient(anthropicoption.WithBaseURL(rig.url), anthropicoption.WithAPIKey("dummy"))
		sdk := client.Messages.Batches
		var params anthropicsdk.MessageBatchNewParams
		must(t, json.Unmarshal(batonPosted, &params))
		batch, err := sdk.New(ctx, params)
		must(t, err)
		wantSame(t, "the submissions", gjson.ParseBytes(batonPosted).Value(), gjson.ParseBytes(rig.posted).Value())
		if cancel {
			batch, err = sdk.Cancel(ctx, batch.ID, anthropicsdk.MessageBatchCancelParams{})
			must(t, err)
			wantSame(t, "the statuses", batch.ProcessingStatus, anthropicsdk.MessageBatchProcessingStatusCanceling)
		}
		batch, err = sdk.Get(ctx, batch.ID, anthropicsdk.MessageBatchGetParams{})
		must(t, err)
		wantKnown(t, *batch)
		wantKnown(t, batch.RequestCounts)
		wantSame(t, "the statuses", batch.ProcessingStatus, anthropicsdk.MessageBatchProcessingStatusEnded)
		var listed []string
		pages := sdk.ListAutoPaging(ctx, anthropicsdk.MessageBatchListParams{Limit: anthropicsdk.Int(1)})
		for pages.Next() {
			listed = append(listed, pages.Current().ID)
		}
		wantSame(t, "the lists", []string{"msgbatch_2", "msgbatch_1"}, listed)

		results, lines := make([]string, 4), sdk.ResultsStreaming(ctx, batch.ID, anthropicsdk.MessageBatchResultsParams{})
		for lines.Next() {
			wantKnown(t, lines.Current())
			index, err := wire.IndexOf(rig.batch, lines.Current().CustomID)
			must(t, err)
			switch result := lines.Current().Result.AsAny().(type) {
			case anthropicsdk.MessageBatchSucceededResult:
				text, usage := "", result.Message.Usage
				for _, block := range result.Message.Content {
					text += block.Text + block.Name + string(block.Input)
				}
				results[index] = fmt.Sprint(text, usage.InputTokens+usage.CacheReadInputTokens, usage.OutputTokens)
			case anthropicsdk.MessageBatchErroredResult:
				results[index] = "HTTP 400: " + result.Error.Error.Message
			case anthropicsdk.MessageBatchExpiredResult:
				results[index] = wire.ErrExpired.Error()
			case anthropicsdk.MessageBatchCanceledResult:
				results[index] = wire.ErrCancelled.Error()
			}
		}
		must(t, lines.Err())
		wantSame(t, "the results", batonResults, results)
		wantSame(t, "the routes", batonRoutes, rig.takeRoutes())
	}
}

func TestOpenAIBatchesAgreeWithTheSDK(t *testing.T) {
	endpoints := map[string]openaisdk.BatchNewParamsEndpoint{
		llmtest.Responses: openaisdk.BatchNewParamsEndpointV1Responses, llmtest.Chat: openaisdk.BatchNewParamsEndpointV1ChatCompletions,
	}
	for api, endpoint := range endpoints {
		for _, cancel := range []bool{false, true} {
			ctx, rig := t.Context(), newBatchRig(t, api)
			batonResults, batonRoutes, batonPosted := rig.batonReads(t, cancel), rig.takeRoutes(), rig.posted

			// The SDK has no type for a line of either file, so those follow the guide.
			var input bytes.Buffer
			for i, body := range rig.bodies {
				input.WriteString(asJSON(map[string]any{"custom_id": wire.CustomID(rig.batch, i), "method": "POST", "url": endpoint, "body": json.RawMessage(body)}) + "\n")
			}
			sdk := openaisdk.NewClient(openaioption.WithBaseURL(rig.url+"/v1"), openaioption.WithAPIKey("dummy"))
			file, err := sdk.Files.New(ctx, openaisdk.FileNewParams{File: openaisdk.File(&input, "in.jsonl", "application/jsonl"), Purpose: openaisdk.FilePurposeBatch})
			must(t, err)
			wantKnown(t, *file)
			batch, err := sdk.Batches.New(ctx, openaisdk.BatchNewParams{
				InputFileID: file.ID, Endpoint: endpoint, CompletionWindow: openaisdk.BatchNewParamsCompletionWindow24h, Metadata: map[string]string{"baton": rig.batch.Name},
			})
			must(t, err)
			wantSame(t, "the submissions", gjson.Parse(strings.Replace(string(batonPosted), "file-1", file.ID, 1)).Value(), gjson.ParseBytes(rig.posted).Value())
			status, unfinished := openaisdk.BatchStatusExpired, error(wire.ErrExpired)
			if cancel {
				batch, err = sdk.Batches.Cancel(ctx, batch.ID)
				must(t, err)
				wantSame(t, "the statuses", batch.Status, openaisdk.BatchStatusCancelling)
				status, unfinished = openaisdk.BatchStatusCancelled, wire.ErrCancelled
			}
			batch, err = sdk.Batches.Get(ctx, batch.ID)
			must(t, err)
			wantKnown(t, *batch)
			wantKnown(t, batch.RequestCounts)
			wantSame(t, "the statuses", batch.Status, status)
			var listed []string
			pages := sdk.Batches.ListAutoPaging(ctx, openaisdk.BatchListParams{Limit: openaisdk.Int(1)})
			for pages.Next() {
				listed = append(listed, pages.Current().ID)
			}
			wantSame(t, "the lists", []string{"batch_2", "batch_1"}, listed)

			results := []string{3: unfinished.Error()}
			for _, id := range []string{batch.OutputFileID, batch.ErrorFileID} {
				content, err := sdk.Files.Content(ctx, id)
				must(t, err)
				lines, err := io.ReadAll(content.Body)
				must(t, err)
				must(t, content.Body.Close())
				for line := range strings.Lines(string(lines)) {
					index, err := wire.IndexOf(rig.batch, gjson.Get(line, "custom_id").Str)
					if must(t, err); index < 3 {
						results[index] = describeOpenAIResult(t, api, gjson.Get(line, "response"))
					}
				}
			}
			wantSame(t, "the results", batonResults, results)
			wantSame(t, "the routes", batonRoutes, rig.takeRoutes())
		}
	}
}

func describeOpenAIResult(t *testing.T, api string, result gjson.Result) string {
	body := []byte(result.Get("body").Raw)
	if status := result.Get("status_code").Int(); status != http.StatusOK {
		var refusal struct{ Error openaisdk.ErrorObject }
		must(t, json.Unmarshal(body, &refusal))
		return fmt.Sprintf("HTTP %d: %s", status, refusal.Error.Message)
	}
	if api == llmtest.Responses {
		var response responses.Response
		must(t, json.Unmarshal(body, &response))
		text := response.OutputText()
		for _, item := range response.Output {
			if item.Type == "function_call" {
				text += item.AsFunctionCall().Name + item.AsFunctionCall().Arguments
			}
		}
		return fmt.Sprint(text, response.Usage.InputTokens, response.Usage.OutputTokens)
	}
	var completion openaisdk.ChatCompletion
	must(t, json.Unmarshal(body, &completion))
	wantKnown(t, completion)
	text := completion.Choices[0].Message.Content
	for _, call := range completion.Choices[0].Message.ToolCalls {
		text += call.Function.Name + call.Function.Arguments
	}
	return fmt.Sprint(text, completion.Usage.PromptTokens, completion.Usage.CompletionTokens)
}
