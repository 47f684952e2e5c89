package otlp

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// mostWaiting bounds the memory that a slow collector can take. Spans past it are dropped.
	mostWaiting = 50_000
	// mostInRequest and requestBytes keep a request under the size that collectors take.
	mostInRequest, requestBytes = 500, 1 << 20
	sendEvery                   = time.Second
	// requestTimeout is long, since nothing waits for a request until Close, which has a limit of its own.
	requestTimeout, defaultCloseTimeout = 10 * time.Second, time.Second
)

// An Exporter sends spans in the background, and never makes its caller wait, except in Close.
type Exporter struct {
	settings
	client  *http.Client
	console io.Writer

	waiting       chan Span
	closing, done chan struct{}
	abort         context.CancelFunc
	// silent says that the latest request to end got no reply in time.
	silent atomic.Bool

	mu sync.Mutex
	// lost is why the first span that did not arrive was lost.
	lost error
}

// New starts an exporter, as OpenTelemetry's variables set it up. console is where the exporter of that name writes.
func New(getenv func(string) string, client *http.Client, console io.Writer) *Exporter {
	e := &Exporter{
		settings: readSettings(getenv), client: client, console: console,
		waiting: make(chan Span, mostWaiting), closing: make(chan struct{}), done: make(chan struct{}),
	}
	e.lost = e.unusable
	ctx, abort := context.WithCancel(context.Background())
	e.abort = abort
	go e.run(ctx)
	return e
}

// Add queues a span, which must not change afterwards.
func (e *Exporter) Add(span Span) {
	span.Attributes = span.Attributes.cut(e.longestValue)
	if e.prints {
		_, _ = fmt.Fprintf(e.console, "%s\n", jsonRequest(e.resource, [][]byte{jsonSpan(span)}))
	}
	if e.url == "" {
		return
	}
	select {
	case e.waiting <- span:
	default:
		e.lose(errors.New("the collector does not keep up"))
	}
}

func (e *Exporter) lose(err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.lost = cmp.Or(e.lost, err)
}

func (e *Exporter) run(ctx context.Context) {
	defer close(e.done)
	// body outlasts a failed request, so that a collector's restart loses nothing.
	var body []byte
	// notBefore is the end of the wait that the collector has asked for.
	var notBefore time.Time
	for last := false; !last || body != nil; {
		if !last {
			last = e.pause()
		}
		select {
		case <-time.After(time.Until(notBefore)):
		case <-ctx.Done():
			return
		}
		for body != nil || len(e.waiting) > 0 {
			if body == nil {
				body = e.take()
			}
			result := e.send(ctx, body)
			notBefore = time.Now().Add(result.wait)
			// At the end, only a wait that the collector has named, and that Close can afford, is worth another try.
			if result.again && (!last || result.wait > 0 && result.wait < e.closeTimeout) {
				break
			}
			e.lose(result.err)
			if result.again {
				return
			}
			body = nil
		}
	}
}

// pause waits until the next spans are due, and reports whether they are the last.
func (e *Exporter) pause() (last bool) {
	select {
	case <-e.closing:
		return true
	case <-time.After(sendEvery):
		return false
	}
}

// take returns the next request's body.
func (e *Exporter) take() []byte {
	var spans [][]byte
	for size := 0; len(e.waiting) > 0 && len(spans) < mostInRequest && size < requestBytes; {
		encoded := e.encoding.span(<-e.waiting)
		spans, size = append(spans, encoded), size+len(encoded)
	}
	body := e.encoding.request(e.resource, spans)
	if e.header.Get("Content-Encoding") != "gzip" {
		return body
	}
	// Writing to a buffer cannot fail.
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, _ = packer.Write(body)
	_ = packer.Close()
	return packed.Bytes()
}

func (e *Exporter) send(ctx context.Context, body []byte) outcome {
	ctx, cancel := context.WithTimeout(ctx, max(requestTimeout, e.closeTimeout))
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url, bytes.NewReader(body))
	if err != nil || request.URL.Host == "" {
		return outcome{err: errors.New("OTEL_EXPORTER_OTLP_ENDPOINT must be a URL such as http://localhost:4318")}
	}
	request.Header = e.header
	response, err := e.client.Do(request)
	e.silent.Store(errors.Is(err, context.DeadlineExceeded))
	if err != nil {
		return outcome{again: true, err: fmt.Errorf("%w; baton sends OTLP over HTTP, usually to port 4318", err)}
	}
	defer func() { _ = response.Body.Close() }()
	return readReply(response)
}

// Close sends what is left, for no longer than the timeout, and does not wait at all for a collector that has
// stopped answering. The error says why some spans did not arrive.
func (e *Exporter) Close() error {
	close(e.closing)
	if e.silent.Load() {
		e.lose(errors.New("the collector does not answer"))
	} else {
		select {
		case <-e.done:
		case <-time.After(e.closeTimeout):
			e.lose(fmt.Errorf("the collector did not take it within %s; OTEL_EXPORTER_OTLP_TIMEOUT gives it more milliseconds", e.closeTimeout))
		}
	}
	e.abort()
	<-e.done
	return e.lost
}
