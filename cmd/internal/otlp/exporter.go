package otlp

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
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

// busy holds the statuses after which OTLP lets a request be sent again.
var busy = []int{http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout}

// An Exporter sends spans in the background, and never makes its caller wait, except in Close.
type Exporter struct {
	client       *http.Client
	url          string
	header       http.Header
	encoding     encoding
	resource     Attributes
	closeTimeout time.Duration

	waiting       chan Span
	closing, done chan struct{}
	abort         context.CancelFunc
	// silent says that the latest request to end got no reply in time.
	silent atomic.Bool

	mu sync.Mutex
	// lost is why the first span that did not arrive was lost.
	lost error
}

// Endpoint returns the URL that OpenTelemetry's variables name for traces, or "".
func Endpoint(getenv func(string) string) string {
	if strings.EqualFold(getenv("OTEL_SDK_DISABLED"), "true") || strings.EqualFold(getenv("OTEL_TRACES_EXPORTER"), "none") {
		return ""
	}
	base := strings.TrimRight(strings.TrimSpace(getenv("OTEL_EXPORTER_OTLP_ENDPOINT")), "/")
	if base != "" {
		base += "/v1/traces"
	}
	return cmp.Or(strings.TrimSpace(getenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")), base)
}

// New starts an exporter to the [Endpoint], as OpenTelemetry's variables set it up.
func New(getenv func(string) string, client *http.Client) *Exporter {
	setting := func(name string) string {
		return cmp.Or(getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), getenv("OTEL_EXPORTER_OTLP_"+name))
	}
	e := &Exporter{
		client: client, url: Endpoint(getenv), header: http.Header{}, encoding: asJSON, closeTimeout: defaultCloseTimeout,
		resource: Attributes{"service.name": "baton"}, waiting: make(chan Span, mostWaiting), closing: make(chan struct{}), done: make(chan struct{}),
	}
	if strings.EqualFold(strings.TrimSpace(setting("PROTOCOL")), "http/protobuf") {
		e.encoding = asProtobuf
	}
	e.header.Set("Content-Type", e.encoding.contentType)
	eachPair(setting("HEADERS"), e.header.Set)
	eachPair(getenv("OTEL_RESOURCE_ATTRIBUTES"), func(key, value string) { e.resource[key] = value })
	if name := getenv("OTEL_SERVICE_NAME"); name != "" {
		e.resource["service.name"] = name
	}
	if milliseconds, _ := strconv.Atoi(setting("TIMEOUT")); milliseconds > 0 {
		e.closeTimeout = time.Duration(milliseconds) * time.Millisecond
	}
	ctx, abort := context.WithCancel(context.Background())
	e.abort = abort
	go e.run(ctx)
	return e
}

// eachPair reads a list such as a=1,b=two%20words.
func eachPair(list string, visit func(key, value string)) {
	for pair := range strings.SplitSeq(list, ",") {
		if key, value, ok := strings.Cut(pair, "="); ok {
			decoded, _ := url.PathUnescape(value)
			visit(strings.TrimSpace(key), strings.TrimSpace(cmp.Or(decoded, value)))
		}
	}
}

// Add queues a span, which must not change afterwards.
func (e *Exporter) Add(span Span) {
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
	for last := false; !last; {
		select {
		case <-e.closing:
			last = true
		case <-time.After(sendEvery):
		}
		for body != nil || len(e.waiting) > 0 {
			if body == nil {
				body = e.take()
			}
			again, err := e.send(ctx, body)
			if again && !last {
				break
			}
			if e.lose(err); again {
				return
			}
			body = nil
		}
	}
}

// take returns the next request's body.
func (e *Exporter) take() []byte {
	var spans [][]byte
	for size := 0; len(e.waiting) > 0 && len(spans) < mostInRequest && size < requestBytes; {
		encoded := e.encoding.span(<-e.waiting)
		spans, size = append(spans, encoded), size+len(encoded)
	}
	return e.encoding.request(e.resource, spans)
}

// send reports whether a request that failed may be sent again.
func (e *Exporter) send(ctx context.Context, body []byte) (again bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, max(requestTimeout, e.closeTimeout))
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url, bytes.NewReader(body))
	if err != nil || request.URL.Host == "" {
		return false, errors.New("OTEL_EXPORTER_OTLP_ENDPOINT must be a URL such as http://localhost:4318")
	}
	request.Header = e.header
	response, err := e.client.Do(request)
	if e.silent.Store(errors.Is(err, context.DeadlineExceeded)); err != nil {
		return true, fmt.Errorf("%w; baton sends OTLP over HTTP, usually to port 4318", err)
	}
	_ = response.Body.Close()
	if response.StatusCode < http.StatusMultipleChoices {
		return false, nil
	}
	err = fmt.Errorf("%s answered %s", request.URL.Host, response.Status)
	if response.StatusCode == http.StatusUnsupportedMediaType && e.encoding.contentType == asJSON.contentType {
		err = fmt.Errorf("%w; set OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf", err)
	}
	return slices.Contains(busy, response.StatusCode), err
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
