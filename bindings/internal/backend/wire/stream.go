package wire

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/bindings/llm"
)

const (
	// MaxReply bounds the content of one reply, in bytes.
	MaxReply = 20 << 20
	// maxStream also bounds its framing, which is hundreds of bytes for each token.
	maxStream = 25 * MaxReply
	// drainTime is how long a finished stream may take to close before its connection is given up.
	drainTime = 200 * time.Millisecond
)

// ErrTooLarge ends a reply that passes [MaxReply].
var ErrTooLarge = &llm.Error{Message: fmt.Sprintf("the reply is larger than %d MB; ask for less in one call", MaxReply>>20)}

// A Reader builds a reply from the events of one API.
type Reader interface {
	// Event takes the next event, and reports whether it was the last.
	Event(event gjson.Result) (last bool, err error)
	// Whole takes the JSON body of a server that does not stream, and reports whether it is a reply.
	Whole(body gjson.Result) bool
	// Complete reports whether the reply has ended, so that it is usable if the stream stops here.
	Complete() bool
	// Size is the number of bytes of content so far.
	Size() int
	// Response returns what has arrived. The error is for an ending that makes it no answer.
	Response(ids *CallIDs) (llm.Response, error)
}

func readEvents(body io.ReadCloser, reader Reader, alive func()) error {
	lines := bufio.NewScanner(&watched{body, alive, maxStream})
	room := scratch.Get().(*[2 * usualEvent]byte)
	defer scratch.Put(room)
	lines.Buffer(room[:0:usualEvent], MaxReply+bufio.MaxScanTokenSize)
	// other collects what is not an event, in case the whole body turns out to be something else.
	data, other := room[usualEvent:usualEvent], []byte(nil)
	for more := true; more; {
		more = lines.Scan()
		line := bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff"))
		if value, ok := bytes.CutPrefix(line, []byte("data:")); ok && more {
			data = append(append(data, value...), '\n')
		} else if value, ok := bytes.CutPrefix(line, []byte("error:")); ok && more && gjson.ValidBytes(value) {
			// Servers built on an older llama.cpp give an error a field of its own.
			data = fmt.Appendf(data[:0], `{"error":%s}`, value)
		} else if len(line) > 0 && more && line[0] != ':' && !bytes.HasPrefix(line, []byte("event:")) {
			other = append(append(other, line...), '\n')
		}
		if len(data)+len(other) > MaxReply+bufio.MaxScanTokenSize {
			return ErrTooLarge
		}
		// Some servers leave out the blank line after an event.
		event := bytes.TrimSpace(data)
		done := string(event) == "[DONE]"
		if !done && (len(event) == 0 || !gjson.ValidBytes(event)) {
			if len(event) > 0 && len(line) == 0 && more {
				return &llm.Error{Cause: llm.Transient, Message: "the stream holds an event that is not JSON: " + Excerpt(string(event))}
			}
			continue
		}
		last, err := reader.Event(parseEvent(event, done))
		if data = data[:0]; err != nil {
			return err
		}
		if reader.Size() > MaxReply {
			return ErrTooLarge
		}
		if last {
			drain(body)
			return nil
		}
	}
	return endOfBody(reader, other, lines.Err())
}

// Done is the type of the event that stands for the line "data: [DONE]".
const Done = "[DONE]"

func parseEvent(event []byte, done bool) gjson.Result {
	if done {
		return gjson.Parse(`{"type":"` + Done + `"}`)
	}
	return gjson.ParseBytes(event)
}

// endOfBody judges a body that ended without a last event.
func endOfBody(reader Reader, other []byte, readErr error) error {
	switch {
	case errors.Is(readErr, bufio.ErrTooLong) || errors.Is(readErr, ErrTooLarge):
		return ErrTooLarge
	case reader.Complete():
		return nil
	case readErr != nil:
		return &llm.Error{Cause: llm.Transient, Message: "the reply broke off: " + readErr.Error()}
	case len(other) == 0 || reader.Size() > 0:
		return &llm.Error{Cause: llm.Transient, Message: "the reply broke off before its end"}
	}
	if body := gjson.ParseBytes(other); gjson.ValidBytes(other) {
		isReply := reader.Whole(body)
		if isReply && reader.Complete() {
			return nil
		}
		if err := cmp.Or(EventError(body), EventError(body.Get("choices.0"))); err != nil || isReply {
			return err
		}
		// A gateway whose upstream failed sends a completion with no choices.
		if body.Get("choices").Exists() {
			return &llm.Error{Cause: llm.Transient, Message: "the reply holds no message"}
		}
	}
	return &llm.Error{
		Unbilled: true, Parameter: llm.Route,
		Message: "the server did not answer in this API's format; check the provider's base_url and api. It sent: " + Excerpt(pageText(string(other))),
	}
}

// drain reads a finished stream to its end, so that the connection can be used again.
func drain(body io.ReadCloser) {
	timer := time.AfterFunc(drainTime, func() { _ = body.Close() })
	defer timer.Stop()
	_, _ = io.Copy(io.Discard, body)
}

// watched reports each read that brings bytes, and fails after too many.
type watched struct {
	body  io.Reader
	alive func()
	left  int
}

func (w *watched) Read(p []byte) (int, error) {
	n, err := w.body.Read(p)
	if n > 0 {
		w.alive()
	}
	if w.left -= n; w.left < 0 {
		return 0, ErrTooLarge
	}
	return n, err
}

// Excerpt returns the start of a server's or a program's text, on one line.
func Excerpt(text string) string {
	const longest = 500
	if len(text) > longest {
		// The cut comes between words, since the start of a key that the server quotes could no longer be blanked.
		end := strings.LastIndexAny(text[:longest], " \t\n\"'")
		if end < longest-100 {
			end = longest
		}
		text = strings.ToValidUTF8(text[:end], "") + "…"
	}
	return strings.Join(strings.Fields(text), " ")
}

const usualEvent = 4 << 10

// scratch holds room for one line and one event. Readers are given copies.
var scratch = sync.Pool{New: func() any { return new([2 * usualEvent]byte) }}
