package wire

import (
	"fmt"
	"slices"
	"strings"

	"github.com/baton/baton/bindings/llm"
)

// calledTools are the words for a reply that ends in order to call tools.
var calledTools = []string{"tool_calls", "tool_call", "tool_use", "function_call"}

// endings holds the words with which servers end a reply, on any API. Gateways pass on those of the server
// behind them. A word that is not here, such as abort or insufficient_system_resource, is a fault.
var endings = map[llm.Ending][]string{
	llm.Finished: append([]string{
		"stop", "end_turn", "stop_sequence", "completed", "complete",
		"eos", "eos_token", // Together, and Hugging Face's server
	}, calledTools...),
	llm.Truncated:  {"length", "max_tokens", "max_output_tokens"},
	llm.Overflowed: {"model_context_window_exceeded", "context_length_exceeded", "model_length"},
	llm.Paused:     {"pause_turn"},
	llm.Refused: {
		"refusal", "content_filter",
		"safety", "recitation", "prohibited_content", "blocklist", "spii", "image_safety", "language", // Gemini
		"content_filtered", "guardrail_intervened", // Bedrock
		"sensitive",   // Z.ai
		"error_toxic", // Cohere
	},
	llm.Unstated: {""},
}

// faults are the words that overrule a gateway's "stop", when it also gives the word of the server behind it.
var faults = []string{"malformed_function_call", "malformed_response", "unexpected_tool_call", "too_many_tool_calls", "abort", "error", "network_error", "other"}

// Ending returns what a server's word for the end of a reply means. native is the word of the server behind
// a gateway, if it is given. The error is for a reply that is not whole, and is worth asking for again.
func Ending(word, native string, toolCalls int) (llm.Ending, error) {
	ending, known := lookUpEnding(word)
	if behind, ok := lookUpEnding(native); ending == llm.Finished && ok && behind != llm.Unstated {
		ending = behind
	}
	switch {
	case slices.Contains(faults, strings.ToLower(native)):
		word = native
	case known && (toolCalls > 0 || !slices.Contains(calledTools, strings.ToLower(word))):
		return ending, nil
	case known:
		return ending, &llm.Error{Cause: llm.Transient, Message: "the reply ends in order to call a tool, but holds no call"}
	}
	return ending, &llm.Error{Cause: llm.Transient, Message: fmt.Sprintf("the server ended the reply with %q, so it is not whole", Excerpt(word))}
}

// IsCutShort reports whether a word says why a reply is not whole. An error that follows it only says so again.
func IsCutShort(word string) bool {
	ending, _ := lookUpEnding(word)
	return ending == llm.Truncated || ending == llm.Overflowed || ending == llm.Refused
}

func lookUpEnding(word string) (llm.Ending, bool) {
	// Gemini writes "content_filter: RECITATION".
	word, _, _ = strings.Cut(strings.ToLower(word), ":")
	for ending, words := range endings {
		if slices.Contains(words, word) {
			return ending, true
		}
	}
	return llm.Finished, false
}
