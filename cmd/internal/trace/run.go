package trace

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/cmd/internal/otlp"
	"github.com/baton/baton/runtime/effect"
)

// A run is one trace, in which each attempt is a span at the top. A reused call has no span, since the attempt that
// made it sent one.
type run struct {
	id, traceID, parentID string
	export                func(otlp.Span)
	// content says that prompts, answers and messages may be sent.
	content bool

	attempt *otlp.Span
	number  int
	spans   int
	now     int64
	// calls are those whose spans are open, by the ID of their latest part.
	calls map[int]*call
}

func hexID(digits int, parts ...any) string {
	sum := sha256.Sum256(fmt.Appendln(nil, parts...))
	return hex.EncodeToString(sum[:])[:digits]
}

func (r *run) begin(parentID, operation, subject string) *otlp.Span {
	r.spans++
	return &otlp.Span{
		TraceID: r.traceID, ID: hexID(16, r.id, r.number, r.spans), ParentID: parentID, Name: strings.TrimSpace(operation + " " + subject),
		Start: r.now, Attributes: otlp.Attributes{"gen_ai.operation.name": operation},
	}
}

func (r *run) end(span *otlp.Span) {
	span.End = cmp.Or(span.End, r.now)
	r.export(*span)
}

// fail marks a span. A message can quote a prompt or an answer, so it counts as content.
func (r *run) fail(span *otlp.Span, kind, message string) {
	span.Attributes["error.type"] = kind
	span.Error = kind
	if r.content {
		span.Error = cmp.Or(message, kind)
	}
}

func (r *run) apply(event effect.Event) {
	r.now = event.Time
	switch c := r.calls[event.Call]; {
	case event.Type == effect.EventAttempt:
		r.number = event.Attempt.Number
		r.attempt = r.begin(r.parentID, "invoke_workflow", event.Attempt.Workflow)
		maps.Copy(r.attempt.Attributes, otlp.Attributes{
			"gen_ai.agent.name": event.Attempt.Workflow, "baton.run": r.id, "baton.attempt": r.number, "baton.offline": event.Attempt.Offline,
		})
	case event.Type == effect.EventEnd:
		r.endAttempt(event.Outcome)
	case event.Type == effect.EventQueued:
		r.queue(event)
	case c != nil:
		if c.apply(event) {
			delete(r.calls, event.Call)
			c.end()
		}
	}
}

func (r *run) endAttempt(outcome *effect.Outcome) {
	r.endCalls(false)
	if r.attempt == nil {
		return
	}
	maps.Copy(r.attempt.Attributes, otlp.Attributes{
		"baton.status": string(outcome.Status), "baton.calls.live": outcome.Calls.Live, "baton.calls.reused": outcome.Calls.Reused,
	})
	if outcome.Error != nil && outcome.Status != effect.Waiting {
		r.fail(r.attempt, outcome.Error.Kind, outcome.Error.Message)
	} else if outcome.Status == effect.Incomplete {
		r.fail(r.attempt, string(outcome.Status), "")
	}
	r.end(r.attempt)
}

// endCalls ends the agents that no further part has followed. Only with all does it end those at work, which a reload
// may adopt.
func (r *run) endCalls(all bool) {
	for _, id := range slices.Sorted(maps.Keys(r.calls)) {
		if c := r.calls[id]; all || c.span.End != 0 {
			delete(r.calls, id)
			c.end()
		}
	}
}

func (r *run) queue(event effect.Event) {
	if before := r.calls[event.Follows]; before != nil && event.Part {
		delete(r.calls, event.Follows)
		r.calls[event.Call] = before
		before.span.End = 0
		before.mayGoOn = false
		return
	}
	if event.Class == effect.File || event.Op == "sleep" {
		return
	}
	parentID := r.attempt.ID
	if outer := r.calls[cmp.Or(event.Parent, event.Within)]; outer != nil {
		parentID = outer.spanFor(event.ToolCall).ID
	}
	c := &call{run: r, model: event.Model, since: r.now}
	r.calls[event.Call] = c
	if event.Class == effect.Agent {
		c.span = r.beginAgent(parentID, event)
	} else {
		c.span = r.begin(parentID, event.Op, "")
		clear(c.span.Attributes)
		if r.content {
			c.span.Attributes["baton.label"] = event.Label
		}
	}
	maps.Copy(c.span.Attributes, otlp.Attributes{"baton.call": event.Call, "baton.phase": event.Phase})
	if event.Site.Line > 0 {
		maps.Copy(c.span.Attributes, otlp.Attributes{"code.file.path": event.Site.File, "code.line.number": event.Site.Line})
	}
}

func (r *run) beginAgent(parentID string, event effect.Event) *otlp.Span {
	prompt, label := gjson.ParseBytes(event.Request["prompt"]).Str, event.Label
	if !r.content && (event.Parent != 0 || quotes(label, prompt)) {
		label = ""
	}
	span := r.begin(parentID, "invoke_agent", cmp.Or(event.Role, label))
	span.Attributes["gen_ai.agent.name"] = cmp.Or(event.Role, label)
	span.Attributes["baton.label"] = label
	if r.content {
		span.Attributes["gen_ai.input.messages"] = messages("user", strings.TrimSpace(string(event.Request["context"])+"\n\n"+prompt))
	}
	return span
}

// quotes reports whether a label may be the start of a prompt, as that of a call which was given none is.
func quotes(label, prompt string) bool {
	letters := func(text string) string {
		return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), "")
	}
	return prompt == "" || strings.HasSuffix(label, "…") || strings.HasPrefix(letters(prompt), letters(label))
}

func messages(role, text string) string {
	encoded, _ := effect.JSON([]any{map[string]any{"role": role, "parts": []any{map[string]string{"type": "text", "content": shorten(text)}}}})
	return string(encoded)
}

// shorten keeps a span under the size that collectors take.
func shorten(text string) string {
	const longest = 64 << 10
	return strings.ToValidUTF8(text[:min(len(text), longest)], "")
}
