package wire

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/bindings/llm"
)

func refuse(status int, body string, header ...string) *llm.Error {
	response := &http.Response{StatusCode: status, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(body))}
	for i := 0; i < len(header); i += 2 {
		response.Header.Set(header[i], header[i+1])
	}
	return statusError(response)
}

func says(message string) string { return `{"error":{"message":` + string(Raw(message)) + `}}` }

func TestRefusals(t *testing.T) {
	for _, test := range []struct {
		status    int
		body      string
		cause     llm.Cause
		parameter llm.Parameter
	}{
		{400, says("anthropic-workspace-id is required when authenticating with an identity-linked API key"), llm.Misconfigured, ""},
		{400, says("This API key is not scoped to a workspace, so this request must include the anthropic-workspace-id header"), llm.Misconfigured, ""},
		{400, says("User location is not supported for the API use."), llm.Misconfigured, ""},
		{403, "<html><style>p{color:red}</style><p>Blocked by policy</p></html>", llm.Misconfigured, ""},
		{403, `{"message":"The security token included in the request is invalid"}`, llm.BadKey, ""},
		{400, `{"code":"Client specified an invalid argument","error":"Incorrect API key provided"}`, llm.BadKey, ""},

		{400, says("Budget has been exceeded! Current cost: 5, Max budget: 5"), llm.NoCredit, ""},
		{429, `{"error":{"type":"exceeded_current_quota_error","message":"suspended"}}`, llm.NoCredit, ""},
		{429, says("Insufficient balance or no resource package."), llm.NoCredit, ""},
		{403, says("Key limit exceeded"), llm.NoCredit, ""},
		{429, says("Rate limit exceeded: free-models-per-day"), llm.NoCredit, ""},
		{429, `[{"error":{"message":"quota","details":[{"violations":[{"quotaId":"GenerateRequestsPerDayPerProjectPerModel"}]},{"retryDelay":"9s"}]}}]`, llm.NoCredit, ""},
		{429, `[{"error":{"message":"You exceeded your current quota","details":[{"violations":[{"quotaId":"GenerateRequestsPerMinute"}]}]}}]`, llm.Throttled, ""},
		{429, says("Too many tokens, please wait before trying again."), llm.Throttled, ""},
		{400, `{"error":{"code":"rate_limit_exceeded","message":"slow"}}`, llm.Throttled, ""},
		{503, says("Loading model"), llm.Throttled, ""},

		{404, says("model 'nope' not found"), llm.UnknownModel, ""},
		{400, says("Invalid model name passed in model=nope"), llm.UnknownModel, ""},
		{400, says("x/y is not a valid model ID"), llm.UnknownModel, ""},
		{400, says("Model Not Exist"), llm.UnknownModel, ""},
		{400, `{"error":{"code":"model_decommissioned","message":"gone"}}`, llm.UnknownModel, ""},
		{400, `{"message":"The provided model identifier is invalid."}`, llm.UnknownModel, ""},
		{403, `{"message":"You don't have access to the model with the specified model ID."}`, llm.UnknownModel, ""},

		{400, `{"error":{"code":"tool_use_failed","message":"Failed","failed_generation":"temperature"}}`, llm.Transient, ""},
		{400, `{"error":{"code":"output_parse_failed","message":"Parsing failed"}}`, llm.Transient, ""},
		{500, says("error parsing tool call: raw='{'"), llm.Transient, ""},
		{502, "<html><h1>Bad Gateway</h1></html>", llm.Transient, ""},

		{400, `{"error":{"code":"misalignment_policy_violation","message":"no"}}`, llm.Blocked, ""},
		{400, `{"error":{"code":"cyber_policy","message":"no"}}`, llm.Blocked, ""},
		{500, says("litellm.ContentPolicyViolationError: no"), llm.Blocked, ""},
		{400, says("Content Exists Risk"), llm.Blocked, ""},

		{400, says("This model's maximum prompt length is 131072 but the request contains 537812 tokens"), llm.Overflow, ""},
		{400, says("Input is too long for requested model."), llm.Overflow, ""},
		{400, says("Your request exceeded model token limit: 262144"), llm.Overflow, ""},
		{400, says("Please reduce the length of the messages or completion."), llm.Overflow, llm.MaxTokensValue},
		{400, `{"error":{"message":"Provider returned error","metadata":{"raw":"{\"error\":{\"message\":\"prompt is too long\"}}"}}}`, llm.Overflow, ""},
		{400, `{"error":{"message":"Provider returned error","metadata":{"raw":{"error":{"type":"overloaded_error","message":"Busy"}}}}}`, llm.Throttled, ""},

		{400, says("Function tools with reasoning_effort are not supported in /v1/chat/completions. Please use /v1/responses instead."), llm.BadRequest, llm.ChatAPI},
		{404, says("This model is only supported in v1/responses and not in v1/chat/completions."), llm.BadRequest, llm.ChatAPI},
		{400, says("registry/library/gemma does not support tools"), llm.BadRequest, llm.ToolCalling},
		{404, says("No endpoints found that support tool use."), llm.BadRequest, llm.ToolCalling},
		{500, says("invalid JSON schema in format"), llm.BadRequest, llm.Grammar},
		{400, says(`Unknown name "propertyNames" at 'tools[0].function_declarations[1].parameters'`), llm.BadRequest, llm.FullSchemas},
		{400, says("tools.function.parameters is not a valid moonshot flavored json schema"), llm.BadRequest, llm.FullSchemas},
		{400, says("Tool call id was call_1 but must be a-z, A-Z, 0-9, with a length of 9."), llm.BadRequest, llm.Replays},
		{400, says("Invalid 'messages[2].tool_calls[0].id': string too long."), llm.BadRequest, llm.Replays},
		{400, says("'messages.2' : property 'reasoning_content' is unsupported"), llm.BadRequest, llm.Replays},
		{400, says("messages.1.content.0: Invalid `signature` in `thinking` block"), llm.BadRequest, llm.SignedReasoning},
		{404, says("Item with id 'rs_1' not found. Items are not persisted when `store` is set to false."), llm.BadRequest, llm.Replays},
		{400, says("thinking is enabled but reasoning_content is missing in assistant tool call message"), llm.BadRequest, llm.CallsWithoutReasoning},
		{400, says("Function call is missing a thought_signature in functionCall parts."), llm.BadRequest, llm.CallsWithoutSignature},
		{400, says("it has a maxOutputTokens value of 32000 but the supported range is from 1 to 8193"), llm.BadRequest, llm.MaxTokensValue},
		{422, `{"detail":[{"loc":["body","stream_options"],"msg":"Extra inputs are not permitted"}]}`, llm.BadRequest, llm.StreamUsage},
		{401, says("Berm is not enabled for this account"), llm.UnknownModel, ""},
		{403, says("User: arn:aws:iam::1:user/a is not authorized to perform: bedrock-mantle:CreateInference"), llm.BadKey, llm.Route},
		{403, says("You invoked an unsupported model or your request did not allow prompt caching."), llm.BadRequest, llm.CacheMarks},
		{404, says("Model use case details have not been submitted for this account."), llm.Misconfigured, ""},
		{403, `{"error":{"message":"no","details":[{"reason":"SERVICE_DISABLED"}]}}`, llm.Misconfigured, ""},
		{429, says("Too many tokens per day, please wait before trying again."), llm.NoCredit, ""},
		{400, says("Conversation blocks and tool result blocks cannot be provided in the same turn."), llm.BadRequest, llm.UserAfterTool},
		{400, says("This model doesn't support system messages."), llm.BadRequest, llm.SystemPrompt},
		{400, says("The encrypted content for item rs_1 could not be verified."), llm.BadRequest, llm.SignedReasoning},
		{400, says("Corrupted thought signature."), llm.BadRequest, llm.SignedReasoning},
		{400, says("Prompt exceeds max length"), llm.Overflow, ""},
		{400, says("Model not supported with Responses API"), llm.UnknownModel, ""},
		{400, says("temperature is not supported with the Responses API"), llm.BadRequest, llm.Temperature},
		{400, says("Something else"), llm.BadRequest, ""},
	} {
		if got := refuse(test.status, test.body); got.Cause != test.cause || got.Parameter != test.parameter {
			t.Errorf("%d %s: got cause %d and %q, want %d and %q", test.status, test.body, got.Cause, got.Parameter, test.cause, test.parameter)
		}
	}
}

func TestStatedWaits(t *testing.T) {
	for body, want := range map[string]time.Duration{
		`[{"error":{"message":"quota","details":[{"@type":"RetryInfo","retryDelay":"45s"}]}}]`: 45 * time.Second,
		says("Limit 6000, Used 5034, Requested 1443. Please try again in 4.77s. More?"):        4770 * time.Millisecond,
		says("Please try again in 1m30.5s."):                                                   90500 * time.Millisecond,
		says("Please try again in 820ms."):                                                     820 * time.Millisecond,
		says("Please retry in 58.5s."):                                                         58500 * time.Millisecond,
		says("Please retry after 6 seconds."):                                                  6 * time.Second,
		says("Try again in 2 minutes"):                                                         2 * time.Minute,
	} {
		if got := refuse(429, body); got.Cause != llm.Throttled || got.RetryAfter == nil || *got.RetryAfter != want {
			t.Errorf("%s: got %+v, want a wait of %s", body, got, want)
		}
	}
}

func TestTheLongerWaitHoldsAndNeverNone(t *testing.T) {
	for got, want := range map[*llm.Error]time.Duration{
		refuse(429, `{"error":{"message":"Please retry in 0.85s.","details":[{"retryDelay":"0s"}]}}`): 850 * time.Millisecond,
		refuse(429, `{"error":{"message":"Please retry in 1.5s.","details":[{"retryDelay":"7s"}]}}`):  7 * time.Second,
		refuse(429, says("try again in 45s"), "Retry-After", "2"):                                     45 * time.Second,
		refuse(429, says("try again in 2s"), "Retry-After", "45"):                                     45 * time.Second,
		refuse(429, says("Please wait 20 seconds before retrying."), "Retry-After", "0"):              20 * time.Second,
		refuse(429, says("Please try again in 6ms.")):                                                 shortestWait,
		refuse(429, says("slow"), "Retry-After", "3", "Retry-After-Ms", "0"):                          3 * time.Second,
	} {
		if got.RetryAfter == nil || *got.RetryAfter != want {
			t.Errorf("%s: got a wait of %v, want %s", got, got.RetryAfter, want)
		}
	}
	for _, got := range []*llm.Error{
		refuse(429, says("slow"), "Retry-After", "0"), refuse(429, says("retry in 0s")), refuse(503, says("busy"), "Retry-After", "Wed, 21 Oct 2015 07:28:00 GMT"),
	} {
		if got.RetryAfter != nil {
			t.Errorf("%s: a wait of %s takes the place of the growing ones", got, got.RetryAfter)
		}
	}
}

func TestStatedLimits(t *testing.T) {
	type limits struct{ output, excess, window int64 }
	for got, want := range map[*llm.Error]limits{
		refuse(413, says("on tokens per minute (TPM): Limit 8000, Requested 32100, please reduce")):       {4000, 24100, 0},
		refuse(429, says("Request too large on tokens per min (TPM): Limit 30000, Requested 32010.")):     {15000, 2010, 0},
		refuse(429, says("on requests per min (RPM): Limit 3, Used 3, Requested 4.")):                     {},
		refuse(402, says("You requested up to 32000 tokens, but can only afford 27342.")):                 {27342, 0, 0},
		refuse(429, says("would exceed your rate limit of 8,000 output tokens per minute")):               {8000, 0, 0},
		refuse(429, says("Tokens per minute limit exceeded"), "X-Ratelimit-Limit-Tokens-Minute", "30000"): {15000, 0, 0},
		refuse(400, says("This model's maximum context length is 8192 tokens.")):                          {0, 0, 8192},
		refuse(400, says("request (3508 tokens) exceeds the available context size (2048 tokens)")):       {0, 0, 2048},
		refuse(400, says("prompt is too long: 213462 tokens > 200000 maximum")):                           {0, 0, 200000},
	} {
		if stated := (limits{got.OutputLimit, got.Excess, got.Window}); stated != want {
			t.Errorf("%s: got %+v, want %+v", got, stated, want)
		}
	}
}

func TestMessagesHoldTheCause(t *testing.T) {
	for body, want := range map[string]string{
		"<!DOCTYPE html><title>Denied</title><style>p{color:red}</style><script>x()</script><p>Ask IT &amp; wait</p>": "Denied Ask IT & wait",
		`{"error":{"message":"Provider returned error","metadata":{"raw":"{\"error\":{\"message\":\"Bad tool\"}}"}}}`: "Provider returned error: Bad tool",
		`{"errors":[{"message":"No route"}]}`: "No route",
		"data: " + says("Framed") + "\n\n":    "Framed",
	} {
		if got := refuse(400, body).Message; got != "HTTP 400: "+want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
