package wire

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/bindings/llm"
	"github.com/baton/baton/runtime/effect"
)

// Batches is one provider's batch API. It makes no retries of its own. A server's refusal is an [*llm.Error].
type Batches interface {
	// Limits returns the most requests that a batch may have, and the most bytes that their bodies may.
	Limits() (requests, bytes int)
	// Submit creates a batch. Unless its error is a [*NotCreated], the server may have done so in spite of it.
	Submit(ctx context.Context, batch effect.Batch, bodies [][]byte) (id string, err error)
	// Find, Check and Cancel are those of [effect.Batches].
	Find(ctx context.Context, batch effect.Batch, known []string) (id string, sure bool, err error)
	Check(ctx context.Context, batch effect.Batch) (done int, ended bool, err error)
	Cancel(ctx context.Context, batch effect.Batch) error
	// Results visits each request of a batch that has ended, with its reply or its error. rest is the error of
	// those that it does not visit, which is nil if they only have to be sent again.
	Results(ctx context.Context, batch effect.Batch, visit func(index int, reply []byte, err error)) (rest, err error)
	// Read returns the response in a reply. request is the body that it answers.
	Read(request, reply []byte) (llm.Response, error)
}

var (
	// ErrExpired is a request that its batch did not get to in time.
	ErrExpired = &llm.Error{Cause: llm.Transient, Unbilled: true, Message: "its batch expired before the request was answered"}
	// ErrCancelled is a request whose batch was cancelled first.
	ErrCancelled = errors.New("its batch was cancelled")
	// ErrNoRoom wraps the refusal of a batch that is too large for the server, or for the account's queue.
	ErrNoRoom = errors.New("there is no room for the batch")
	// ErrForeign is a batch whose requests are not those that were submitted.
	ErrForeign = errors.New("its results are those of other requests")
)

// NotCreated is a submission that surely made no batch. Status is 0 if no server answered.
type NotCreated struct {
	Status int
	Err    error
}

func (e *NotCreated) Error() string { return e.Err.Error() }

func (e *NotCreated) Unwrap() error { return e.Err }

type httpError struct {
	status int
	err    *llm.Error
}

func (e *httpError) Error() string { return e.err.Error() }

func (e *httpError) Unwrap() error { return e.err }

// StatusOf returns the HTTP status with which a server refused [Endpoint.JSON] or [Endpoint.Lines], or 0.
func StatusOf(err error) int {
	if refused, ok := errors.AsType[*httpError](err); ok {
		return refused.status
	}
	return 0
}

// SubmitError marks the error of a request to create a batch as [NotCreated], if it shows that. A server, or a gateway
// before it, can fail after the batch has been made.
func SubmitError(err error) error {
	const overloaded = 529
	status := StatusOf(err)
	refusal, ok := errors.AsType[*llm.Error](err)
	if ok && refusal.Unbilled && status != http.StatusRequestTimeout && (status < 500 || status == http.StatusNotImplemented || status == overloaded) {
		return &NotCreated{status, err}
	}
	return err
}

// CustomID names one request of a batch, so that a result also shows which batch it is from.
func CustomID(batch effect.Batch, index int) string { return batch.Name + "-" + strconv.Itoa(index) }

// IndexOf is the reverse of [CustomID].
func IndexOf(batch effect.Batch, customID string) (int, error) {
	digits, ours := strings.CutPrefix(customID, batch.Name+"-")
	index, err := strconv.Atoi(digits)
	if !ours || err != nil || index < 0 || index >= batch.Requests {
		return 0, ErrForeign
	}
	return index, nil
}

// ResultError returns the error of a request that a batch gives as an HTTP status and a body.
func ResultError(status int, body string) *llm.Error {
	return statusError(&http.Response{StatusCode: status, Body: io.NopCloser(strings.NewReader(body))})
}

// ReadWhole has a reader build the response to a request from a reply in one piece.
func ReadWhole(reader Reader, request, reply []byte) (llm.Response, error) {
	if len(reply) > MaxReply {
		return llm.Response{}, ErrTooLarge
	}
	err := endOfBody(reader, reply, nil)
	response, endingErr := reader.Response(&CallIDs{request: request})
	if err == nil {
		err = endingErr
	}
	return response, err
}

// WithQuery returns the endpoint with more in its query.
func (e Endpoint) WithQuery(added url.Values) Endpoint {
	query := e.Base.Query()
	for name, values := range added {
		query[name] = values
	}
	e.Base = new(*e.Base)
	e.Base.RawQuery = query.Encode()
	return e
}

func (e Endpoint) open(ctx context.Context, method, path string, header http.Header, body []byte) (*http.Response, error) {
	response, err := e.do(ctx, method, path, header, body)
	if err != nil || response.StatusCode < http.StatusMultipleChoices {
		return response, err
	}
	defer func() { _ = response.Body.Close() }()
	return nil, &httpError{response.StatusCode, statusError(response)}
}

// JSON makes a request whose answer is an object with a certain field. It also returns how far the server's clock
// is ahead of this machine's.
func (e Endpoint) JSON(ctx context.Context, method, path string, header http.Header, body []byte, field string) (answer gjson.Result, ahead time.Duration, err error) {
	response, err := e.open(ctx, method, path, header, body)
	if err != nil {
		return answer, 0, err
	}
	defer func() { _ = response.Body.Close() }()
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		ahead = time.Until(date)
	}
	read, err := io.ReadAll(io.LimitReader(response.Body, MaxReply))
	if err != nil {
		return answer, 0, brokeOff(err)
	}
	if answer = gjson.ParseBytes(read); !gjson.ValidBytes(read) || answer.Get(field).Type == gjson.Null {
		return answer, 0, &llm.Error{Cause: llm.Transient, Message: "the server did not answer as a batch API does. It sent: " + Excerpt(pageText(string(read)))}
	}
	return answer, ahead, nil
}

// Lines visits each line of the JSON Lines at a path.
func (e Endpoint) Lines(ctx context.Context, path string, header http.Header, visit func(gjson.Result) error) error {
	response, err := e.open(ctx, http.MethodGet, path, header, nil)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	lines := bufio.NewScanner(response.Body)
	for lines.Buffer(nil, maxStream); lines.Scan(); {
		line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff")))
		if len(line) == 0 {
			continue
		}
		if !gjson.ValidBytes(line) {
			return brokeOff(errors.New("a line is not JSON"))
		}
		if err := visit(gjson.ParseBytes(line)); err != nil {
			return err
		}
	}
	if err := lines.Err(); err != nil {
		return brokeOff(err)
	}
	return nil
}

// CheckCount fails for results that have fewer lines than they should. The rest would be taken as unanswered, and
// paid for again.
func CheckCount(lines, expected int) error {
	if lines < expected {
		return brokeOff(fmt.Errorf("it has %d of %d results", lines, expected))
	}
	return nil
}

func brokeOff(err error) *llm.Error {
	return &llm.Error{Cause: llm.Transient, Message: "the server's answer broke off: " + err.Error()}
}

// CreatedAround returns the times, by a server's clock, between which it may have created a batch.
func CreatedAround(batch effect.Batch, ahead time.Duration) (from, until time.Time) {
	began := time.UnixMilli(batch.SubmittedAt).Add(ahead)
	return began.Add(-5 * time.Minute), began.Add(SubmitTime + 5*time.Minute)
}

// SubmitTime is the longest that a submission may take, with its retries.
const SubmitTime = 30 * time.Minute
