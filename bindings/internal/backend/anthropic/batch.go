package anthropic

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/bindings/internal/backend/wire"
	"github.com/baton/baton/bindings/llm"
	"github.com/baton/baton/runtime/effect"
)

const batchesPath = "v1/messages/batches"

type batches struct {
	endpoint wire.Endpoint
	header   http.Header
}

// NewBatches returns the Message Batches API at an endpoint, for requests of one version.
func NewBatches(endpoint wire.Endpoint, version string) wire.Batches {
	return batches{endpoint, http.Header{"Anthropic-Version": {version}}}
}

// Limits leaves 100 bytes of the API's 256 MB for what goes around each body.
func (batches) Limits() (requests, bytes int) { return 100_000, 246_000_000 }

func (b batches) Submit(ctx context.Context, batch effect.Batch, bodies [][]byte) (string, error) {
	body := bytes.NewBufferString(`{"requests":[`)
	body.Grow(batch.Bytes + 100*len(bodies))
	for i, params := range bodies {
		fmt.Fprintf(body, `{"custom_id":%q,"params":%s},`, wire.CustomID(batch, i), params)
	}
	body.Truncate(body.Len() - 1)
	body.WriteString("]}")
	created, _, err := b.endpoint.JSON(ctx, http.MethodPost, batchesPath, b.header, body.Bytes(), "id")
	return created.Get("id").Str, wire.SubmitError(err)
}

// Find goes by size and time, since a submission carries no name. Only the results of a batch that has ended show
// whether it is this one, so one that is still going leaves the matter open.
func (b batches) Find(ctx context.Context, batch effect.Batch, known []string) (id string, sure bool, err error) {
	sure = true
	for query := (url.Values{"limit": {"100"}}); ; {
		page, ahead, err := b.endpoint.WithQuery(query).JSON(ctx, http.MethodGet, batchesPath, b.header, nil, "data")
		if err != nil {
			return "", false, err
		}
		from, until := wire.CreatedAround(batch, ahead)
		for _, listed := range page.Get("data").ForEach {
			id, created := listed.Get("id").Str, listed.Get("created_at").Time()
			switch {
			case !created.IsZero() && created.Before(from):
				return "", sure, nil
			case created.After(until) || slices.Contains(known, id) || count(listed) != batch.Requests:
			case listed.Get("processing_status").Str != "ended":
				sure = false
			default:
				if own, err := b.holds(ctx, batch, id); own || err != nil {
					return id, own, err
				}
			}
		}
		if !page.Get("has_more").Bool() {
			return "", sure, nil
		}
		query.Set("after_id", page.Get("last_id").Str)
	}
}

// holds reads the first result of the batch with an ID.
func (b batches) holds(ctx context.Context, batch effect.Batch, id string) (own bool, err error) {
	enough := errors.New("one line is enough")
	err = b.endpoint.Lines(ctx, pathOf(id)+"/results", b.header, func(line gjson.Result) error {
		_, err := wire.IndexOf(batch, line.Get("custom_id").Str)
		own = err == nil
		return enough
	})
	if errors.Is(err, enough) {
		return own, nil
	}
	return false, cmp.Or(err, wire.CheckCount(0, batch.Requests))
}

func count(batch gjson.Result) (requests int) {
	for _, tally := range batch.Get("request_counts").ForEach {
		requests += int(tally.Int())
	}
	return requests
}

func pathOf(id string) string { return batchesPath + "/" + url.PathEscape(id) }

func (b batches) get(ctx context.Context, batch effect.Batch) (gjson.Result, error) {
	found, _, err := b.endpoint.JSON(ctx, http.MethodGet, pathOf(batch.ID), b.header, nil, "processing_status")
	return found, err
}

func (b batches) Check(ctx context.Context, batch effect.Batch) (done int, ended bool, err error) {
	found, err := b.get(ctx, batch)
	return count(found) - int(found.Get("request_counts.processing").Int()), found.Get("processing_status").Str == "ended", err
}

func (b batches) Cancel(ctx context.Context, batch effect.Batch) error {
	_, _, err := b.endpoint.JSON(ctx, http.MethodPost, pathOf(batch.ID)+"/cancel", b.header, nil, "id")
	if err != nil {
		if found, getErr := b.get(ctx, batch); getErr == nil && found.Get("processing_status").Str != "in_progress" {
			return nil
		}
	}
	return err
}

// errorStatuses are those that the same errors have outside a batch.
var errorStatuses = map[string]int{
	"invalid_request_error": 400, "authentication_error": 401, "billing_error": 402, "permission_error": 403, "not_found_error": 404,
	"request_too_large": 413, "rate_limit_error": 429, "timeout_error": 504, "overloaded_error": 529,
}

// Results does not follow results_url, which could hand the key to another address.
func (b batches) Results(ctx context.Context, batch effect.Batch, visit func(int, []byte, error)) (rest, err error) {
	lines := 0
	err = b.endpoint.Lines(ctx, pathOf(batch.ID)+"/results", b.header, func(line gjson.Result) error {
		index, err := wire.IndexOf(batch, line.Get("custom_id").Str)
		if lines++; err != nil {
			return err
		}
		switch result := line.Get("result"); result.Get("type").Str {
		case "succeeded":
			visit(index, []byte(result.Get("message").Raw), nil)
		case "canceled":
			visit(index, nil, wire.ErrCancelled)
		case "expired":
			visit(index, nil, wire.ErrExpired)
		default:
			status := cmp.Or(errorStatuses[result.Get("error.error.type").Str], http.StatusInternalServerError)
			visit(index, nil, wire.ResultError(status, cmp.Or(result.Get("error").Raw, result.Raw)))
		}
		return nil
	})
	return nil, cmp.Or(err, wire.CheckCount(lines, batch.Requests))
}

func (batches) Read(request, reply []byte) (llm.Response, error) {
	return wire.ReadWhole(&reader{}, request, reply)
}
