package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
)

func TestWhatAModelIsKnownToRefuseIsNotInItsFirstBatch(t *testing.T) {
	t.Parallel()
	const source = `const context = 'shared '.repeat(2000)
		return Promise.all(['a', 'b', 'c'].map(name => agent(name, { context, effort: 'none', temperature: 0.5 })))`
	cases := []string{
		// The API, the model, and what it refuses.
		`anthropic claude-sonnet-5-6 effort":"(none|minimal)|"temperature`,
		`anthropic claude-haiku-4-5 effort`,
		`responses gpt-6.1-sol effort":"(none|minimal)|"temperature`,
		`responses gpt-5.2 prompt_cache_(breakpoint|options)`,
		`responses gpt-4o effort|prompt_cache_(breakpoint|options)|"max_output_tokens":32000`,
		`chat gpt-5.2 "max_tokens"`,
	}
	subtestsAtOnce(t, cases, func(t *testing.T, name string) {
		words := strings.Fields(name)
		p, batches := batchProject(t, words[0], source, func(r llmtest.Request) llmtest.Reply {
			if refused := regexp.MustCompile(words[2]).Find(r.Body); refused != nil {
				t.Errorf("%s was sent", refused)
			}
			return clitest.Echo(r)
		})
		p.Run("run", "w", "--batch", "--model", "mock/"+words[1]).Exits(0)
		wantSizes(t, batches, 3)
	})
}
