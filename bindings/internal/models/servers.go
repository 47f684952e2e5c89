package models

import (
	"slices"
	"strings"

	"github.com/baton/baton/bindings/llm"
)

// A Server is what is known of one kind of server. The zero value is one that baton does not know.
// How servers word their refusals and endings is in package wire, since gateways pass those on.
type Server struct {
	// Name is that of the built-in provider, if there is one.
	Name string
	// The defaults of that provider. headersEnv names a variable with a "Name: value" on each line, and
	// headerEnvs map further headers to the variables that set them.
	api, baseURL, keyEnv, baseURLEnv, headersEnv string
	headerEnvs                                   map[string]string

	// batches says that it has a batch API that baton can use.
	batches bool
	// Cloud says that package cloud finds the address and the credentials.
	Cloud bool
	// signature is in the names that its replies give it, and tells it apart under any provider's name.
	signature string

	// Hosted says that, at its own address, it works on every request at once and reads all of the prompt.
	Hosted bool
	// StatesEnding says that a reply without a finish reason is broken.
	StatesEnding bool
	// InventsEnding says that when the server behind it dies mid-stream, it ends the stream as if all were well.
	// It then counts the tokens itself, and does not itemise them.
	InventsEnding bool
	// StatesCost says that usage.cost is the charge in US dollars.
	StatesCost bool
	// PassesCacheMarks says that it hands cache_control in Chat Completions on to Claude.
	PassesCacheMarks bool
	// Lacks are the parts of Chat Completions that it is known to refuse.
	Lacks []llm.Parameter
	// Grammar says that it holds a reply to the schema in response_format.
	Grammar bool
	// SwallowsCalls says that a tool call which it cannot parse becomes an empty reply.
	SwallowsCalls bool
	// CutsPrompts says that it drops what does not fit the window, without an error. usualWindow is its default.
	CutsPrompts bool
	UsualWindow int64
	// WindowHint says how to give a model a larger window.
	WindowHint string

	// AskStatus is nil if it tells nothing of a model that has answered.
	AskStatus func(ask Ask, id string) Status

	// NoPDFs says that it refuses a PDF or, on the Anthropic API, ignores it.
	NoPDFs bool
	// AskVision is nil if it does not tell whether a model sees images.
	AskVision func(ask Ask, id string) (sees, stated bool)
}

var servers = []Server{
	{
		Name: "anthropic", api: Anthropic, baseURL: "https://api.anthropic.com", keyEnv: "ANTHROPIC_API_KEY", baseURLEnv: "ANTHROPIC_BASE_URL",
		headersEnv: "ANTHROPIC_CUSTOM_HEADERS", headerEnvs: map[string]string{"Anthropic-Workspace-Id": "ANTHROPIC_WORKSPACE_ID"},
		Hosted: true, batches: true,
	},
	{
		Name: "openai", api: Responses, baseURL: "https://api.openai.com/v1", keyEnv: "OPENAI_API_KEY", baseURLEnv: "OPENAI_BASE_URL",
		headersEnv: "OPENAI_CUSTOM_HEADERS", Hosted: true, batches: true,
	},
	{
		Name: "openrouter", api: Chat, baseURL: "https://openrouter.ai/api/v1", keyEnv: "OPENROUTER_API_KEY",
		Hosted: true, StatesCost: true, PassesCacheMarks: true,
	},
	{
		Name: "gemini", api: Chat, baseURL: "https://generativelanguage.googleapis.com/v1beta/openai", keyEnv: "GEMINI_API_KEY",
		Hosted: true, Lacks: []llm.Parameter{llm.FileParts},
	},
	{Name: "bedrock", Cloud: true, Hosted: true},
	{Name: "vertex", Cloud: true, Hosted: true, Lacks: []llm.Parameter{llm.FileParts}},
	{Name: "azure", Cloud: true, Hosted: true},
	{
		Name: "ollama", api: Chat, baseURL: "http://localhost:11434/v1", signature: "fp_ollama",
		StatesEnding: true, Grammar: true, SwallowsCalls: true, CutsPrompts: true, UsualWindow: 4096,
		WindowHint: "start Ollama with a larger OLLAMA_CONTEXT_LENGTH",
		AskStatus:  ollamaStatus, NoPDFs: true, AskVision: ollamaVision,
	},
	{
		signature: "llama.cpp", StatesEnding: true, Grammar: true,
		WindowHint: "start llama-server with a larger --ctx-size",
		AskStatus:  llamaStatus, NoPDFs: true, AskVision: llamaVision,
	},
	{signature: "litellm", StatesEnding: true, InventsEnding: true, PassesCacheMarks: true},
}

// builtIn returns the server of a built-in provider, or the zero value.
func builtIn(name string) Server {
	if at := slices.IndexFunc(servers, func(server Server) bool { return server.Name == name }); at >= 0 && name != "" {
		return servers[at]
	}
	return Server{}
}

// Identify returns the server that gives itself these names in a reply, if it is known.
func Identify(names string) (Server, bool) {
	// A gateway passes on the signature of the server behind it, so the later row holds.
	for _, server := range slices.Backward(servers) {
		if server.signature != "" && strings.Contains(names, server.signature) {
			return server, true
		}
	}
	return Server{}, false
}
