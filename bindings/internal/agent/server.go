package agent

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"sync"

	"github.com/baton/baton/bindings/internal/backend/anthropic"
	"github.com/baton/baton/bindings/internal/backend/openai"
	"github.com/baton/baton/bindings/internal/backend/wire"
	"github.com/baton/baton/bindings/internal/models"
	"github.com/baton/baton/bindings/internal/retry"
	"github.com/baton/baton/bindings/llm"
	"github.com/baton/baton/runtime/effect"
)

// A server is one model, and what this attempt has learnt of it.
type server struct {
	model models.Model
	// api is nil for a coding agent.
	api  llm.Model
	gate *retry.Gate

	// measured ends once the model has completed a request.
	measured     context.Context //nolint:containedctx // It is a signal that context.AfterFunc can wait on.
	markMeasured context.CancelFunc
	warnOnce     sync.Once

	mu sync.Mutex
	// largest holds the most input, output and cost that any one request has used.
	largest effect.Usage
	// The rest is what the server has refused. without is replaced, never changed, since requests share it.
	without      map[llm.Parameter]bool
	temperatures map[float64]bool
	efforts      map[string]bool
	outputLimit  int64
}

var apis = map[string]func(wire.Endpoint, string) llm.Model{
	models.Anthropic: anthropic.New,
	models.Responses: openai.NewResponses,
	models.Chat:      openai.NewChat,
}

// serverFor takes the address and key from this machine's settings, never from a request.
func (s *Service) serverFor(name string) (*server, error) {
	return s.servers.get(name, func() (*server, error) {
		model, err := s.catalog.Lookup(name)
		if err == nil {
			err = s.checkUsable(model, true)
		}
		if err != nil {
			return nil, effect.Stopf(effect.KindConfig, "%s", err)
		}
		found := &server{model: model, temperatures: map[float64]bool{}, efforts: map[string]bool{}, outputLimit: defaultMaxTokens}
		found.measured, found.markMeasured = context.WithCancel(context.Background())
		if connect, ok := apis[model.API]; ok {
			found.api = connect(wire.Endpoint{BaseURL: model.BaseURL, Key: model.Key, Provider: model.Name, Official: model.Official}, model.ID)
		}
		found.gate, err = s.gates.get(model.Name, func() (*retry.Gate, error) { return &retry.Gate{}, nil })
		return found, err
	})
}

// nearerEffort gives the level to try when one is refused. After the middle levels there is none.
var nearerEffort = map[string]string{"max": "xhigh", "xhigh": "high", "none": "minimal", "minimal": "low"}

// tune sets a request's parameters to the nearest to the call's that the server has not refused.
func (j *job) tune(request *llm.Request) {
	j.mu.Lock()
	defer j.mu.Unlock()
	request.Without, request.Temperature, request.Effort = j.without, j.Temperature, j.Effort
	request.MaxTokens = cmp.Or(j.MaxTokens, min(j.outputLimit, cmp.Or(j.roomForOutput, j.outputLimit)))
	if j.Temperature != nil && j.temperatures[*j.Temperature] {
		request.Temperature = nil
	}
	for j.efforts[request.Effort] {
		request.Effort = nearerEffort[request.Effort]
	}
}

// concede notes the parameter of a request that the server objects to. It reports whether the request is
// worth sending again.
func (j *job) concede(request llm.Request, refusal *llm.Error) bool {
	const leastOutput = 1024
	j.mu.Lock()
	defer j.mu.Unlock()
	switch parameter := refusal.Parameter; {
	case parameter == llm.Temperature && request.Temperature != nil:
		j.temperatures[*request.Temperature] = true
	case parameter == llm.Effort && request.Effort != "":
		j.efforts[request.Effort] = true
	case parameter == llm.MaxTokensValue && j.MaxTokens == 0 && request.MaxTokens > leastOutput:
		// Models' limits are powers of two.
		lower := int64(leastOutput)
		for 2*lower < request.MaxTokens {
			lower *= 2
		}
		// Room left in the context window says nothing of the next call.
		if j.roomForOutput = lower; refusal.Cause != llm.Overflow {
			j.outputLimit = min(j.outputLimit, lower)
		}
	case (parameter == llm.CacheMarks || parameter == llm.StreamUsage || parameter == llm.MaxTokensName) && !request.Without[parameter]:
		without := map[llm.Parameter]bool{parameter: true}
		maps.Copy(without, j.without)
		j.without = without
	default:
		return false
	}
	return true
}

// reportConcessions tells the user how the request that was answered differs from the call.
func (j *job) reportConcessions(request llm.Request) {
	if j.Temperature != nil && request.Temperature == nil {
		j.host.Notice(droppedTemperature(j.model))
	}
	if j.Effort != "" && request.Effort == "" {
		j.host.Notice(fmt.Sprintf("%s does not take an effort, so it is dropped", j.model))
	} else if j.Effort != request.Effort {
		j.host.Notice(fmt.Sprintf("%s does not take effort %s, so %s is used", j.model, j.Effort, request.Effort))
	}
}

func droppedTemperature(model models.Model) string {
	return fmt.Sprintf("%s does not take this temperature, so it is dropped", model)
}
