// Package journal stores a run's events as checksummed JSON Lines. docs/journal.md describes the format.
package journal

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/tidwall/gjson"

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

// A value is most of a journal, and encoding/json would go through each byte of it once to write and twice to
// read, for nothing. So it is put into its line, and taken out, as it is.
const valueStart = `,"value":`

// appendLine adds an object as a line. value, if not empty, is valid JSON on one line, and becomes its last member.
func appendLine(out *bytes.Buffer, object any, value []byte) error {
	start := out.Len()
	out.WriteString(`{"crc":"00000000"`)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(object); err != nil {
		return err
	}
	if len(value) > 0 {
		out.Truncate(out.Len() - len("}\n"))
		out.WriteString(valueStart)
		out.Write(value)
		out.WriteString("}\n")
	}
	line := out.Bytes()[start:]
	line[bodyStart-1] = ',' // in place of the object's own opening brace
	copy(line[checksumStart:], checksum(line))
	return nil
}

// appendTo adds an entry as a line, and may change the entry.
func (e *Entry) appendTo(out *bytes.Buffer) error {
	var value []byte
	if gjson.ValidBytes(e.Value) && bytes.IndexByte(e.Value, '\n') < 0 {
		value, e.Value = e.Value, nil
	}
	return appendLine(out, e, value)
}

// decode reads an intact line.
func (e *Entry) decode(line []byte) error {
	value := gjson.GetBytes(line, "value")
	if before := value.Index - len(valueStart); before > 0 && string(line[before:value.Index]) == valueStart && gjson.Valid(value.Raw) {
		line, e.Value = slices.Concat(line[:before], line[value.Index+len(value.Raw):]), []byte(value.Raw)
	}
	return json.Unmarshal(line, e)
}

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
