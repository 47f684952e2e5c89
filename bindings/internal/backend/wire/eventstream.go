package wire

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/aws/smithy-go/encoding/httpbinding"
	"github.com/aws/smithy-go/eventstream"
	"github.com/tidwall/gjson"
)

// eventStreamType is the type of the binary streams of bedrock-runtime.
const eventStreamType = "application/vnd.amazon.eventstream"

// ModelPath returns the path of an operation of bedrock-runtime. An id may be an ARN, which holds slashes.
func ModelPath(id, operation string) string {
	return "model/" + httpbinding.EscapePath(id, true) + "/" + operation
}

// exceptionStatuses are the statuses that Bedrock gives each exception when it comes before the stream.
var exceptionStatuses = map[string]int{
	"validationexception": http.StatusBadRequest, "throttlingexception": http.StatusTooManyRequests,
	"serviceunavailableexception": http.StatusServiceUnavailable,
}

// An eventStream gives the messages of AWS's binary stream as server-sent events. A chunk becomes the model's own event
// that it holds, and any other message an object whose one field is named after its type.
type eventStream struct {
	io.ReadCloser
	decoder *eventstream.Decoder
	events  bytes.Buffer
}

// asEvents returns a response's body as server-sent events, or as it is if it is no binary stream.
func asEvents(response *http.Response) io.ReadCloser {
	if !strings.HasPrefix(response.Header.Get("Content-Type"), eventStreamType) {
		return response.Body
	}
	return &eventStream{ReadCloser: response.Body, decoder: eventstream.NewDecoder()}
}

func (s *eventStream) Read(p []byte) (int, error) {
	if s.events.Len() == 0 {
		message, err := s.decoder.Decode(io.LimitReader(s.ReadCloser, MaxReply), nil)
		if err != nil {
			return 0, err
		}
		event, err := eventIn(message)
		if err != nil {
			return 0, err
		}
		// JSON has line breaks only between its values.
		fmt.Fprintf(&s.events, "data: %s\n\n", bytes.ReplaceAll(event, []byte("\n"), nil))
	}
	return s.events.Read(p)
}

func eventIn(message eventstream.Message) ([]byte, error) {
	header := func(name string) string {
		if value := message.Headers.Get(name); value != nil {
			return value.String()
		}
		return ""
	}
	switch kind := header(":event-type"); {
	case header(":message-type") != "event":
		kind = cmp.Or(header(":exception-type"), header(":error-code"))
		text, _ := describe(gjson.ParseBytes(message.Payload))
		return Raw(map[string]any{"error": map[string]any{
			"type": kind, "message": cmp.Or(text, header(":error-message"), kind), "status_code": exceptionStatuses[strings.ToLower(kind)],
		}}), nil
	case kind == "chunk":
		return base64.StdEncoding.DecodeString(gjson.GetBytes(message.Payload, "bytes").Str)
	case len(message.Payload) == 0:
		return []byte("{}"), nil
	default:
		return fmt.Appendf(nil, "{%s:%s}", Raw(kind), message.Payload), nil
	}
}
