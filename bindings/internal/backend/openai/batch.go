package openai

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"mime/multipart"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/bindings/internal/backend/wire"
	"github.com/baton/baton/bindings/llm"
	"github.com/baton/baton/runtime/effect"
)

type batches struct {
	endpoint wire.Endpoint
	// url is the API that each request is for.
	url       string
	newReader func() wire.Reader
}

// NewResponsesBatches returns the Batch API at an endpoint, for requests to the Responses API.
func NewResponsesBatches(endpoint wire.Endpoint) wire.Batches {
	return batches{endpoint, "/v1/responses", func() wire.Reader { return &responsesReader{} }}
}

// NewChatBatches returns the Batch API at an endpoint, for requests to Chat Completions.
func NewChatBatches(endpoint wire.Endpoint) wire.Batches {
	return batches{endpoint, "/v1/chat/completions", func() wire.Reader { return &chatReader{} }}
}

// Limits leaves 200 bytes of the API's 200 MB for what goes around each body.
func (batches) Limits() (requests, bytes int) { return 50_000, 190_000_000 }

func (b batches) Submit(ctx context.Context, batch effect.Batch, bodies [][]byte) (string, error) {
	file, err := b.upload(ctx, batch, bodies)
	if err != nil {
		return "", &wire.NotCreated{Status: wire.StatusOf(err), Err: err}
	}
	created, _, err := b.endpoint.JSON(ctx, http.MethodPost, "batches", nil, wire.Raw(map[string]any{
		"input_file_id": file, "endpoint": b.url, "completion_window": "24h", "metadata": map[string]string{"baton": batch.Name},
	}), "id")
	return created.Get("id").Str, wire.SubmitError(err)
}

func (b batches) upload(ctx context.Context, batch effect.Batch, bodies [][]byte) (id string, err error) {
	var body bytes.Buffer
	body.Grow(batch.Bytes + 200*len(bodies))
	// Writing to a buffer cannot fail.
	form := multipart.NewWriter(&body)
	_ = form.WriteField("purpose", "batch")
	file, _ := form.CreateFormFile("file", batch.Name+".jsonl")
	for i, request := range bodies {
		fmt.Fprintf(file, `{"custom_id":%q,"method":"POST","url":%q,"body":%s}`+"\n", wire.CustomID(batch, i), b.url, request)
	}
	_ = form.Close()
	uploaded, _, err := b.endpoint.JSON(ctx, http.MethodPost, "files", http.Header{"Content-Type": {form.FormDataContentType()}}, body.Bytes(), "id")
	return uploaded.Get("id").Str, err
}

func (b batches) Find(ctx context.Context, batch effect.Batch, _ []string) (id string, sure bool, err error) {
	for query := (url.Values{"limit": {"100"}}); ; {
		page, ahead, err := b.endpoint.WithQuery(query).JSON(ctx, http.MethodGet, "batches", nil, nil, "data")
		if err != nil {
			return "", false, err
		}
		// The API does not promise an order. A page is the last to be read if it shows one, newest first, and is old enough.
		from, _ := wire.CreatedAround(batch, ahead)
		var first, last int64
		for _, listed := range page.Get("data").ForEach {
			if listed.Get("metadata.baton").Str == batch.Name {
				return listed.Get("id").Str, true, nil
			}
			last = listed.Get("created_at").Int()
			first = cmp.Or(first, last)
			query.Set("after", listed.Get("id").Str)
		}
		if !page.Get("has_more").Bool() || last < first && time.Unix(last, 0).Before(from) {
			return "", true, nil
		}
	}
}

func (b batches) get(ctx context.Context, batch effect.Batch) (gjson.Result, error) {
	found, _, err := b.endpoint.JSON(ctx, http.MethodGet, "batches/"+url.PathEscape(batch.ID), nil, nil, "status")
	return found, err
}

func hasEnded(batch gjson.Result) bool {
	return slices.Contains([]string{"completed", "failed", "expired", "cancelled"}, batch.Get("status").Str)
}

func (b batches) Check(ctx context.Context, batch effect.Batch) (done int, ended bool, err error) {
	found, err := b.get(ctx, batch)
	return int(found.Get("request_counts.completed").Int() + found.Get("request_counts.failed").Int()), hasEnded(found), err
}

func (b batches) Cancel(ctx context.Context, batch effect.Batch) error {
	_, _, err := b.endpoint.JSON(ctx, http.MethodPost, "batches/"+url.PathEscape(batch.ID)+"/cancel", nil, nil, "id")
	if err != nil {
		if found, getErr := b.get(ctx, batch); getErr == nil && found.Get("status").Str != "validating" && found.Get("status").Str != "in_progress" {
			return nil
		}
	}
	return err
}

func (b batches) Results(ctx context.Context, batch effect.Batch, visit func(int, []byte, error)) (rest, err error) {
	found, err := b.get(ctx, batch)
	if err != nil {
		return nil, err
	}
	lines := 0
	for _, file := range []string{found.Get("output_file_id").Str, found.Get("error_file_id").Str} {
		if file == "" {
			continue
		}
		err := b.endpoint.Lines(ctx, "files/"+url.PathEscape(file)+"/content", nil, func(line gjson.Result) error {
			index, err := wire.IndexOf(batch, line.Get("custom_id").Str)
			if lines++; err == nil {
				reply, failure := readResult(line)
				visit(index, reply, failure)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		if file == found.Get("output_file_id").Str {
			if err := wire.CheckCount(lines, int(found.Get("request_counts.completed").Int())); err != nil {
				return nil, err
			}
		}
	}
	switch found.Get("status").Str {
	case "failed":
		return visitInvalid(batch, found, visit), nil
	case "expired":
		rest = wire.ErrExpired
	case "cancelled":
		rest = wire.ErrCancelled
	default:
		rest = &llm.Error{Cause: llm.Transient, Unbilled: true, Message: "its batch ended without a result for the request"}
	}
	return rest, wire.CheckCount(lines, int(found.Get("request_counts.completed").Int()))
}

func readResult(line gjson.Result) (reply []byte, err error) {
	switch status, body := int(line.Get("response.status_code").Int()), line.Get("response.body").Raw; {
	case status == http.StatusOK:
		return []byte(body), nil
	case status != 0:
		return nil, wire.ResultError(status, body)
	case line.Get("error.code").Str == "batch_expired":
		return nil, wire.ErrExpired
	case line.Get("error.code").Str == "batch_cancelled":
		return nil, wire.ErrCancelled
	}
	return nil, wire.ResultError(http.StatusInternalServerError, line.Get("error").Raw)
}

// visitInvalid explains a batch that was refused as a whole. If that is for some lines, the others may go again.
func visitInvalid(batch effect.Batch, found gjson.Result, visit func(int, []byte, error)) (rest error) {
	problems := found.Get("errors.data").Array()
	if len(problems) == 0 {
		return &llm.Error{Cause: llm.Transient, Unbilled: true, Message: "its batch failed, and the server does not say why"}
	}
	for _, problem := range problems {
		refusal := wire.ResultError(http.StatusBadRequest, problem.Raw)
		switch code, line := problem.Get("code").Str, int(problem.Get("line").Int()); {
		case code == "token_limit_exceeded" || code == "request_limit_exceeded":
			return fmt.Errorf("%w: %s", wire.ErrNoRoom, wire.Excerpt(problem.Get("message").Str))
		case line < 1 || line > batch.Requests:
			rest = refusal
		default:
			visit(line-1, nil, refusal)
		}
	}
	return rest
}

func (b batches) Read(request, reply []byte) (llm.Response, error) {
	return wire.ReadWhole(b.newReader(), request, reply)
}
