package wire

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/baton/baton/bindings/llm"
)

// A refusal is one thing that servers say when they give no reply. It applies if the status is one of
// statuses, or if the codes and message, in lower case, match says.
type refusal struct {
	statuses  []int
	says      string
	cause     llm.Cause
	parameter llm.Parameter
	hint      string
	// billed marks a fault that the server finds after the model has worked.
	billed bool
}

// refusals is all that is known of how servers refuse. The first row that applies holds.
var refusals = []refusal{
	{cause: llm.NoCredit, statuses: []int{402}, says: `insufficient[ _](quota|balance|credits)|billing_(error|not_active|hard_limit)` +
		`|spend_limit_(reached|exceeded)|credit_balance_exhausted|usage_limit_(exceeded|reached)|credit balance is too low` +
		`|reached your specified .*usage limits|organization_on_hold|budget_exceeded|budget has been exceeded|exceeded_current_quota` +
		`|used all available credits|key limit exceeded|spending cap|arrearage` +
		// A quota for the day is empty until tomorrow, although Gemini suggests a wait of seconds.
		`|perday|models-per-day|too many tokens per day`},
	{cause: llm.UnknownModel, says: `supported on this route|on-demand throughput isn.t supported|does not support the .\S*/(responses|completions|messages). api` +
		`|model (\S+ )?(is )?not supported (with|by|for) (the )?responses api|operationnotsupported|unknownoperation|is not enabled for this account`},
	{cause: llm.BadKey, parameter: llm.Route, says: `not authorized to perform: bedrock`},
	{parameter: llm.Streaming, says: `verified to stream|tool use in streaming mode|(does not|doesn.t) support streaming|unsupported for streaming|.stream. does not support`},
	{parameter: llm.CacheMarks, says: `did not allow prompt caching|cachepoint`},
	{cause: llm.Misconfigured, says: `use case details (have not been|must be) submitted|aws-marketplace:`,
		hint: "have the account's administrator enable this model in Bedrock's console"},
	{cause: llm.Misconfigured, says: `service_disabled|api has not been used in project`, hint: "enable that API for the project in Google Cloud's console"},
	{cause: llm.Misconfigured, says: `anthropic-workspace-id`,
		hint: "set ANTHROPIC_WORKSPACE_ID, or give the header anthropic-workspace-id under the provider's headers in baton.toml"},
	{cause: llm.Misconfigured, says: `unsupported_country|location is not supported`, hint: "use a provider that serves your region"},
	{cause: llm.UnknownModel, says: `data retention|organization must be verified|(don't|not) have access to (the )?model|allowed to access model`},
	{cause: llm.BadKey, statuses: []int{401}, says: `authentication_error|invalid_api_key|api key (not valid|expired)|(valid|incorrect) api key|expiredtoken|api_key_invalid`},
	{cause: llm.Blocked, says: `policy_?violation|(cyber|bio)_policy|content management policy|data_inspection_failed|content exists risk|content filtering policy`},
	{cause: llm.Transient, billed: true, says: `tool_use_failed|output_parse_failed|json_validate_failed|failed to call a function` +
		`|tool call validation failed|error parsing tool call|malformed_function_call`},

	{parameter: llm.OneFile, says: `(process|decode|load) (the |input )?image|invalid[ _](base64[ _])?image|unsupported image|not represent a valid image|image_parse_error` +
		`|image (exceeds|dimensions|is too large|does not match)|too many images|too much media|(at most|up to|maximum of) [1-9]\d* (image|pdf page)|pdf specified|badly formatted or corrupted`},
	{parameter: llm.FileParts, says: `invalid content part type: .?file|unrecognized .type. field in an object element`},
	{parameter: llm.PDFs, says: `support (the )?document|invalid value: .?file\b|either text or image_url|unknown variant .(file|document).|(input_file.|file inputs?|pdf inputs?) (is|are) not (currently )?supported|support (pdf|file|document) (input|content)` +
		`|(unknown|invalid) (part|content) type: .?file|unsupported content\[\]\.type|invalid message format|content.? must be a string`},
	{parameter: llm.Images, says: `support the image (content|field)|image inputs? (is|are) not (supported|enabled)|support (image|vision|multi-?modal)|image_url is only supported|unknown variant .image` +
		`|not a multi-?modal model|at most 0 image|missing data required for image`},
	{parameter: llm.UserAfterTool, says: `role .user. after role .tool.|roles must alternate|tool result blocks cannot be provided in the same turn`},
	{parameter: llm.SystemPrompt, says: `support (.system. with|system (messages|prompts?|role))|system role (is )?not supported|developer instruction is not enabled`},
	{parameter: llm.ChatAPI, says: `(use|in|via) (the )?(/?v1/responses|responses api)|not accessible via the /chat/completions`},
	{parameter: llm.ToolCalling, says: `support (tool|function call)|tool choice|--jinja|(tools|tool use|tool calling|function calling).{0,8} not (supported|enabled)`},
	{parameter: llm.Grammar, says: `response_format|json schema in format|schema conversion failed|parse grammar`},
	{parameter: llm.CallsWithoutReasoning, says: `reasoning_content.*(missing|passed back)|missing .?reasoning_content`},
	{parameter: llm.CallsWithoutSignature, says: `missing a .?thought_signature`},
	{parameter: llm.SignedReasoning, says: `encrypted.content .*(verified|decrypted)|invalid_encrypted_content|invalid .?(thought.)?signature|corrupted thought|without its required` +
		`|thought.signature is not valid|invalid .data. in .redacted_thinking|thinking.? blocks? .*(cannot be modified|bound to)`},
	{parameter: llm.Replays, says: `items are not persisted|encrypted.content|thinking_blocks` +
		`|tool.call.id|tool_calls\[\d+\]\.id|tool_use\.id|tool_use. ids|\]\.call_id` +
		`|messages\S*[. '"]+(reasoning|extra_content)|reasoning_(content|details)|property .reasoning.|unknown parameter: .input\[`},
	{parameter: llm.FullSchemas, says: `function_?declarations?|json schema|input_schema|schema for function|function\.parameters|invalid_function_parameters|tools\[\d+\]\.parameters`},

	{cause: llm.UnknownModel, statuses: []int{404}, says: `model_not_found|not_found_error|deploymentnotfound|invalid[ _]model|unknown[ _]model|not a valid model` +
		`|model \S* ?(is )?(not found|not exist|does not exist)|model identifier is invalid|model_decommissioned|no such model`},
	{cause: llm.Throttled, statuses: []int{429, 498, 503, 529}},
	{cause: llm.Overflow, statuses: []int{413}, says: `(prompt|input) is too long|context.?(length|window|limit|size)|maximum (prompt|model) length` +
		`|exceeds the maximum number of tokens|reduce the length of the messages|exceeded model token limit|prompt token count|range of input length|max_new_tokens. must be <=` +
		`|(prompt|input|messages?|conversation) (is |are )?too (long|large)|too_many_(prompt_|input_)?tokens|too many (input|prompt|total text) (tokens|bytes)` +
		`|input tokens? (count )?exceed|prompt exceeds max|maximum allowed input length|input length \S+ (tokens )?exceeds|tokens_limit_reached|max_prompt_tokens_exceeded`},
	{cause: llm.Throttled, says: `rate.?limit|overloaded|slow_down|throttling|resource_exhausted`},
	{cause: llm.Transient, statuses: []int{408, 409, anyServerError}},
	{cause: llm.Blocked, says: `moderation|content_filter|content_policy|flagged`},
	{cause: llm.BadKey, statuses: []int{403}},
	{cause: llm.Misconfigured, statuses: []int{407}, hint: "check the credentials in HTTPS_PROXY"},
	{cause: llm.BadRequest, statuses: []int{anyStatus}, says: `invalid_(request|prompt|image|argument)|not_found`},
	{cause: llm.Transient, statuses: []int{0}},
}

// parameters name the part of a bad or overlong request that the server objects to. The first row that
// applies holds.
var parameters = []refusal{
	{parameter: llm.Temperature, says: `temperature`},
	{parameter: llm.Effort, says: `effort|output_config|does not support thinking|'reasoning'|think value|reasoningconfig|thinking.(level|budget)|only works in thinking mode`},
	{parameter: llm.CacheMode, says: `prompt_cache_options`},
	{parameter: llm.CacheMarks, says: `cache_control|prompt_cache`},
	{parameter: llm.StreamUsage, says: `stream_options`},
	{parameter: llm.MaxTokensName, says: `max_completion_tokens.*instead|instead.*max_completion_tokens`},
	{parameter: llm.MaxTokensValue, says: `max_?(completion_|output_?|new_)?tokens|in the (completion|output)|output tokens|maximum tokens you requested|messages or completion`},
}

const anyServerError, anyStatus = -5, -1

// patterns holds each expression once it has been needed, which spares every start of the program.
var patterns sync.Map

// match returns the groups of a pattern that are not empty, or nil if it does not match.
func match(pattern, text string) []string {
	compiled, ok := patterns.Load(pattern)
	if !ok {
		compiled, _ = patterns.LoadOrStore(pattern, regexp.MustCompile(pattern))
	}
	groups := compiled.(*regexp.Regexp).FindStringSubmatch(text)
	if groups == nil {
		return nil
	}
	return slices.DeleteFunc(groups[1:], func(group string) bool { return group == "" })
}

func firstRefusal(rows []refusal, status int, said string) refusal {
	for _, row := range rows {
		hasStatus := slices.ContainsFunc(row.statuses, func(listed int) bool {
			return listed == status || listed == anyServerError && status >= 500 || listed == anyStatus && status != 0
		})
		if hasStatus || row.says != "" && match(row.says, said) != nil {
			return row
		}
	}
	return refusal{}
}

// Classify sorts an error by what the server said as well as by its status, which is 0 if there was none.
func Classify(status int, codes, message string) *llm.Error {
	const longest = 4000
	said := strings.ToLower(strings.Join(strings.Fields(codes+" "+message[:min(len(message), longest)]), " "))
	row := firstRefusal(refusals, status, said)
	err := &llm.Error{Cause: row.cause, Parameter: row.parameter, Hint: row.hint, Message: Excerpt(message), Unbilled: status != 0 && !row.billed}
	if err.Parameter == "" && (err.Cause == llm.BadRequest || err.Cause == llm.Overflow) {
		err.Parameter = firstRefusal(parameters, status, said).parameter
	}
	readFigures(err, said)
	return err
}
