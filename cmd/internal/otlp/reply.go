package otlp

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// busy holds the statuses after which OTLP lets a request be sent again.
var busy = []int{http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout}

// An outcome is what came of one request.
type outcome struct {
	// err says why some of its spans did not arrive.
	err error
	// again says that it may be sent again, and wait how long the collector wants to be left alone first.
	again bool
	wait  time.Duration
}

func readReply(response *http.Response) outcome {
	const longestBody = 64 << 10
	body, _ := io.ReadAll(io.LimitReader(response.Body, longestBody)) // The status alone is enough to go on.
	inProtobuf := strings.HasPrefix(response.Header.Get("Content-Type"), asProtobuf.contentType)
	host := response.Request.URL.Host
	if response.StatusCode < http.StatusMultipleChoices {
		// The rest has been taken, so the request must not go again.
		if rejected, why := partialSuccess(body, inProtobuf); rejected > 0 {
			return outcome{err: fmt.Errorf("%s rejected %d of the spans: %s", host, rejected, cmp.Or(why, "it does not say why"))}
		}
		return outcome{}
	}
	result := outcome{err: fmt.Errorf("%s answered %s", host, response.Status), again: slices.Contains(busy, response.StatusCode)}
	if response.StatusCode == http.StatusUnsupportedMediaType && response.Request.Header.Get("Content-Type") == asJSON.contentType {
		result.err = fmt.Errorf("%w; set OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf", result.err)
	}
	if result.again {
		result.wait = retryAfter(response.Header.Get("Retry-After"))
	}
	return result
}

// partialSuccess reads an ExportTraceServiceResponse.
func partialSuccess(body []byte, inProtobuf bool) (rejected int64, why string) {
	if inProtobuf {
		_, partial := message(body).field(1)
		count, _ := partial.field(1)
		_, text := partial.field(2)
		return int64(count), string(text)
	}
	partial := gjson.GetBytes(body, "partialSuccess")
	return partial.Get("rejectedSpans").Int(), partial.Get("errorMessage").Str
}

func retryAfter(value string) time.Duration {
	if date, err := http.ParseTime(value); err == nil {
		return time.Until(date)
	}
	seconds, _ := strconv.ParseInt(value, 10, 32) // What is no number asks for no wait.
	return time.Duration(seconds) * time.Second
}
