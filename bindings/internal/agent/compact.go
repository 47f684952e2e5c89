package agent

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/baton/baton/bindings/internal/process"
	"github.com/baton/baton/bindings/internal/provider"
	"github.com/baton/baton/bindings/llm"
	"github.com/baton/baton/runtime/effect"
)

const (
	droppedResult = "[This result was dropped to save room. Repeat the call if you need it and it is safe to repeat.]"
	clippedNote   = "\n[The result was cut to fit the context window. Ask for less at a time.]"
	summaryIntro  = "The conversation grew too long for the context window. This summary takes the place of its earlier turns; go on from it."
	summarySystem = "You summarise an agent's work so far, so that it can go on without the transcript. Do not go on with the work yourself. " +
		"Keep what it was asked, what it has done and found, the files that it changed, its decisions and answers, exact names and numbers, and what is left to do."
	// leastResult is the length in bytes below which a tool's result is not cut.
	leastResult = 200
)

// A compaction shortens a conversation. Its steps apply in the order of its fields.
type compaction struct {
	// Dropped is how many of the oldest turns lose their tool results.
	Dropped int `json:"dropped,omitempty"`
	// Summary takes the place of the first Summarised turns, and of the summary before it.
	Summarised int    `json:"summarised,omitempty"`
	Summary    string `json:"summary,omitempty"`
	// ClipTo, unless zero, is the most bytes that each result of the last turn keeps. Its media go too.
	ClipTo int `json:"clipTo,omitempty"`
}

func (h *history) compact(plan *compaction) {
	for i := range plan.Dropped {
		h.cutResults(i, len(droppedResult), func(string) string { return droppedResult })
	}
	if plan.Summarised > 0 {
		h.summary = plan.Summary
		h.restated = nil
		h.turns = slices.Clone(h.turns[plan.Summarised:])
		h.latestAt -= plan.Summarised
		if h.latestAt < 0 && h.latest != h.first {
			h.restated = h.latest
		}
	}
	if plan.ClipTo > 0 && len(h.turns) > 0 {
		h.cutResults(len(h.turns)-1, plan.ClipTo+len(clippedNote), func(text string) string { return excerpt(text, plan.ClipTo) + clippedNote })
	}
	h.restateGuides()
	h.dropReplays()
	for i := range h.turns {
		h.turns[i].InputTokens = 0
	}
}

// cutResults replaces the results of a turn that are longer than some bytes, or that have media.
func (h *history) cutResults(at, longest int, cut func(string) string) {
	turn := &h.turns[at]
	turn.Results = slices.Clone(turn.Results)
	for i, r := range turn.Results {
		if len(r.Text) > longest || slices.ContainsFunc(turn.Media, func(m llm.Media) bool { return m.CallID == r.ID }) {
			turn.Results[i].Text = cut(r.Text)
		}
	}
	turn.Media = slices.DeleteFunc(slices.Clone(turn.Media), func(m llm.Media) bool { return m.CallID != "" })
}

// excerpt keeps about so many bytes of a text: its start and its end.
func excerpt(text string, bytes int) string {
	kept := process.Excerpt{Head: bytes * 3 / 4, Tail: bytes / 4}
	_, _ = kept.Write([]byte(text))
	return kept.String()
}

// sizeAfter estimates the input tokens of the next request from its text alone, were a compaction applied.
func (c *conversation) sizeAfter(plan compaction) int64 {
	h, request := c.clone(), c.request()
	h.compact(&plan)
	shorter := h.sent()
	shorter.System = request.System
	shorter.Tools = request.Tools
	return provider.EstimateInput(shorter)
}

// compactAhead shortens a conversation that leaves too little of a known window for the reply.
func (c *conversation) compactAhead(ctx context.Context) error {
	window := c.model.Window()
	if window == 0 || len(c.turns) == 0 || c.tuning.NoCompact {
		return nil
	}
	limit := window - min(window/4, cmp.Or(c.MaxTokens, c.tuning.ReplyTokens, provider.DefaultMaxTokens))
	counted := provider.EstimateInput(c.request())
	if counted <= limit {
		return nil
	}
	_, err := c.shorten(ctx, c.asEstimated(limit, counted))
	return err
}

// compactRefused shortens a conversation that the server has found too long, and reports whether it could.
func (c *conversation) compactRefused(ctx context.Context) (bool, error) {
	if len(c.turns) == 0 || c.tuning.NoCompact {
		return false, nil
	}
	limit := c.sizeAfter(compaction{}) * 3 / 4
	if window := c.model.Window(); window > 0 {
		limit = min(limit, c.asEstimated(window*3/4, provider.EstimateInput(c.request())))
	}
	return c.shorten(ctx, limit)
}

// asEstimated converts a number of the server's tokens to the estimates of sizeAfter, given its count of the
// conversation. Many tokenizers give digits and code more tokens than the estimate does.
func (c *conversation) asEstimated(tokens, counted int64) int64 {
	const mostError = 3
	return int64(float64(tokens) / min(max(float64(counted)/float64(c.sizeAfter(compaction{})), 1), mostError))
}

// shorten brings the conversation well under a limit, so that the next turns fit too. It drops old tool results,
// and summarises earlier turns only if that is not enough. It reports whether the conversation is shorter.
func (c *conversation) shorten(ctx context.Context, limit int64) (bool, error) {
	const leastGain, mostSummary = 50, 8000
	last, before := len(c.turns)-1, c.sizeAfter(compaction{})
	fixed := c.sizeAfter(compaction{Summarised: len(c.turns)})
	room := max(limit-fixed, limit/8)
	roomy, enough := fixed+room/2, fixed+room*3/4

	var plan compaction
	plan.Dropped = firstThat(last, func(n int) bool { return c.sizeAfter(compaction{Dropped: n}) <= roomy })
	// The last results are new to the model, so a summary cannot stand for them. They are cut to fit afterwards.
	summaryTokens := min(room/4, mostSummary)
	if withoutLast := c.sizeAfter(compaction{Dropped: last, ClipTo: leastResult}); c.sizeAfter(plan) > enough && withoutLast-fixed > 2*summaryTokens {
		plan = compaction{Summarised: last}
		if last == 0 || c.sizeAfter(compaction{Summarised: last, ClipTo: leastResult}) > roomy {
			plan.Summarised++
		}
		var err error
		plan.Summary, err = c.summarise(ctx, plan.Summarised, limit, summaryTokens)
		if err != nil {
			return false, err
		}
	}
	if c.sizeAfter(plan) > fixed+room {
		const bytesPerToken = 4
		most := int(room) * bytesPerToken
		plan.ClipTo = leastResult + most - firstThat(most, func(cut int) bool {
			clipped := plan
			clipped.ClipTo = leastResult + most - cut
			return c.sizeAfter(clipped) <= enough
		})
	}
	after := c.sizeAfter(plan)
	if before-after < leastGain {
		return false, nil
	}
	c.record("compaction", joinSections(fmt.Sprintf("From about %d tokens to %d: %s.", before, after, plan.describe()), plan.Summary))
	c.host.Notice(fmt.Sprintf("a conversation filled the context window of %s, so it was compacted; `show` says what was left out, and compact: false turns this off", c.model))
	return true, c.save(entry{Compaction: &plan})
}

// firstThat returns the least number up to most for which something holds that then holds for all above, or most.
func firstThat(most int, holds func(int) bool) int {
	low := 0
	for low < most {
		if middle := (low + most) / 2; holds(middle) {
			most = middle
		} else {
			low = middle + 1
		}
	}
	return low
}

func (plan *compaction) describe() string {
	var steps []string
	if plan.Dropped > 0 {
		steps = append(steps, fmt.Sprintf("dropped the tool results up to turn %d", plan.Dropped))
	}
	if plan.Summarised > 0 {
		steps = append(steps, fmt.Sprintf("summarised up to turn %d", plan.Summarised))
	}
	if plan.ClipTo > 0 {
		steps = append(steps, fmt.Sprintf("cut the last results to %d bytes", plan.ClipTo))
	}
	return strings.Join(steps, ", ")
}

// summarise has the model sum up the first turns, in a request of at most limit tokens.
func (c *conversation) summarise(ctx context.Context, turns int, limit, summaryTokens int64) (string, error) {
	const tries, bytesPerToken, leastOutput, leastWords = 4, 3, 128, 20
	pieces := []string{"Task:\n" + c.first.Text}
	if c.summary != "" {
		pieces = append(pieces, "Summary of earlier turns:\n"+c.summary)
	}
	if c.restated != nil {
		pieces = append(pieces, "User:\n"+c.restated.Text)
	}
	pieces = append(pieces, transcript(c.turns[:turns])...)
	call := c.providerCall()
	call.MaxTokens = 0
	call.DefaultTokens = max(leastOutput, summaryTokens)
	// Reasoning counts against the limit too, and a large window has room for it.
	call.DefaultTokens = max(call.DefaultTokens, min(limit/8, provider.DefaultMaxTokens))
	budget := limit * 3 / 4
	words := max(summaryTokens/2, leastWords)
	for try := 1; try <= tries; try++ {
		response, err := c.model.Send(ctx, call, llm.Request{
			System:  summarySystem,
			Context: "<transcript>\n" + fitPieces(pieces, budget) + "\n</transcript>",
			Prompt:  fmt.Sprintf("Summarise this transcript in at most %d words.", words),
		})
		switch {
		case isOverflow(err) && try < tries, err == nil && response.Ending == llm.Overflowed:
			budget /= 2
			continue
		case err != nil:
			return "", err
		case response.Ending == llm.Truncated:
			// The end of a summary holds what is left to do, so half of one would pass for finished work.
			words = max(words/2, leastWords)
			call.DefaultTokens = max(call.DefaultTokens, min(2*call.DefaultTokens, limit/4, provider.DefaultMaxTokens))
			continue
		}
		if response.Ending == llm.Refused || strings.TrimSpace(response.Text) == "" {
			c.host.Notice(fmt.Sprintf("%s gave no summary, so a compacted conversation has only excerpts of its earlier turns", c.model))
			return fitPieces(pieces[1:], summaryTokens), nil
		}
		return excerpt(strings.TrimSpace(response.Text), int(call.DefaultTokens)*2*bytesPerToken), nil
	}
	return "", effect.Failf(effect.KindContext, "the conversation does not fit the context window of %s, and its summary was cut off %d times; split the task, or use a model with a larger window", c.model, tries)
}

// transcript writes turns as text, a piece for each message, call and result.
func transcript(turns []llm.Turn) (pieces []string) {
	for _, turn := range turns {
		if turn.Said != "" {
			pieces = append(pieces, "Agent:\n"+turn.Said)
		}
		for i, call := range turn.Calls {
			pieces = append(pieces, fmt.Sprintf("Agent called %s:\n%s", call.Name, call.Input))
			if i < len(turn.Results) && turn.Results[i].Text != droppedResult {
				pieces = append(pieces, "Result:\n"+turn.Results[i].Text)
			}
		}
		if turn.Text != "" {
			pieces = append(pieces, "User:\n"+turn.Text)
		}
	}
	return pieces
}

// fitPieces joins pieces within some tokens, by cutting the longest ones first.
func fitPieces(pieces []string, tokens int64) string {
	join := func(longest int) string {
		cut := make([]string, len(pieces))
		for i, piece := range pieces {
			cut[i] = excerpt(piece, longest)
		}
		return strings.Join(cut, "\n\n")
	}
	most := len(slices.MaxFunc(pieces, func(a, b string) int { return len(a) - len(b) })) + leastResult
	text := join(most - firstThat(most-leastResult, func(cut int) bool { return provider.EstimateTokens(join(most-cut)) <= tokens }))
	if size := provider.EstimateTokens(text); size > tokens {
		text = excerpt(text, int(int64(len(text))*tokens/size))
	}
	return text
}
