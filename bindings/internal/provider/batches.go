package provider

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/bindings/internal/backend/anthropic"
	"github.com/baton/baton/bindings/internal/backend/openai"
	"github.com/baton/baton/bindings/internal/backend/wire"
	"github.com/baton/baton/bindings/internal/models"
	"github.com/baton/baton/bindings/llm"
	"github.com/baton/baton/runtime/effect"
)

// Batches implements [effect.Batches].
type Batches struct {
	// Model returns the model of a name, by this machine's settings.
	Model func(ctx context.Context, name string) (*Model, error)
}

// batchAPI returns the batch API that an [effect.BatchTarget] names, and the API of its requests.
func (m *Model) batchAPI(target string) (_ wire.Batches, apiName string) {
	switch apiName, version, _ := strings.Cut(target, " "); apiName {
	case models.Anthropic:
		return anthropic.NewBatches(m.endpoint, version), apiName
	case models.Responses:
		return openai.NewResponsesBatches(m.endpoint), apiName
	}
	return openai.NewChatBatches(m.endpoint), models.Chat
}

// use runs an operation on a batch that may exist, and turns the errors that no retry mends into stops.
func (b Batches) use(ctx context.Context, batch effect.Batch, timeout time.Duration, operation func(context.Context, *Model, wire.Batches) error) error {
	m, err := b.Model(ctx, batch.Model)
	if err != nil {
		return err
	}
	if m.Backend() != batch.Server {
		return effect.Stopf(effect.KindBatch, "it went to %s, and %s now means %s; set that back to collect it", batch.Server, batch.Model, m.Backend())
	}
	api, _ := m.batchAPI(batch.API)
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err = operation(ctx, m, api)
	switch refusal, refused := errors.AsType[*llm.Error](err); {
	case refused && (refusal.Cause == llm.BadKey || refusal.Cause == llm.Misconfigured):
		return effect.Stopf(effect.KindAuth, "%s refused the key (%s); %s. Its batch goes on", m.name, refusal, cmp.Or(refusal.Hint, m.keyHint))
	case wire.StatusOf(err) == http.StatusNotFound:
		return effect.Stopf(effect.KindBatch, "%s does not have it (%s); the key may be another workspace's, or the results may have been deleted", m.Name, err)
	case errors.Is(err, wire.ErrForeign) || refused && refusal.Cause != llm.Transient && refusal.Cause != llm.Throttled:
		return effect.Stopf(effect.KindBatch, "%s", err)
	}
	return err
}

// Submit tries again only after a refusal, which cannot have made a batch.
func (b Batches) Submit(ctx context.Context, batch effect.Batch, bodies [][]byte) (id string, refused *effect.BatchEnd, err error) {
	m, err := b.Model(ctx, batch.Model)
	if err != nil {
		return "", &effect.BatchEnd{Err: err}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, wire.SubmitTime)
	defer cancel()
	api, _ := m.batchAPI(batch.API)
	for tries := m.newBatchTries(Call{}); ; {
		if tries.Gate.Enter(ctx) != nil {
			return "", &effect.BatchEnd{}, nil
		}
		id, err = api.Submit(ctx, batch, bodies)
		notCreated, ok := errors.AsType[*wire.NotCreated](err)
		if !ok {
			return id, nil, err
		}
		refusal, _ := errors.AsType[*llm.Error](err)
		switch status := notCreated.Status; {
		case refusal == nil:
			return "", &effect.BatchEnd{Err: err}, nil
		case !m.hosted() && slices.Contains([]int{http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotImplemented}, status):
			m.shared.lacksBatches.Store(true)
			return "", &effect.BatchEnd{}, nil
		case status == http.StatusRequestEntityTooLarge:
			return "", &effect.BatchEnd{Err: refusal, Full: true}, nil
		case refusal.Cause != llm.Transient && refusal.Cause != llm.Throttled:
			return "", &effect.BatchEnd{Err: refusal}, nil
		}
		wait, err := tries.Failed(refusal)
		if err != nil {
			// A rate limit that outlasts the retries is that on the requests in the account's queue.
			full := notCreated.Status == http.StatusTooManyRequests
			return "", &effect.BatchEnd{Full: full, Err: m.markOutage(effect.Stopf(effect.KindUnavailable, "%s takes no batch (%s); resume the run later", m.name, refusal))}, nil
		}
		if sleep(ctx, wait) != nil {
			return "", &effect.BatchEnd{}, nil
		}
	}
}

// Find implements [effect.Batches].
func (b Batches) Find(ctx context.Context, batch effect.Batch, known []string) (id string, sure bool, err error) {
	err = b.use(ctx, batch, 5*time.Minute, func(ctx context.Context, _ *Model, api wire.Batches) (err error) {
		if id, sure, err = api.Find(ctx, batch, known); wire.StatusOf(err) == http.StatusNotFound {
			return effect.Stopf(effect.KindBatch, "its batches cannot be listed: %s", err)
		}
		return err
	})
	return id, sure, err
}

// Check implements [effect.Batches].
func (b Batches) Check(ctx context.Context, batch effect.Batch) (done int, ended bool, err error) {
	err = b.use(ctx, batch, time.Minute, func(ctx context.Context, _ *Model, api wire.Batches) (err error) {
		done, ended, err = api.Check(ctx, batch)
		return err
	})
	return done, ended, err
}

// Cancel implements [effect.Batches].
func (b Batches) Cancel(ctx context.Context, batch effect.Batch) error {
	return b.use(ctx, batch, time.Minute, func(ctx context.Context, _ *Model, api wire.Batches) error { return api.Cancel(ctx, batch) })
}

// Collect prices each reply. Judging it is left to its call, which may not be made until a later attempt.
func (b Batches) Collect(ctx context.Context, batch effect.Batch, visit func(effect.BatchReply)) (end effect.BatchEnd, err error) {
	err = b.use(ctx, batch, 20*time.Minute, func(ctx context.Context, m *Model, api wire.Batches) error {
		price, meanInput := m.Price.InBatch(), func() int64 { return int64(batch.Bytes/batch.Requests) / bytesPerToken }
		rest, err := api.Results(ctx, batch, func(index int, reply []byte, err error) {
			if err != nil {
				visit(effect.BatchReply{Index: index, Err: explainUnanswered(batch, err)})
				return
			}
			response, err := api.Read(nil, reply)
			used := m.used(price, meanInput, response, err)
			m.noteUsage(used)
			if len(reply) == 0 {
				reply = []byte("null")
			}
			visit(effect.BatchReply{Index: index, Value: wire.Raw(batchReply{batch.API, reply}), Usage: used})
		})
		end = effect.BatchEnd{Err: explainUnanswered(batch, rest), Full: errors.Is(rest, wire.ErrNoRoom)}
		return err
	})
	return end, err
}

func explainUnanswered(batch effect.Batch, err error) error {
	switch {
	case errors.Is(err, wire.ErrCancelled) && batch.Cancelled:
		return effect.ErrNotSent
	// To send the rest again unasked would undo what a person has just done.
	case errors.Is(err, wire.ErrCancelled):
		return effect.Stopf(effect.KindBatch, "batch %d (%s) was cancelled at the provider. A resume sends the rest again; with --batch=false, as ordinary requests", batch.Number, batch.ID)
	case errors.Is(err, wire.ErrNoRoom):
		return &Outage{effect.Stopf(effect.KindUnavailable, "%s: %s; resume the run when the account's other batches have ended", batch.Model, err)}
	}
	return err
}
