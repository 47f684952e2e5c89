package trace

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/cmd/internal/otlp"
	"github.com/baton/baton/runtime/effect"
)

const toolName, toolCallID = "gen_ai.tool.name", "gen_ai.tool.call.id"

// A call is an open span. An agent's has a span under it for each model request and each tool call.
type call struct {
	run   *run
	span  *otlp.Span
	model string
	usage effect.Usage
	// since is when the next model request can have begun. Events mark only the end of one.
	since int64
	// tools are the tool calls without a result, oldest first.
	tools []*otlp.Span
	// mayGoOn says that the script may run a function, and then another part of this agent.
	mayGoOn bool
}

// apply reports whether the call is over.
func (c *call) apply(event effect.Event) (over bool) {
	switch event.Type {
	case effect.EventStarted:
		c.since = event.Time
	case effect.EventSpent:
		// A request that the server refused costs nothing, and has its span from the retry or the failure.
		if *event.Usage != (effect.Usage{}) {
			c.run.end(c.endedRequest(*event.Usage))
		}
	case effect.EventStep:
		c.addStep(event.Step)
	case effect.EventEntry:
		c.mayGoOn = event.Entry.ID != ""
	case effect.EventCancelled:
		c.run.fail(c.span, "cancelled", "")
		return true
	case effect.EventFinished:
		c.finish(event)
		return !c.mayGoOn || event.Failure != nil
	default:
	}
	return false
}

func (c *call) finish(event effect.Event) {
	c.span.End = event.Time
	c.span.Attributes["baton.from"] = event.From
	if event.CountedFailure() != nil {
		if c.isAgent() && event.Failure.Kind == effect.KindRequest {
			c.addRefusal(event.Failure.Kind, event.Failure.Message)
		}
		c.run.fail(c.span, event.Failure.Kind, event.Failure.Message)
	} else if c.run.content && c.isAgent() {
		answer := gjson.ParseBytes(event.Value)
		if c.mayGoOn {
			answer = answer.Get("answer")
		}
		c.span.Attributes["gen_ai.output.messages"] = messages("assistant", answer.String())
	}
}

func (c *call) isAgent() bool { return c.span.Attributes["gen_ai.operation.name"] != nil }

// isCodingAgent says that the call is one request, inside which its tools and retries happen.
func (c *call) isCodingAgent() bool {
	provider, _, _ := strings.Cut(c.model, "/")
	return provider == "claude-code" || provider == "codex"
}

// endedRequest returns the span of the model request that has just ended.
func (c *call) endedRequest(usage effect.Usage) *otlp.Span {
	_, model, _ := strings.Cut(c.model, "/")
	// A provider's search is a request inside a tool call.
	span := c.run.begin(cmp.Or(c.tool(toolName, "search"), c.span).ID, "chat", model)
	span.Start = c.since
	span.Client = true
	c.describe(span, usage)
	c.usage = c.usage.Plus(usage)
	c.since = c.run.now
	return span
}

// addRefusal is for a request that the server did not answer, and that has no usage to mark its end.
func (c *call) addRefusal(kind, message string) {
	span := c.endedRequest(effect.Usage{})
	c.run.fail(span, kind, message)
	c.run.end(span)
}

// providerNames are the conventions' own names for providers. Any other keeps the name that it has in baton.
var providerNames = map[string]string{
	"bedrock": "aws.bedrock", "vertex": "gcp.vertex_ai", "gemini": "gcp.gemini", "azure": "azure.ai.openai",
	"claude-code": "anthropic", "codex": "openai", "mistral": "mistral_ai", "xai": "x_ai", "watsonx": "ibm.watsonx.ai",
}

func providerName(provider, model string) string {
	if provider == "azure" && strings.Contains(model, "claude") {
		return "azure.ai.inference"
	}
	return cmp.Or(providerNames[provider], provider)
}

func (c *call) describe(span *otlp.Span, usage effect.Usage) {
	provider, model, _ := strings.Cut(c.model, "/")
	maps.Copy(span.Attributes, otlp.Attributes{
		"gen_ai.provider.name": providerName(provider, model), "gen_ai.request.model": model,
		"gen_ai.usage.input_tokens": usage.Input, "gen_ai.usage.output_tokens": usage.Output,
		"gen_ai.usage.cache_read.input_tokens": usage.CacheRead, "gen_ai.usage.cache_creation.input_tokens": usage.CacheWrite,
	})
	if cost := usage.Bill().CostUSD; cost != nil {
		span.Attributes["baton.cost_usd"] = *cost
	}
}

func (c *call) addStep(step *effect.Step) {
	switch step.Kind {
	case "model":
		c.model = step.Text
	case "tool_call":
		span := c.run.begin(c.span.ID, "execute_tool", step.Tool)
		span.Attributes[toolName] = step.Tool
		span.Attributes[toolCallID] = step.ID
		if c.run.content {
			span.Attributes["gen_ai.tool.call.arguments"] = shorten(step.Text)
		}
		c.tools = append(c.tools, span)
	case "tool_result":
		c.endTool(cmp.Or(c.tool(toolCallID, step.ID), c.tool(toolName, step.Tool)), step)
		if !c.isCodingAgent() {
			c.since = c.run.now
		}
	case "retry":
		if !c.isCodingAgent() {
			c.addRefusal("retry", step.Text)
		}
	case "correction":
		for len(c.tools) > 0 {
			c.endTool(c.tools[0], &effect.Step{Text: step.Text, Error: true})
		}
	}
}

// tool returns the oldest open tool call that has an attribute's value, or nil.
func (c *call) tool(attribute, value string) *otlp.Span {
	if at := slices.IndexFunc(c.tools, func(span *otlp.Span) bool { return span.Attributes[attribute] == value }); at >= 0 && value != "" {
		return c.tools[at]
	}
	return nil
}

// spanFor returns the span under which this agent makes another call: that of the tool call which delegated, or of
// the one at work.
func (c *call) spanFor(toolCall string) *otlp.Span {
	return cmp.Or(c.tool(toolCallID, toolCall), cmp.Or(c.tools...), c.span)
}

func (c *call) endTool(span *otlp.Span, result *effect.Step) {
	if span == nil {
		return
	}
	c.tools = slices.DeleteFunc(c.tools, func(open *otlp.Span) bool { return open == span })
	if result.Error {
		c.run.fail(span, "tool_error", shorten(result.Text))
	} else if c.run.content {
		span.Attributes["gen_ai.tool.call.result"] = shorten(result.Text)
	}
	c.run.end(span)
}

func (c *call) end() {
	for len(c.tools) > 0 {
		c.endTool(c.tools[0], &effect.Step{})
	}
	if c.isAgent() {
		c.describe(c.span, c.usage)
	}
	c.run.end(c.span)
}
