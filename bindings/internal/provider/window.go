package provider

import (
	"cmp"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/baton/baton/bindings/internal/retry"
	"github.com/baton/baton/bindings/llm"
	"github.com/baton/baton/runtime/effect"
)

const bytesPerToken = 4

// EstimateTokens counts a token for four bytes of ASCII, and one for every other character.
func EstimateTokens[Text string | []byte](text Text) int64 {
	var quarters int64
	for i := range len(text) {
		if text[i] < utf8.RuneSelf {
			quarters++
		} else if utf8.RuneStart(text[i]) {
			quarters += bytesPerToken
		}
	}
	return (quarters + bytesPerToken - 1) / bytesPerToken
}

// A size is what can be said of the input tokens of a request without its model's tokenizer.
type size struct {
	// counted is what the server counted for the start of the conversation, or 0.
	counted int64
	// added is the estimate for the rest, and addedBytes its length.
	added, addedBytes int64
	// media is the estimate for the images and PDFs in the rest. It differs too much by model to prove anything.
	media int64
}

func sizeOf(request llm.Request) (s size) {
	add := func(texts ...string) {
		for _, text := range texts {
			s.added, s.addedBytes = s.added+EstimateTokens(text), s.addedBytes+int64(len(text))
		}
	}
	for _, turn := range slices.Backward(request.Turns) {
		add(turn.Said, turn.Text)
		s.media += usualTokens(turn.Media)
		for _, call := range turn.Calls {
			add(call.Input)
		}
		for _, result := range turn.Results {
			add(result.Text)
		}
		if s.counted = turn.InputTokens; s.counted > 0 {
			return s
		}
	}
	add(request.System, request.Context, request.Prompt)
	s.media += usualTokens(request.Media)
	return s
}

// EstimateInput estimates the input tokens of a request, starting from the server's latest count.
func EstimateInput(request llm.Request) int64 {
	s := sizeOf(request)
	for _, tool := range request.Tools {
		if s.counted == 0 {
			s.added += EstimateTokens(tool.Name + tool.Description + string(tool.Schema))
		}
	}
	return s.counted + s.added + s.media
}

// least is a count that a tokenizer is very unlikely to go below.
func (s size) least() int64 {
	const leastShare = 0.45
	return s.counted + int64(leastShare*float64(s.addedBytes)/bytesPerToken)
}

// statedWindow is the context window that the user or the server has given, or 0.
func (m *Model) statedWindow() int64 { return cmp.Or(m.Context, m.known().window) }

// Window is the model's context window, or 0 if nobody has given it and the price list does not.
func (m *Model) Window() int64 { return cmp.Or(m.statedWindow(), m.listedWindow()) }

// roomInWindow returns the output that fits beside a request, or 0 if the window is not known. Past it, a
// server refuses the request, or like Ollama forgets the start of the prompt while it writes.
func (m *Model) roomInWindow(request llm.Request) int64 {
	window := m.statedWindow()
	if window == 0 {
		return 0
	}
	return max(leastOutput, window-EstimateInput(request))
}

// checkFits fails a request that is certain to overflow, before it is paid for.
func (m *Model) checkFits(request llm.Request) error {
	if window := m.statedWindow(); window > 0 && sizeOf(request).least() > window {
		return m.contextFailure(fmt.Sprintf("about %d tokens, in a window of %d", EstimateInput(request), window))
	}
	return nil
}

// checkWindow finds what a server did in silence to a conversation that does not fit: it ended the reply as
// if at the output limit, or dropped the oldest messages, the task first. Where that is only likely, it is
// a notice.
func (m *Model) checkWindow(host effect.Host, request llm.Request, response *llm.Response, limitedByWindow bool) error {
	const leastSuspect = 2000
	window, counted, server := m.statedWindow(), response.Usage.Input, m.known().server
	full := window > 0 && counted+response.Usage.Output >= window-1
	if response.Ending == llm.Truncated && (full || limitedByWindow && window > 0) {
		response.Ending = llm.Overflowed
	}
	if counted == 0 || m.hosted() {
		return nil
	}
	s := sizeOf(request)
	expected := s.counted + s.added
	shrank := counted < s.least() && s.counted+s.addedBytes/bytesPerToken >= leastSuspect
	// A count just under the window is what is left when only a short task has been dropped.
	passes := func(window int64) bool {
		return counted <= window && (counted == window || expected > window && counted < s.counted+s.added*9/10 ||
			len(request.Turns) > 0 && expected > window && counted+EstimateTokens(request.Context+request.Prompt) > window)
	}
	evidence := func() string {
		return fmt.Sprintf("counted %d input tokens where about %d were sent", counted, expected)
	}
	switch {
	case server.CutsPrompts && window > 0 && (passes(window) || shrank && expected > window/2):
		return m.contextFailure(fmt.Sprintf("the server %s, so it dropped part of the prompt to fit its window of %d", evidence(), window))
	case shrank || window > 0 && m.Context > 0 && passes(window) || server.CutsPrompts && window == 0 && passes(server.UsualWindow):
		m.warnOfCut.Do(func() {
			host.Notice(fmt.Sprintf("%s %s, so it probably truncated the prompt to fit its context window; %s", m.name, evidence(),
				cmp.Or(m.windowHint(), "raise the server's context length (for Ollama, OLLAMA_CONTEXT_LENGTH), or send less")))
		})
	}
	return nil
}

func (m *Model) windowHint() string {
	if hint := m.known().server.WindowHint; hint != "" {
		return "send less context, or " + hint
	}
	return ""
}

// Overflow is the failure for a reply that ends as [llm.Overflowed].
func (m *Model) Overflow() error { return m.contextFailure("the reply filled the context window") }

func (m *Model) contextFailure(evidence string) error {
	return retry.ContextFailure(m.name, &llm.Error{Message: evidence, Hint: m.windowHint()})
}
