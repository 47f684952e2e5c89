package provider

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/baton/baton/bindings/internal/retry"
	"github.com/baton/baton/bindings/llm"
	"github.com/baton/baton/runtime/effect"
)

// Send gets one whole reply, through as many requests as that takes. With an error, the response holds the
// text that had arrived. A reply to a prompt that the server cut short is a failure of kind context.
func (m *Model) Send(ctx context.Context, call Call, conversation llm.Request) (llm.Response, error) {
	if err := m.checkFits(conversation); err != nil {
		return llm.Response{}, err
	}
	m.askVision(ctx, conversation)
	s := sending{model: m, call: call, tries: m.newTries(call, m.keyHint), batchTries: m.newBatchTries(call)}
	var cached *flight
	// However this ends, the requests that wait for it must go on.
	defer func() { cached.end(nil) }()
	for {
		state := m.known()
		shown, err := s.fitMedia(conversation, state)
		if err != nil {
			return llm.Response{}, err
		}
		shown.Batch = s.chooseBatch(conversation)
		request := s.fit(shown, state)
		var waited bool
		cached, waited = s.planCache(ctx, &request, state)
		if waited && ctx.Err() != nil {
			return llm.Response{}, context.Cause(ctx)
		} else if waited {
			continue
		}
		body, err := state.api.Encode(request)
		if err != nil {
			return llm.Response{}, err
		}
		mediaBytes, mediaTokens := m.mediaSize(request, state)
		input := int64(len(body)) - mediaBytes + mediaTokens
		if len(request.Tools) > 0 {
			input += ToolPreamble
		}

		var response llm.Response
		settle := func(llm.Response, error) {}
		if request.Batch {
			response, err = s.sendInBatch(ctx, state, request, body, input)
		} else {
			estimateInput := func() int64 { return EstimateTokens(body) - mediaBytes/bytesPerToken + mediaTokens }
			if settle, err = m.admit(ctx, call.Host, m.routes[state.at].price, input, request, estimateInput); err != nil {
				return llm.Response{}, err
			}
			response, err = s.sendWatched(recording(cached.watch(ctx), call.Host, request, body), state.api, body)
			response.By = m.replayable(state)
			m.identify(ctx, response.Server, err == nil)
		}
		if err == nil {
			err = m.checkEnding(call.Host, request, &response)
		}
		if err == nil {
			cached.end(&response)
			settle(response, nil)
			s.triesOf(request).Succeeded()
			if m.answeredUnseen(ctx, request) {
				continue
			}
			s.reportChanges(request)
			response.Unreplayed = s.unreplayed
			return response, m.checkWindow(call.Host, shown, &response, s.limitedByWindow)
		}
		// The gate hears first, so that nothing which settling lets through is sent to an empty account.
		wait, final := s.afterFailure(request, state, err)
		cached.end(nil)
		settle(response, err)
		if final == nil {
			final = sleep(ctx, wait)
		}
		if final != nil {
			return response, final
		}
	}
}

// A sending follows the tries of one request.
type sending struct {
	model             *Model
	call              Call
	tries, batchTries retry.Call
	// batchKey is empty until it is needed.
	batchKey string
	// readySince is when the request was first planned for the cache. All its waits for other requests count from then.
	readySince time.Time
	// room, unless zero, is an output limit that was lowered for this request's sake alone.
	room int64
	// limitedByWindow says that the last try had less room for output than the call allows.
	limitedByWindow bool
	// unreplayed says that the server has refused the reasoning of this conversation's turns.
	unreplayed bool
	// mostFromTools, if set, is the number of images and PDFs from tools that are still worth trying.
	mostFromTools *int
}

func (s *sending) triesOf(request llm.Request) *retry.Call {
	if request.Batch {
		return &s.batchTries
	}
	return &s.tries
}

// sendWatched makes one request, and drops it if the server falls silent.
func (s *sending) sendWatched(ctx context.Context, api llm.Model, body []byte) (llm.Response, error) {
	ctx, alive, stop := s.model.watchSilence(ctx, s.call.Stall)
	defer stop()
	response, err := api.Send(ctx, body, alive)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return response, err
}

// afterFailure gives up the request's turn at the gate. It returns the wait before the next try, or the
// error that ends the call.
func (s *sending) afterFailure(request llm.Request, sentIn modelState, err error) (time.Duration, error) {
	const noticeableWait = 15 * time.Second
	m, host, tries := s.model, s.call.Host, s.triesOf(request)
	if errors.Is(err, effect.ErrNotSent) {
		tries.Gate.Leave()
		return 0, nil
	}
	refusal, ok := errors.AsType[*llm.Error](err)
	if !ok {
		tries.Gate.Leave()
		return 0, err
	}
	if s.dropRejectedParam(request, sentIn, refusal) {
		tries.Gate.Leave()
		host.Record(effect.Step{Kind: "retry", Text: refusal.Message})
		return 0, nil
	}
	wait, err := tries.Failed(m.withHint(refusal))
	if err != nil {
		return 0, m.markOutage(err)
	}
	if request.Batch {
		host.Record(effect.Step{Kind: "retry", Text: refusal.Message + "; trying again in the next batch"})
		return 0, nil
	}
	host.Record(effect.Step{Kind: "retry", Text: fmt.Sprintf("%s; trying again in %s", refusal, wait.Round(time.Millisecond))})
	if wait >= noticeableWait {
		host.Notice(m.Name + " is limiting the rate of requests, so calls wait")
	}
	return wait, nil
}

// withHint adds the advice that depends on this provider's settings.
func (m *Model) withHint(refusal *llm.Error) *llm.Error {
	hinted := *refusal
	if refusal.Parameter == llm.ToolCalling {
		hinted.Hint = m.noToolsHint()
	} else if refusal.Parameter == llm.OneFile {
		hinted.Hint = "check that each attachment opens, or send fewer or smaller ones"
	} else if refusal.Cause == llm.Overflow && refusal.Hint == "" {
		hinted.Hint = m.windowHint()
	}
	if first := m.known().firstRefusal; first != nil && m.measured.Err() == nil && first.Message != refusal.Message {
		hinted.Message = first.Message + "; and by its last route, " + refusal.Message
	}
	if way := m.routes[m.known().at]; way.otherwise != "" && m.measured.Err() == nil && way.isWrong(refusal) {
		hinted.Message += "; " + way.otherwise
	}
	return &hinted
}

func (m *Model) noToolsHint() string {
	return fmt.Sprintf("for a model without tool calling, set tools = false under [providers.%s] in baton.toml", m.Name)
}

func sleep(ctx context.Context, wait time.Duration) error {
	select {
	case <-time.After(wait):
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}
