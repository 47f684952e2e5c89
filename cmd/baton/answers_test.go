package main

import (
	"strings"
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
)

func TestACallWrittenAsTheAnswerIsNotTheAnswer(t *testing.T) {
	const answer = `{"bugs":["one"]}`
	for name, first := range map[string]modelReply{
		"as text":             {Text: `{"name": "submit_result", "arguments": ` + answer + `}`},
		"fenced":              {Text: "Here it is:\n```json\n" + `{"name": "functions.submit_result", "parameters": ` + answer + "}\n```"},
		"encoded twice":       {Text: `{"type": "function", "function": {"name": "submit_result", "arguments": "{\"bugs\":[\"one\"]}"}}`},
		"under its name":      {Text: `{"submit_result": ` + answer + `}`},
		"under a wrapper":     {Text: `{"arguments": ` + answer + `}`},
		"inside a real call":  llmtest.Call("submit_result", `{"name": "submit_result", "arguments": `+answer+`}`),
		"of another tool too": {Text: `{"name": "read", "arguments": {"path": "a.txt"}}`},
	} {
		t.Run(name, func(t *testing.T) {
			p := withModel(t, "return agent('a', { schema: { type: 'object', properties: { bugs: { type: 'array' } } } })", func(r modelRequest) modelReply {
				if r.Turn == 1 {
					return first
				}
				return llmtest.Call("submit_result", answer)
			})
			p.Run("run", "w").Returns(answer)
			wantEqual(t, "it was corrected", len(p.Server.Requests()) > 1, strings.Contains(name, "another tool"))
		})
	}
}

func TestASchemaMayAskForAToolCall(t *testing.T) {
	const call = `{"name":"read","arguments":{"path":"a.txt"}}`
	p := withModel(t, "return agent('a', { schema: { type: 'object', properties: { name: {}, arguments: {} } } })",
		func(modelRequest) modelReply { return modelReply{Text: call} })
	p.Run("run", "w").Returns(call)
}

func TestABugInAScriptToolIsReportedWithItsLine(t *testing.T) {
	p := withModel(t, `const tools = [
  tool({ name: 'meant', run() { throw new Error('no such customer') } }),
  tool({ name: 'misspelt', run: () => custmers[0] }),
  tool({ name: 'careless', run: async input => input.missing.id }),
]
return agent('a', { tools })`, func(r modelRequest) modelReply {
		if r.Turn > 1 {
			return modelReply{Text: "done"}
		}
		return modelReply{ToolCalls: []llmtest.ToolCall{{Name: "meant", Input: "{}"}, {Name: "misspelt", Input: "{}"}, {Name: "careless", Input: "{}"}}}
	})
	result := p.Run("run", "w", "--quiet").Returns("done").Says("tool misspelt", "w.js:3:", "custmers is not defined", "tool careless", "w.js:4:", "TypeError")
	wantEqual(t, "a deliberate error is reported", strings.Contains(result.Stderr, "no such customer"), false)
}
