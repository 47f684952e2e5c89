package otlp

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

type collector func(http.ResponseWriter, *http.Request)

func (c collector) RoundTrip(request *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	c(recorder, request)
	response := recorder.Result()
	response.Request = request
	return response, nil
}

// start returns an exporter that has one span, and whose requests reach only the collector.
func start(c collector, console io.Writer, pairs ...string) *Exporter {
	env := map[string]string{"OTEL_EXPORTER_OTLP_ENDPOINT": "http://collector.invalid"}
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		env["OTEL_"+name] = value
	}
	e := New(func(name string) string { return env[name] }, &http.Client{Transport: c}, console)
	e.Add(Span{TraceID: "ab", ID: "cd", Name: "work", Attributes: Attributes{"text": "가나다라"}})
	return e
}

func TestRejectedSpansAreReportedAndNotSentAgain(t *testing.T) {
	for contentType, body := range map[string]string{
		"application/json":       `{"partialSuccess":{"rejectedSpans":"3","errorMessage":"too old"}}`,
		"application/x-protobuf": string(message{}.bytes(1, message{}.varint(1, 3).text(2, "too old"))),
	} {
		requests := 0
		err := start(func(w http.ResponseWriter, _ *http.Request) {
			requests++
			w.Header().Set("Content-Type", contentType)
			fmt.Fprint(w, body)
		}, nil, "EXPORTER_OTLP_TIMEOUT=60000").Close()
		if requests != 1 || !strings.HasSuffix(fmt.Sprint(err), "rejected 3 of the spans: too old") {
			t.Errorf("%s: %d requests, and %v", contentType, requests, err)
		}
	}
	whole := func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"partialSuccess":{}}`) }
	if err := start(whole, nil, "EXPORTER_OTLP_TIMEOUT=60000").Close(); err != nil {
		t.Error(err)
	}
}

func TestRetryAfterIsWaitedFor(t *testing.T) {
	for name, test := range map[string]struct {
		runFor        time.Duration
		timeout, want string
	}{
		"during a run":        {time.Minute, "1000", "[1s 8s] true"},
		"at the end":          {0, "10000", "[0s 7s] true"},
		"past the time limit": {3 * time.Second, "1000", "[1s] false"},
	} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			var times []time.Duration
			e := start(func(w http.ResponseWriter, _ *http.Request) {
				times = append(times, time.Since(began))
				if len(times) == 1 {
					w.Header().Set("Retry-After", "7")
					w.WriteHeader(http.StatusTooManyRequests)
				}
			}, nil, "EXPORTER_OTLP_TIMEOUT="+test.timeout)
			time.Sleep(test.runFor)
			whole := e.Close() == nil
			if got := fmt.Sprint(times, whole); got != test.want {
				t.Errorf("%s: got %s, want %s", name, got, test.want)
			}
		})
	}
}

func TestExporters(t *testing.T) {
	for named, want := range map[string]string{
		"": "true false false", "none": "false false false", "Console": "false true false", "console, otlp": "true true false", "zipkin": "false false true",
	} {
		var console strings.Builder
		sent := false
		err := start(func(http.ResponseWriter, *http.Request) { sent = true }, &console, "TRACES_EXPORTER="+named, "EXPORTER_OTLP_TIMEOUT=60000").Close()
		if got := fmt.Sprint(sent, strings.Contains(console.String(), `"name":"work"`), err != nil); got != want {
			t.Errorf("%q: sent, printed and noted are %s, want %s", named, got, want)
		}
	}
	if Wanted(func(string) string { return "" }) {
		t.Error("traces are sent although no variable asks for them")
	}
}

func TestCompressionAndTheLimitOnValues(t *testing.T) {
	var body []byte
	err := start(func(_ http.ResponseWriter, r *http.Request) {
		if unpacked, err := gzip.NewReader(r.Body); err == nil && r.Header.Get("Content-Encoding") == "gzip" {
			body, _ = io.ReadAll(unpacked)
		}
	}, nil, "EXPORTER_OTLP_COMPRESSION=gzip", "ATTRIBUTE_VALUE_LENGTH_LIMIT=2", "EXPORTER_OTLP_TIMEOUT=60000").Close()
	if err != nil || !strings.Contains(string(body), `"가나"`) {
		t.Errorf("got %s and %v", body, err)
	}
}
