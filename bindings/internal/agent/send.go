package agent

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/baton/baton/bindings/internal/retry"
	"github.com/baton/baton/bindings/llm"
	"github.com/baton/baton/runtime/effect"
)

// send gets one reply, through as many requests as that takes.
func (j *job) send(ctx context.Context, request llm.Request) (llm.Response, error) {
	warmed := j.prefixes.await(ctx, j.Model, request)
	defer warmed()
	tries := retry.Call{Gate: j.gate, Model: j.Model, KeyHint: j.model.KeyHint()}
	for {
		j.tune(&request)
		body, err := j.api.Encode(request)
		if err != nil {
			return llm.Response{}, err
		}
		input := int64(len(body))
		if len(request.Tools) > 0 {
			input += toolPreamble
		}
		settle, err := j.reserve(ctx, func() effect.Usage { return j.most(input, request.MaxTokens) })
		if err != nil {
			return llm.Response{}, err
		}

		response, err := j.sendWatched(ctx, body, warmed)
		used := j.used(body, response, err)
		if err == nil {
			j.learn(used)
			settle(used)
			tries.Succeeded()
			j.reportConcessions(request)
			j.checkPromptArrived(request, response.Usage.Input)
			return response, nil
		}
		// The gate hears first, so that nothing which settling lets through is sent to an empty account.
		wait, err := j.afterFailure(&tries, request, err)
		settle(used)
		if err == nil {
			err = sleep(ctx, wait)
		}
		if err != nil {
			return response, err
		}
	}
}

// sendWatched makes one request, and drops it if the server falls silent.
func (j *job) sendWatched(ctx context.Context, body []byte, started func()) (llm.Response, error) {
	ctx, alive, stop := j.watchSilence(ctx)
	defer stop()
	response, err := j.api.Send(ctx, body, func() {
		alive()
		started()
	})
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return response, err
}

// watchSilence returns a context that ends with a timeout failure unless alive is called often enough.
func (j *job) watchSilence(ctx context.Context) (watched context.Context, alive, stop func()) {
	watched, cancel := context.WithCancelCause(ctx)
	timer := time.AfterFunc(j.stall(), func() {
		cancel(effect.Failf(effect.KindTimeout, "%s sent nothing for %s; if it is only slow, raise stallMs", j.model, j.stall()))
	})
	return watched, func() { timer.Reset(j.stall()) }, func() {
		timer.Stop()
		cancel(nil)
	}
}

// afterFailure gives up the request's turn at the gate. It returns the wait before the next try, or the
// error that ends the call.
func (j *job) afterFailure(tries *retry.Call, request llm.Request, err error) (time.Duration, error) {
	const noticeableWait = 15 * time.Second
	refusal, ok := errors.AsType[*llm.Error](err)
	if !ok {
		j.gate.Leave()
		return 0, err
	}
	if j.concede(request, refusal) {
		j.gate.Leave()
		j.host.Record(effect.Step{Kind: "retry", Text: refusal.Message})
		return 0, nil
	}
	if refusal.Cause == llm.BadRequest && len(request.Tools) > 0 && lacksTools(refusal.Message) {
		refusal = &llm.Error{Message: fmt.Sprintf("%s; for a server without tool calling, set tools = false under [providers.%s] in baton.toml", refusal, j.model.Name)}
	}
	wait, err := tries.Failed(refusal)
	if err != nil {
		return 0, err
	}
	j.host.Record(effect.Step{Kind: "retry", Text: fmt.Sprintf("%s; trying again in %s", refusal, wait.Round(time.Millisecond))})
	if wait >= noticeableWait {
		j.host.Notice(j.model.Name + " is limiting the rate of requests, so calls wait as long as it asks")
	}
	return wait, nil
}

func lacksTools(message string) bool {
	return strings.Contains(message, "support tool") || strings.Contains(message, "tool choice") || strings.Contains(message, "--jinja")
}

func sleep(ctx context.Context, wait time.Duration) error {
	select {
	case <-time.After(wait):
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}
