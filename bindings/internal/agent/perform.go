package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/baton/baton/bindings/internal/provider"
	"github.com/baton/baton/runtime/effect"
)

// A job is one request being performed.
type job struct {
	spec
	service *Service
	tuning  tuning
	host    effect.Host
	format  format
	label   string
	// batch says that its requests go in batches, and wasBatched that an earlier attempt has left one there.
	batch, wasBatched bool

	// model is the one that is answering, and hasFallback says that another comes after it.
	model       *provider.Model
	hasFallback bool
	// said is a model's latest text, for a failure to carry.
	said string
}

func (s *Service) perform(ctx context.Context, host effect.Host, request effect.Request) (any, error) {
	c, err := s.newConversation(ctx, host, request)
	if err != nil {
		return nil, err
	}
	if c.Offline {
		return c.standIn(ctx)
	}
	notices, err := s.CheckHooks(c.Tools)
	if err != nil {
		return nil, err
	}
	for _, text := range notices {
		host.Notice(text)
	}
	outcome, err := c.workInTime(ctx)
	if err != nil && c.format.pack != nil {
		return c.endFailedPack(err)
	}
	if err != nil {
		return nil, err
	}
	return c.finish(outcome)
}

// workInTime holds all the parts of an agent to its timeout. The script's own functions do not count.
func (c *conversation) workInTime(ctx context.Context) (Part, error) {
	if c.tuning.Timeout == 0 {
		return c.work(ctx)
	}
	var earlier time.Duration
	if c.isPart() {
		earlier = c.elapsed
	}
	began, late := time.Now(), effect.Failf(effect.KindTimeout, "no answer within the call's timeout of %s", c.tuning.Timeout)
	ctx, cancel := context.WithTimeoutCause(ctx, time.Duration(c.tuning.Timeout)-earlier, late)
	defer cancel()
	outcome, err := c.work(ctx)
	if c.elapsed = earlier + time.Since(began); errors.Is(err, context.DeadlineExceeded) && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return outcome, err
}

func (s *Service) newJob(host effect.Host, request effect.Request) (j *job, err error) {
	j = &job{service: s, host: host, batch: request.Batch}
	if j.spec, j.tuning, err = s.decode(request); err != nil {
		return nil, err
	}
	j.label = cmp.Or(request.Label, label(j.Prompt))
	if !j.Offline && (s.config.Offline || s.config.DryRun) {
		return nil, effect.Stopf(effect.KindConfig, "a call to %s reached a machine that is offline; start both with --offline, or neither", j.Model)
	}
	if j.format, err = s.formatOf(j.spec); err != nil {
		return nil, err
	}
	if len(j.Items) > 0 {
		j.format = format{pack: newPack(j.Items, j.tuning.Pack, j.format.schema)}
		j.format.pack.byLibrary = j.ByLibrary
	}
	// The request may come from a machine that allows more than this one.
	j.Tools = slices.DeleteFunc(j.Tools, func(name string) bool {
		allowed := s.config.Tools.Allowed(name)
		if !allowed {
			host.Notice(fmt.Sprintf("agents run without %s, which the machine that performs them does not allow (see --allow)", name))
		}
		return !allowed
	})
	return j, nil
}

func (j *job) record(kind, text string) {
	if text != "" {
		j.host.Record(effect.Step{Kind: kind, Text: text})
	}
}
