// Package journal stores a run's events as checksummed JSON Lines. docs/journal.md describes the format.
package journal

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"hash/crc32"

	"github.com/segmentio/encoding/json"

	"github.com/baton/baton/runtime/effect"
)

// Format is the version that this release writes, and the newest that it reads.
const Format = 1

const (
	fileName = "journal.jsonl"
	lockName = "lock"
)

// A Header is the first line of a journal.
type Header struct {
	Type   string `json:"type"`
	Format int    `json:"format"`
	Run    string `json:"run"`
	// Created is in Unix milliseconds.
	Created int64  `json:"created"`
	Seed    uint32 `json:"seed"`
}

// An Entry is an event as it is stored.
type Entry struct {
	effect.Event
	// Parts maps each large field that was left out to the offsets of the lines that hold its pieces.
	Parts map[string][]int64 `json:"parts,omitempty"`
}

// wellFormed reports whether an entry has what readers rely on.
func (e *Entry) wellFormed() bool {
	switch e.Type {
	case effect.EventAttempt:
		return e.Attempt != nil
	case effect.EventEnd:
		return e.Outcome != nil
	case effect.EventSpent:
		return e.Usage != nil
	case effect.EventAsked:
		return e.Question != nil
	case effect.EventStep:
		return e.Step != nil
	case effect.EventEntry:
		return e.Entry != nil
	case effect.EventDiscarded:
		return e.Kept != nil
	default:
		return true
	}
}

// Each line is an object whose first member is the CRC-32 of the rest of the line.
const (
	checksumStart = len(`{"crc":"`)
	bodyStart     = len(`{"crc":"00000000",`)
)

// appendLine adds an object as a line. Here and in [Entry.decode], encoding/json would take three times as long, under the run's lock.
func appendLine(out *bytes.Buffer, object any) error {
	line := append(out.AvailableBuffer(), `{"crc":"00000000"`...)
	line, err := json.Append(line, object, json.SortMapKeys)
	if err != nil {
		return err
	}
	// A raw value may have line ends between its tokens.
	if bytes.IndexByte(line, '\n') >= 0 {
		line = bytes.ReplaceAll(line, []byte("\n"), nil)
	}
	line = append(line, '\n')
	line[bodyStart-1] = ',' // in place of the object's own opening brace
	copy(line[checksumStart:], checksum(line))
	out.Write(line)
	return nil
}

// A storedEntry is an entry as it is encoded. The encoder knows no omitzero, and would give every line a site, and
// every question and error a time.
type storedEntry struct {
	Entry
	Site     *effect.Position `json:"site,omitempty"`
	Question json.RawMessage  `json:"question,omitempty"`
	Outcome  json.RawMessage  `json:"outcome,omitempty"`
}

func (e *storedEntry) appendTo(out *bytes.Buffer) (err error) {
	if e.Entry.Question != nil {
		e.Question, err = effect.JSON(e.Entry.Question)
	}
	if e.Entry.Outcome != nil && err == nil {
		e.Outcome, err = effect.JSON(e.Entry.Outcome)
	}
	if err != nil {
		return err
	}
	if e.Entry.Site != (effect.Position{}) {
		e.Site = &e.Entry.Site
	}
	return appendLine(out, e)
}

// decode reads an intact line.
func (e *Entry) decode(line []byte) error { return json.Unmarshal(line, e) }

func checksum(line []byte) []byte {
	sum := crc32.ChecksumIEEE(line[bodyStart : len(line)-1])
	return hex.AppendEncode(nil, []byte{byte(sum >> 24), byte(sum >> 16), byte(sum >> 8), byte(sum)})
}

func intact(line []byte) bool {
	return len(line) > bodyStart && bytes.HasPrefix(line, []byte(`{"crc":"`)) &&
		bytes.Equal(line[checksumStart:bodyStart], append(checksum(line), '"', ','))
}

// typeOf reads an intact line's type without decoding the line.
func typeOf(line []byte) effect.EventType {
	name, _, _ := bytes.Cut(bytes.TrimPrefix(line[bodyStart:], []byte(`"type":"`)), []byte(`"`))
	return effect.EventType(name)
}

func storageError(format string, args ...any) error {
	return &effect.Stop{Kind: effect.KindStorage, Message: fmt.Sprintf(format, args...)}
}
