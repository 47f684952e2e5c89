// Package journal stores a run's events as checksummed JSON Lines. docs/journal.md describes the format.
package journal

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"hash/crc32"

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

func appendLine(out *bytes.Buffer, value any) error {
	start := out.Len()
	out.WriteString(`{"crc":"00000000"`)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	line := out.Bytes()[start:]
	line[bodyStart-1] = ',' // in place of the value's own opening brace
	copy(line[checksumStart:], checksum(line))
	return nil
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
