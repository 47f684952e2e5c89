package llm

import "time"

// A Parameter is a part of a request that some servers refuse.
type Parameter string

// The parameters that a request can do without, or with less of.
const (
	Temperature Parameter = "temperature"
	Effort      Parameter = "effort"
	CacheMarks  Parameter = "cache marks"
	CacheMode   Parameter = "prompt_cache_options"
	StreamUsage Parameter = "stream_options"
	// MaxTokensName is the older of the two names that Chat Completions has for the output limit.
	MaxTokensName Parameter = "max_tokens"
	// MaxTokensValue is an output limit above what the model can give.
	MaxTokensValue Parameter = "maxTokens"
	// Streaming is a reply in pieces.
	Streaming Parameter = "stream"
	// ChatAPI is Chat Completions, for a model that needs the Responses API.
	ChatAPI Parameter = "chat/completions"
	// ToolCalling is any tool at all.
	ToolCalling Parameter = "tools"
	// FullSchemas are the keywords of JSON Schema beyond types, properties and lists of words.
	FullSchemas Parameter = "schema keywords"
	// Grammar is [Request.Format].
	Grammar Parameter = "response_format"
	// Replays are the model's earlier replies as it sent them, with their ids and reasoning.
	Replays Parameter = "replays"
	// SignedReasoning is the reasoning in the earlier replies of one conversation, which the server cannot verify.
	SignedReasoning Parameter = "signed reasoning"
	// CallsWithoutReasoning and CallsWithoutSignature are earlier tool calls that lack the field
	// reasoning_content, or a thought signature.
	CallsWithoutReasoning Parameter = "calls without reasoning"
	CallsWithoutSignature Parameter = "calls without a signature"
	// Images is any image at all. PDFs is any PDF or, in a request without one, any part that is not text.
	Images Parameter = "images"
	PDFs   Parameter = "PDFs"
	// OneFile is an image or PDF that the server cannot use, or one too many.
	OneFile Parameter = "a file"
	// UserAfterTool is a user's message straight after a tool's, which Chat Completions needs for media.
	UserAfterTool Parameter = "user after tool"
	// FileParts are the parts of type file in Chat Completions, for a server that takes a PDF as an image.
	FileParts Parameter = "file parts"
	// SystemPrompt is a system prompt apart from the user's message.
	SystemPrompt Parameter = "system prompt"
	// Route is the host and API that were tried, for a cloud that may serve the model at another.
	Route Parameter = "route"
)

// Cause says what can be done about an [Error].
type Cause int

// The causes of an error.
const (
	// BadRequest will fail again as it is.
	BadRequest Cause = iota
	// Transient may succeed if sent again.
	Transient
	// Throttled may succeed once fewer requests are being sent.
	Throttled
	// Overflow is a conversation too long for the model.
	Overflow
	// Blocked is a prompt that the provider's moderation rejects.
	Blocked
	BadKey
	NoCredit
	// UnknownModel is a model that the server lacks, or does not give to this account.
	UnknownModel
	// Misconfigured will fail for every request until a person changes a setting.
	Misconfigured
)

// An Error is a request that got no complete reply.
type Error struct {
	Cause   Cause
	Message string
	// Parameter is the part of the request that the server objects to, if it names one.
	Parameter Parameter
	// RetryAfter is the wait that the server asked for, if it did.
	RetryAfter *time.Duration
	// Unbilled says that the model never started work.
	Unbilled bool
	// NoSuchHost says that the server's name was not found.
	NoSuchHost bool
	// Hint says what a person can do about it.
	Hint string
	// OutputLimit and Window are the most output, and the context window, that the server states, in tokens.
	OutputLimit, Window int64
	// Input is the server's count of a prompt that does not fit, or 0.
	Input int64
	// Excess is the number of tokens by which this one request passes a rate limit.
	Excess int64
}

func (e *Error) Error() string { return e.Message }
