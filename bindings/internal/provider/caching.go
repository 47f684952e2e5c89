package provider

import (
	"context"
	"sync"
	"time"

	"github.com/baton/baton/bindings/internal/backend/wire"
	"github.com/baton/baton/bindings/internal/promptcache"
	"github.com/baton/baton/bindings/llm"
)

// Foresight is what a call knows of the requests that may read its own from the provider's cache.
type Foresight struct {
	// These count the other calls that have not ended, and that are the same up to the end of the tools, the project's
	// part of the system prompt, all of that prompt, and each block of the opening.
	Tools, Briefing, System int
	Opening                 []int
	Sequel                  promptcache.Sequel
	// AnswerTool is the tool whose call ends the conversation.
	AnswerTool string
}

// cacheRules have lives that are a little less than the providers', and sizes at four bytes for a token.
var cacheRules = map[llm.Dialect]promptcache.Rules{
	llm.NoMarks:      {Least: wire.OpenAICacheable, Life: 4 * time.Minute, Automatic: true},
	llm.CacheControl: {Least: wire.ClaudeCacheable, Life: 290 * time.Second},
	llm.Breakpoints:  {Least: wire.OpenAICacheable, Life: 29 * time.Minute},
}

// A cachePlanner does the locking and waiting for a model's [promptcache.Planner].
type cachePlanner struct {
	mu      sync.Mutex
	planner promptcache.Planner
	// written has a channel for each prefix that requests wait for. It is closed when its writer begins or fails.
	written map[uint64]chan struct{}
}

// A flight is a planned request on its way. The nil flight is one that no cache has a use for.
type flight struct {
	cache      *cachePlanner
	request    promptcache.Request
	plan       promptcache.Plan
	answerTool string
	landed     sync.Once
}

func (m *Model) dialect(state modelState) llm.Dialect {
	if state.without[llm.CacheMarks] {
		return llm.NoMarks
	}
	return m.CacheDialect(state.apiName, state.server)
}

// TakesMarks reports whether the model, as far as is known, is told what to cache.
func (m *Model) TakesMarks() bool { return m.dialect(m.known()) != llm.NoMarks }

// planCache gives a request its marks, and the caller must end the flight. If the request has had to wait for another,
// it reports so instead. It must then be fitted again, since the other may have met a refusal.
func (s *sending) planCache(ctx context.Context, request *llm.Request, state modelState) (_ *flight, waited bool) {
	dialect := s.model.dialect(state)
	request.Cache.Dialect = dialect
	if dialect == llm.NoMarks {
		request.Layout.Prompt = nil
	}
	shape, worthPlanning := outline(request, s.call.Foresight, state.apiName)
	if !worthPlanning {
		return nil, false
	}
	// A server that is not known to take breakpoints is spared them where they could save nothing.
	if dialect == llm.Breakpoints && !s.model.IsNewGPT() && shape.size < wire.OpenAICacheable {
		request.Cache.Dialect = llm.NoMarks
	}
	if !state.without[llm.CacheMarks] {
		request.Cache.Key = shape.routingKey()
	}
	if s.readySince.IsZero() {
		s.readySince = time.Now()
	}
	shape.Since = s.readySince
	plan, written := s.model.cache.plan(cacheRules[dialect], shape.Request)
	if written != nil {
		select {
		case <-written:
		case <-time.After(time.Until(plan.Until)):
		case <-ctx.Done():
		}
		return nil, true
	}
	for _, at := range plan.Marks {
		request.Cache.Marks = append(request.Cache.Marks, shape.ends[at])
	}
	return &flight{cache: &s.model.cache, request: shape.Request, plan: plan, answerTool: s.call.Foresight.AnswerTool}, false
}

// plan returns a channel too if the request has to wait.
func (c *cachePlanner) plan(rules promptcache.Rules, request promptcache.Request) (promptcache.Plan, <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	// What was sent under other rules, before the server was known, has left nothing to read.
	if c.planner.Rules != rules {
		c.planner = promptcache.Planner{Rules: rules}
	}
	plan := c.planner.Plan(time.Now(), request)
	if plan.Until.IsZero() {
		return plan, nil
	}
	if c.written == nil {
		c.written = map[uint64]chan struct{}{}
	}
	if c.written[plan.Awaited] == nil {
		c.written[plan.Awaited] = make(chan struct{})
	}
	return plan, c.written[plan.Awaited]
}

// watch returns the context under which to send the request.
func (f *flight) watch(ctx context.Context) context.Context {
	if f == nil {
		return ctx
	}
	return wire.WithBegun(ctx, func() { f.land(true) })
}

// end takes the reply, or nil if there is none.
func (f *flight) end(response *llm.Response) {
	if f == nil {
		return
	}
	f.land(response != nil)
	if response == nil {
		return
	}
	goesOn := response.Ending == llm.Paused
	for _, call := range response.ToolCalls {
		goesOn = goesOn || call.Name != f.answerTool
	}
	f.cache.mu.Lock()
	defer f.cache.mu.Unlock()
	f.cache.planner.Answered(f.request, goesOn)
}

// land lets the requests that wait for this one plan again.
func (f *flight) land(begun bool) {
	f.landed.Do(func() {
		c := f.cache
		c.mu.Lock()
		defer c.mu.Unlock()
		if begun {
			c.planner.Began(time.Now(), f.plan)
		} else {
			c.planner.Failed(f.plan)
		}
		for _, key := range f.plan.Leads {
			if written := c.written[key]; written != nil {
				close(written)
				delete(c.written, key)
			}
		}
	})
}
