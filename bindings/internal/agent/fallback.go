package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/baton/baton/bindings/internal/provider"
	"github.com/baton/baton/runtime/effect"
)

// errCached only ends the work: the runtime gives the call the cache's answer.
var errCached = errors.New("the cache has the answer")

// answer gets the outcome from the first of the call's models that can serve it. The next goes on with the conversation.
func (c *conversation) answer(ctx context.Context) (outcome Part, err error) {
	j := c.job
	// A model that has the call's request in a batch goes on, even if one before it is back.
	names, batched := j.models(), provider.BatchedModel(j.host)
	j.wasBatched = batched != ""
	for i := max(slices.Index(names, batched), 0); i < len(names); i++ {
		name := names[i]
		if cache, ok := j.host.(effect.CachingHost); ok && i > 0 && name != batched && cache.TakeCached(ctx, name) {
			return Part{}, errCached
		}
		if j.model, err = j.service.modelFor(ctx, name); err != nil {
			return Part{}, err
		}
		if j.hasFallback = i < len(j.Fallbacks); j.hasFallback && name != batched && j.model.RecentlyOut() {
			continue
		}
		if len(j.Fallbacks) > 0 {
			j.host.Record(effect.Step{Kind: "model", Text: name})
		}
		outcome, err = c.run(ctx)
		outage, ok := errors.AsType[*provider.Outage](err)
		if !ok {
			break
		}
		if err = outage.Err; j.hasFallback {
			j.record("retry", outage.Error())
			j.host.Notice(fmt.Sprintf("%s is %s, so %s answers in its place", name, outageWord(err), j.Fallbacks[i].Model))
		}
	}
	return outcome, withText(err, j.said)
}

func outageWord(err error) string {
	if stop, ok := errors.AsType[*effect.Stop](err); ok && stop.Kind == effect.KindQuota {
		return "out of quota"
	} else if ok && stop.Kind == effect.KindConfig {
		return "unknown to its server"
	}
	return "unavailable"
}

// modelFor takes the address and key from this machine's settings, never from a request.
func (s *Service) modelFor(ctx context.Context, name string) (*provider.Model, error) {
	return s.usable.Get(name, func() (*provider.Model, error) {
		model, err := s.catalog.Lookup(name)
		if err == nil {
			err = s.checkUsable(model, true)
		}
		if err != nil {
			return nil, effect.Stopf(effect.KindConfig, "%s", err)
		}
		return s.pool.Model(ctx, model)
	})
}

// providerCall returns what the job's model needs to know of the call.
func (j *job) providerCall() provider.Call {
	return provider.Call{
		Host: j.host, MaxTokens: j.MaxTokens, DefaultTokens: j.tuning.ReplyTokens, Temperature: j.Temperature, Effort: j.Effort,
		Stall: j.tuning.stall(), HasFallback: j.hasFallback, Batch: j.batch, WasBatched: j.wasBatched, OneRequest: j.format.pack.isShared(),
	}
}
