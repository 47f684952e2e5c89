package main

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/aws/smithy-go/eventstream"
	"github.com/tidwall/gjson"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
)

// A bedrockServer is both of Bedrock's hosts. It serves one id at one path, and refuses the rest in Bedrock's words.
type bedrockServer struct {
	t *testing.T
	// serves is the path, and for the APIs that have it in the body, the id.
	serves string
	// converse, if set, answers the Converse API.
	converse func(w http.ResponseWriter, request gjson.Result, streams bool)

	mu       sync.Mutex
	requests int
	// signedAs is the service in the last request's signature, which has been checked.
	signedAs string
}

func writeFrame(w io.Writer, messageType, kind, payload string) {
	var headers eventstream.Headers
	headers.Set(":message-type", eventstream.StringValue(messageType))
	headers.Set(":"+messageType+"-type", eventstream.StringValue(kind))
	_ = eventstream.NewEncoder().Encode(w, eventstream.Message{Headers: headers, Payload: []byte(payload)})
}

// writeEvents takes pairs of a type and a payload.
func writeEvents(w http.ResponseWriter, pairs ...string) {
	w.Header().Set("Content-Type", "application/vnd.amazon.eventstream")
	for i := 0; i < len(pairs); i += 2 {
		writeFrame(w, "event", pairs[i], pairs[i+1])
	}
}

func converseText(w http.ResponseWriter, text string) {
	writeEvents(w, "contentBlockDelta", fmt.Sprintf(`{"contentBlockIndex":0,"delta":{"text":%q}}`, text),
		"messageStop", `{"stopReason":"end_turn"}`, "metadata", `{"usage":{"inputTokens":1000,"outputTokens":100}}`)
}

func (b *bedrockServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.requests++
	body, _ := io.ReadAll(r.Body)
	signed := regexp.MustCompile(`Credential=ID/(\d+/[\w-]+/([\w-]+)/aws4_request), SignedHeaders=(\S+), Signature=(\w+)`).FindStringSubmatch(r.Header.Get("Authorization"))
	// The path is escaped once more to be signed.
	signedPath := strings.ReplaceAll(r.URL.EscapedPath(), "%", "%25")
	if signed == nil || signed[4] != signatureOf(modelRequest{Header: r.Header, Body: body}, r.Host, signedPath, signed[1], signed[3], "dummy-secret") {
		http.Error(w, `{"message":"The request signature we calculated does not match"}`, http.StatusForbidden)
		return
	}
	b.signedAs = signed[2]
	request := gjson.ParseBytes(body)
	asked := strings.TrimSpace(r.URL.EscapedPath() + " " + request.Get("model").Str)
	answer := llmtest.Handler(func(modelRequest) modelReply { return modelReply{Text: "ok", InputTokens: 1000, OutputTokens: 100} })
	r.Body = io.NopCloser(bytes.NewReader(body))
	switch {
	case b.converse != nil:
		b.converse(w, request, strings.HasSuffix(asked, "-stream"))
	case asked != b.serves && strings.HasPrefix(asked, "/model/"):
		http.Error(w, `{"message":"Invocation of this model ID with on-demand throughput isn’t supported."}`, http.StatusBadRequest)
	case asked != b.serves && strings.HasPrefix(asked, "/anthropic"):
		http.Error(w, `{"error":{"type":"not_found_error","message":"The model does not exist"}}`, http.StatusNotFound)
	case asked != b.serves:
		http.Error(w, `{"error":{"code":"validation_error","message":"model isn't supported on this route"}}`, http.StatusBadRequest)
	case strings.HasSuffix(asked, "/converse-stream"):
		converseText(w, "ok")
	case strings.HasSuffix(asked, "/invoke-with-response-stream"):
		wantEqual(b.t, "the version and stream in the body", request.Get("[anthropic_version,stream]").Raw, `["bedrock-2023-05-31"]`)
		events := httptest.NewRecorder()
		r.URL.Path = "/v1/messages"
		answer.ServeHTTP(events, r)
		for line := range strings.Lines(events.Body.String()) {
			if event, ok := strings.CutPrefix(line, "data: "); ok {
				writeEvents(w, "chunk", `{"bytes":"`+base64.StdEncoding.EncodeToString([]byte(event))+`"}`)
			}
		}
	default:
		answer.ServeHTTP(w, r)
	}
}

func atBedrock(t *testing.T, b *bedrockServer, source string) *clitest.Project {
	b.t = t
	server := httptest.NewServer(b)
	t.Cleanup(server.Close)
	p := clitest.New(t)
	p.Env = append(p.Env, "AWS_EC2_METADATA_DISABLED=true", "AWS_REGION=eu-west-1", "AWS_ACCESS_KEY_ID=ID", "AWS_SECRET_ACCESS_KEY=dummy-secret")
	p.Write("baton.toml", "[providers.bedrock]\nbase_url = \""+server.URL+"\"\n")
	p.Workflow("w", source)
	return p
}

func TestBedrockFindsEachModel(t *testing.T) {
	t.Parallel()
	const invoke, arn = "/invoke-with-response-stream", "arn:aws:bedrock:eu-west-1:1:application-inference-profile/a1"
	for _, test := range []struct {
		id, serves, signedAs string
		refusals             int
	}{
		{"sonnet", "/anthropic/v1/messages anthropic.claude-sonnet-5-6", "bedrock-mantle", 0},
		{"haiku", "/model/eu.anthropic.claude-haiku-5-5" + invoke, "bedrock", 2},
		{"global.anthropic.claude-opus-5-6", "/model/global.anthropic.claude-opus-5-6" + invoke, "bedrock", 0},
		{"eu.anthropic.claude-haiku-4-5-20251001-v1:0", "/model/eu.anthropic.claude-haiku-4-5-20251001-v1%3A0" + invoke, "bedrock", 0},
		{"moonshotai.kimi-k2.5", "/v1/chat/completions moonshotai.kimi-k2.5", "bedrock-mantle", 0},
		{"openai.gpt-oss-120b", "/v1/responses openai.gpt-oss-120b", "bedrock-mantle", 0},
		{"openai.gpt-oss-safeguard-20b", "/v1/chat/completions openai.gpt-oss-safeguard-20b", "bedrock-mantle", 0},
		{"xai.grok-4.3", "/openai/v1/chat/completions xai.grok-4.3", "bedrock-mantle", 0},
		{"newcomer.model", "/openai/v1/chat/completions newcomer.model", "bedrock-mantle", 1},
		{"global.openai.gpt-6.1-sol", "/openai/v1/responses global.openai.gpt-6.1-sol", "bedrock", 0},
		{"global.moonshotai.kimi-k3", "/openai/v1/chat/completions global.moonshotai.kimi-k3", "bedrock", 0},
		{"eu.amazon.nova-pro-v1:0", "/model/eu.amazon.nova-pro-v1%3A0/converse-stream", "bedrock", 0},
		{"meta.llama3-3-70b-instruct-v1:0", "/model/eu.meta.llama3-3-70b-instruct-v1%3A0/converse-stream", "bedrock", 1},
		{arn, "/model/" + strings.NewReplacer(":", "%3A", "/", "%2F").Replace(arn) + "/converse-stream", "bedrock", 0},
	} {
		t.Run(test.id, func(t *testing.T) {
			b := &bedrockServer{serves: test.serves}
			result := atBedrock(t, b, "await agent('first'); return agent('second')").Run("run", "w", "--model", "bedrock/"+test.id, "--json").Exits(0)
			wantEqual(t, "the result", string(result.Outcome().Result), `"ok"`)
			wantEqual(t, "signed as", b.signedAs, test.signedAs)
			wantEqual(t, "refusals, which the second call does not meet again", b.requests-2, test.refusals)
			wantEqual(t, "there is a notice", strings.Contains(result.Stderr, "another region of eu"), strings.HasPrefix(test.serves, "/model/eu.") && test.refusals > 0)
			if test.id == "global.anthropic.claude-opus-5-6" {
				wantEqual(t, "the cost, at the global price", fmt.Sprintf("%.5f", *result.Outcome().Usage.CostUSD), "0.01200")
			}
		})
	}
}

func TestNoPromptLeavesTheRegionsGeographyUnasked(t *testing.T) {
	t.Parallel()
	for region, profile := range map[string]string{"eu-west-1": "global", "ca-central-1": "us", "sa-east-1": "global"} {
		b := &bedrockServer{serves: "/model/" + profile + ".anthropic.claude-opus-5-6/invoke-with-response-stream"}
		p := atBedrock(t, b, "return agent('x')")
		p.Env = append(p.Env, "AWS_REGION="+region)
		p.Run("run", "w", "--model", "bedrock/opus").Exits(3).Says("The model does not exist", "on-demand throughput",
			"try bedrock/global.anthropic.claude-opus-5-6", "baton check --live --model bedrock/anthropic.claude-opus-5-6")
		p.Run("resume", "last", "--model", "bedrock/"+profile+".anthropic.claude-opus-5-6").Exits(0).Prints("ok")
	}
}

func TestAConversationOverConverse(t *testing.T) {
	t.Parallel()
	b := &bedrockServer{}
	b.converse = func(w http.ResponseWriter, request gjson.Result, _ bool) {
		switch b.requests {
		case 1:
			writeEvents(w, "contentBlockDelta", `{"contentBlockIndex":0,"delta":{"text":"Hal"}}`)
			writeFrame(w, "exception", "modelStreamErrorException", `{"message":"It broke"}`)
		case 2:
			writeEvents(w, "contentBlockDelta", `{"contentBlockIndex":0,"delta":{"reasoningContent":{"text":"Hm.","signature":"s"}}}`,
				"contentBlockStart", `{"contentBlockIndex":1,"start":{"toolUse":{"toolUseId":"t1","name":"read"}}}`,
				"contentBlockDelta", `{"contentBlockIndex":1,"delta":{"toolUse":{"input":"{\"path\":"}}}`,
				"contentBlockDelta", `{"contentBlockIndex":1,"delta":{"toolUse":{"input":"\"a.txt\"}"}}}`, "messageStop", `{"stopReason":"tool_use"}`)
		default:
			clitest.Contains(t, request.Get("messages.1").Raw, `{"reasoningText":{"signature":"s","text":"Hm."}}`, `"input":{"path":"a.txt"}`)
			converseText(w, "<thinking>Say it.</thinking>\n"+request.Get("messages.2.content.0.toolResult.[toolUseId,content.0.text]").Raw)
		}
	}
	p := atBedrock(t, b, "return agent('Read a.txt')")
	p.Write("a.txt", "알파")
	result := p.Run("run", "w", "--model", "bedrock/eu.amazon.nova-pro-v1:0").Exits(0).Prints(`["t1",`, "알파")
	wantEqual(t, "the reasoning is in the answer", strings.Contains(result.Stdout, "Say it"), false)
}

func TestAModelThatCannotStreamItsToolsAnswersWhole(t *testing.T) {
	t.Parallel()
	b := &bedrockServer{converse: func(w http.ResponseWriter, _ gjson.Result, streams bool) {
		if streams {
			http.Error(w, `{"message":"This model doesn't support tool use in streaming mode."}`, http.StatusBadRequest)
			return
		}
		fmt.Fprint(w, `{"output":{"message":{"content":[{"text":"ok"}]}},"stopReason":"end_turn","usage":{"inputTokens":5,"outputTokens":1}}`)
	}}
	atBedrock(t, b, "return agent('x')").Run("run", "w", "--model", "bedrock/eu.mistral.pixtral-large-2502-v1:0").Returns("ok")
}
