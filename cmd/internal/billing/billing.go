// Package billing bills the requests to a scripted server by the providers' published rules for prompt caching. It is for
// tests and benchmarks, and knows nothing of how baton plans its marks.
//
// Both providers keep a prefix only where a request marks it, from a least length, and once that request has been read.
// Anthropic takes four marks, counting one on the request as a whole, and looks back 20 blocks from each. OpenAI, from
// gpt-5.6, looks only at the marks. Unless its mode is explicit it adds one at the end, and looks at 20 earlier ends of
// messages and at the end of the developer's. Nothing expires, since no job here pauses for minutes.
package billing

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/baton/baton/bindings/llm/llmtest"
)

// Claude and GPT are the models whose rules and prices apply. Any other name with "claude" in it is billed as the first.
const (
	Claude = "claude-sonnet-5-6"
	GPT    = "gpt-6.2-sol"
)

// Their prices, which are the same, in US dollars for a token.
const (
	Input  = 2e-6
	Output = 10e-6
	Read   = 0.05 * Input
	Write  = 1.25 * Input
	// hourWrite is for a mark with a life of an hour.
	hourWrite = 2 * Input
)

// Least returns the tokens of the shortest prefix that a model keeps.
func Least(model string) int {
	if strings.Contains(model, "claude") {
		return 512
	}
	return 1024
}

// A Bill is what some requests have used. Input includes Read and Written.
type Bill struct {
	Requests, Input, Output, Read, Written int
	// Writes counts the requests that wrote anything.
	Writes  int
	Dollars float64
}

// A Cache is the prompt cache and the bill of one account.
type Cache struct {
	// Reading is the time that the model takes to read a request. Until then nothing that it writes can be read.
	Reading time.Duration

	mu   sync.Mutex
	kept map[prefixKey]bool
	bill Bill
}

// Bill returns the total so far.
func (c *Cache) Bill() Bill {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.bill
}

// Charge returns a reply with the usage of its request, or a refusal if the request breaks a rule.
func (c *Cache) Charge(request llmtest.Request, reply llmtest.Reply) llmtest.Reply {
	const mostMarks = 4
	prompt := parse(request)
	writable, readable := prompt.openAIPlaces()
	if prompt.claude {
		writable, readable = prompt.claudePlaces()
	}
	if len(writable) > mostMarks && prompt.claude {
		return llmtest.Reply{Status: 400, ErrorMessage: fmt.Sprintf("A maximum of 4 blocks with cache_control may be provided. Found %d.", len(writable))}
	}
	writable = slices.DeleteFunc(writable[max(0, len(writable)-mostMarks):], func(at int) bool { return prompt.blocks[at].tokens < Least(request.Model) })

	read := c.longestKept(prompt, readable)
	time.Sleep(c.Reading)

	c.mu.Lock()
	defer c.mu.Unlock()
	end := read
	for _, at := range writable {
		if written := prompt.blocks[at]; written.tokens > end {
			c.kept[written.key] = true
			c.bill.Dollars += float64(written.tokens-end) * written.writePrice
			end = written.tokens
		}
	}
	reply.InputTokens = prompt.blocks[len(prompt.blocks)-1].tokens
	reply.CacheReadTokens = read
	reply.CacheWriteTokens = end - read
	reply.OutputTokens = Tokens(reply.Text)
	for _, call := range reply.ToolCalls {
		reply.OutputTokens += Tokens(call.Name + call.Input)
	}
	c.add(reply)
	return reply
}

func (c *Cache) longestKept(p *prompt, places []int) (tokens int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.kept == nil {
		c.kept = map[prefixKey]bool{}
	}
	for _, at := range places {
		if c.kept[p.blocks[at].key] {
			tokens = max(tokens, p.blocks[at].tokens)
		}
	}
	return tokens
}

// add leaves out the price of the writes, which depends on their marks.
func (c *Cache) add(reply llmtest.Reply) {
	b := &c.bill
	b.Requests++
	b.Input += reply.InputTokens
	b.Output += reply.OutputTokens
	b.Read += reply.CacheReadTokens
	b.Written += reply.CacheWriteTokens
	if reply.CacheWriteTokens > 0 {
		b.Writes++
	}
	uncached := reply.InputTokens - reply.CacheReadTokens - reply.CacheWriteTokens
	b.Dollars += float64(uncached)*Input + float64(reply.CacheReadTokens)*Read + float64(reply.OutputTokens)*Output
}

const lookBack = 20

// claudePlaces returns the indexes of the blocks at which the request writes, and at which it looks.
func (p *prompt) claudePlaces() (writable, readable []int) {
	for at, b := range p.blocks {
		if !b.marked {
			continue
		}
		writable = append(writable, at)
		for back := at; back >= 0 && at-back < lookBack; back-- {
			readable = append(readable, back)
		}
	}
	return writable, readable
}

func (p *prompt) openAIPlaces() (writable, readable []int) {
	var endings []int
	for at, b := range p.blocks {
		if b.marked {
			writable = append(writable, at)
		}
		if b.endsMessage {
			endings = append(endings, at)
		}
	}
	readable = slices.Clone(writable)
	if p.explicit || len(endings) == 0 {
		return writable, readable
	}
	readable = append(readable, endings[max(0, len(endings)-1-lookBack):]...)
	if p.developerEnd >= 0 {
		readable = append(readable, p.developerEnd)
	}
	return slices.Compact(append(writable, endings[len(endings)-1])), readable
}
