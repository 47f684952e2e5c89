package llmtest

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// Results are written last first, so that a client which goes by their order is found out.

func (b *BatchAPI) routeAnthropic() {
	b.route(Anthropic, "POST /v1/messages/batches", func(r *http.Request, _ *Batch) (string, error) {
		body, err := io.ReadAll(r.Body)
		if err != nil || !gjson.ValidBytes(body) || r.Header.Get("Anthropic-Version") == "" {
			return "", errors.New("the body must be JSON, and anthropic-version is required")
		}
		batch, err := b.create(r, Anthropic, "msgbatch_", gjson.GetBytes(body, "requests").Array(), "params", 100_000)
		if err != nil {
			return "", err
		}
		return batch.asMessageBatch(), nil
	})
	b.route(Anthropic, "GET /v1/messages/batches", func(r *http.Request, _ *Batch) (string, error) {
		return b.list(r, "after_id", (*Batch).asMessageBatch), nil
	})
	b.route(Anthropic, "GET /v1/messages/batches/{batch}", func(_ *http.Request, batch *Batch) (string, error) {
		b.advance(batch)
		return batch.asMessageBatch(), nil
	})
	b.route(Anthropic, "POST /v1/messages/batches/{batch}/cancel", func(_ *http.Request, batch *Batch) (string, error) {
		err := batch.cancel()
		return batch.asMessageBatch(), err
	})
	b.route(Anthropic, "GET /v1/messages/batches/{batch}/results", func(_ *http.Request, batch *Batch) (string, error) {
		if !batch.Ended {
			return "", errors.New("the batch has not ended")
		}
		var lines strings.Builder
		for i, reply := range slices.Backward(batch.replies) {
			result := `{"type":"succeeded","message":` + reply.wholeMessage(batch.Requests[i]) + `}`
			switch {
			case reply.Unfinished && batch.Cancelled:
				result = `{"type":"canceled"}`
			case reply.Unfinished:
				result = `{"type":"expired"}`
			case reply.Status != 0:
				result = `{"type":"errored","error":` + reply.errorBody(Anthropic) + `}`
			}
			fmt.Fprintf(&lines, `{"custom_id":%q,"result":%s}`+"\n", batch.customIDs[i], result)
		}
		return lines.String(), nil
	})
}

func (batch *Batch) cancel() error {
	if batch.Ended || batch.Cancelled {
		return errors.New("the batch is not in progress")
	}
	batch.Cancelled = true
	return nil
}

func (batch *Batch) asMessageBatch() string {
	stamp := func(at time.Time) string { return quote(at.UTC().Format(time.RFC3339Nano)) }
	status, ended, cancelled, results := "in_progress", "null", "null", "null"
	answered, failed, expired := batch.count()
	withdrawn := 0
	if batch.Cancelled {
		status, cancelled, withdrawn, expired = "canceling", stamp(batch.created), expired, 0
	}
	if batch.Ended {
		status, ended, results = "ended", stamp(batch.created), quote("/v1/messages/batches/"+batch.ID+"/results")
	}
	return fmt.Sprintf(`{"id":%q,"type":"message_batch","processing_status":%q,"created_at":%s,"expires_at":%s,"ended_at":%s,"cancel_initiated_at":%s,`+
		`"archived_at":null,"results_url":%s,"request_counts":{"processing":%d,"succeeded":%d,"errored":%d,"canceled":%d,"expired":%d}}`,
		batch.ID, status, stamp(batch.created), stamp(batch.created.Add(24*time.Hour)), ended, cancelled,
		results, len(batch.Requests)-len(batch.replies), answered, failed, withdrawn, expired)
}

func (b *BatchAPI) routeOpenAI() {
	b.route(Chat, "POST /v1/files", func(r *http.Request, _ *Batch) (string, error) {
		file, header, err := r.FormFile("file")
		if err != nil || r.FormValue("purpose") != "batch" || !strings.HasSuffix(header.Filename, ".jsonl") {
			return "", errors.New("send a .jsonl file, with the purpose batch")
		}
		defer file.Close()
		id := fmt.Sprint("file-", len(b.files)+1)
		b.files[id], err = io.ReadAll(file)
		return fmt.Sprintf(`{"id":%q,"object":"file","bytes":%d,"created_at":%d,"filename":%s,"purpose":"batch","status":"processed"}`,
			id, header.Size, time.Now().Unix(), quote(header.Filename)), err
	})
	b.route(Chat, "POST /v1/batches", b.createFromFile)
	b.route(Chat, "GET /v1/batches", func(r *http.Request, _ *Batch) (string, error) {
		return b.list(r, "after", (*Batch).asOpenAIBatch), nil
	})
	b.route(Chat, "GET /v1/batches/{batch}", func(_ *http.Request, batch *Batch) (string, error) {
		b.advance(batch)
		return batch.asOpenAIBatch(), nil
	})
	b.route(Chat, "POST /v1/batches/{batch}/cancel", func(_ *http.Request, batch *Batch) (string, error) {
		err := batch.cancel()
		return batch.asOpenAIBatch(), err
	})
	b.route(Chat, "GET /v1/files/{file}/content", func(r *http.Request, _ *Batch) (string, error) {
		for _, batch := range b.batches {
			if kind, ok := strings.CutPrefix(r.PathValue("file"), "file-"+batch.ID+"-"); ok {
				return batch.resultFile(kind == "errors"), nil
			}
		}
		return "", errors.New("no such file")
	})
}

func (b *BatchAPI) createFromFile(r *http.Request, _ *Batch) (string, error) {
	body, err := io.ReadAll(r.Body)
	params := gjson.ParseBytes(body)
	endpoint, file := params.Get("endpoint").Str, params.Get("input_file_id").Str
	if err != nil || apiAt(endpoint) == "" || params.Get("completion_window").Str != "24h" {
		return "", errors.New("give an endpoint, and the completion_window 24h")
	}
	var items []gjson.Result
	for line := range strings.Lines(string(b.files[file])) {
		item := gjson.Parse(line)
		if items = append(items, item); !gjson.Valid(line) || item.Get("method").Str != "POST" || item.Get("url").Str != endpoint || item.Get("body.model").Str != items[0].Get("body.model").Str {
			return "", errors.New("each line must be a POST to the batch's endpoint, for one model")
		}
	}
	batch, err := b.create(r, apiAt(endpoint), "batch_", items, "body", 50_000)
	if err != nil {
		return "", err
	}
	batch.endpoint, batch.file, batch.metadata = endpoint, file, params.Get("metadata").Raw
	created, queued := batch.asOpenAIBatch(), 0
	for _, other := range b.batches {
		if !other.Ended {
			queued += len(other.Requests)
		}
	}
	if b.queue > 0 && queued > b.queue {
		batch.Ended, batch.problem = true, `{"code":"token_limit_exceeded","message":"Enqueued token limit reached","param":null,"line":null}`
	}
	return created, nil
}

func (batch *Batch) asOpenAIBatch() string {
	answered, failed, unfinished := batch.count()
	status, more := "in_progress", ""
	switch {
	case batch.problem != "":
		status, more = "failed", `,"errors":{"object":"list","data":[`+batch.problem+`]}`
	case batch.Cancelled && batch.Ended:
		status = "cancelled"
	case batch.Cancelled:
		status = "cancelling"
	case unfinished > 0:
		status = "expired"
	case batch.Ended:
		status = "completed"
	}
	if answered > 0 {
		more += fmt.Sprintf(`,"output_file_id":"file-%s-output"`, batch.ID)
	}
	if failed > 0 || status == "expired" {
		more += fmt.Sprintf(`,"error_file_id":"file-%s-errors"`, batch.ID)
	}
	return fmt.Sprintf(`{"id":%q,"object":"batch","endpoint":%q,"input_file_id":%q,"completion_window":"24h","status":%q,"created_at":%d,`+
		`"metadata":%s,"request_counts":{"total":%d,"completed":%d,"failed":%d}%s}`,
		batch.ID, batch.endpoint, batch.file, status, batch.created.Unix(), cmp.Or(batch.metadata, "null"), len(batch.Requests), answered, failed, more)
}

// resultFile has no line for a request that was cancelled.
func (batch *Batch) resultFile(ofErrors bool) string {
	var lines strings.Builder
	for i, reply := range slices.Backward(batch.replies) {
		if ofErrors != (reply.Unfinished || reply.Status != 0) || reply.Unfinished && batch.Cancelled {
			continue
		}
		request, body := batch.Requests[i], reply.errorBody(Chat)
		if reply.Status == 0 && request.API == Responses {
			body = reply.wholeResponse(request)
		} else if reply.Status == 0 {
			body = reply.wholeCompletion(request)
		}
		result := fmt.Sprintf(`"response":{"status_code":%d,"request_id":"req_%d","body":%s},"error":null`, cmp.Or(reply.Status, http.StatusOK), i, body)
		if reply.Unfinished {
			result = `"response":null,"error":{"code":"batch_expired","message":"The completion window ended first."}`
		}
		fmt.Fprintf(&lines, `{"id":"batch_req_%d","custom_id":%q,%s}`+"\n", i, batch.customIDs[i], result)
	}
	return lines.String()
}

func (r Reply) wholeMessage(request Request) string {
	var blocks []string
	if r.Thinking != "" {
		blocks = append(blocks, fmt.Sprintf(`{"type":"thinking","thinking":%s,"signature":%q}`, quote(r.Thinking), Signature))
	}
	if r.Text != "" {
		blocks = append(blocks, `{"type":"text","text":`+quote(r.Text)+`}`)
	}
	for _, call := range r.ToolCalls {
		blocks = append(blocks, fmt.Sprintf(`{"type":"tool_use","id":%s,"name":%s,"input":%s}`, quote(call.ID), quote(call.Name), gjson.Get(call.Input, "@ugly").Raw))
	}
	return fmt.Sprintf(`{"id":"msg_%d","type":"message","role":"assistant","model":%s,"content":[%s],"stop_reason":%q,"stop_sequence":null,`+
		`"usage":{"input_tokens":%d,"cache_read_input_tokens":%d,"cache_creation_input_tokens":%d,"output_tokens":%d,"service_tier":"batch"}}`,
		request.Turn, quote(request.Model), strings.Join(blocks, ","), r.stopReason("end_turn", "tool_use", "max_tokens", "refusal"),
		r.InputTokens-r.CacheReadTokens-r.CacheWriteTokens, r.CacheReadTokens, r.CacheWriteTokens, r.OutputTokens)
}

// wholeResponse is the response that a stream ends with.
func (r Reply) wholeResponse(request Request) string {
	var s stream
	r.writeResponses(&s, request)
	events := strings.Split(s.String(), "\ndata: ")
	return gjson.Get(events[len(events)-1], "response").Raw
}

func (r Reply) wholeCompletion(request Request) string {
	var calls []string
	for _, call := range r.ToolCalls {
		calls = append(calls, fmt.Sprintf(`{"id":%s,"type":"function","function":{"name":%s,"arguments":%s}}`, quote(call.ID), quote(call.Name), quote(call.Input)))
	}
	message := `"role":"assistant","refusal":null,"content":` + quote(r.Text)
	if calls != nil {
		message += `,"tool_calls":[` + strings.Join(calls, ",") + `]`
	}
	return fmt.Sprintf(`{"id":"chatcmpl-1","object":"chat.completion","created":1,"model":%s,"choices":[{"index":0,"message":{%s},"logprobs":null,"finish_reason":%q}],`+
		`"usage":{"prompt_tokens":%d,"prompt_tokens_details":{"cached_tokens":%d},"completion_tokens":%d,"total_tokens":%d}}`,
		quote(request.Model), message, r.stopReason("stop", "tool_calls", "length", "content_filter"), r.InputTokens, r.CacheReadTokens, r.OutputTokens, r.InputTokens+r.OutputTokens)
}
