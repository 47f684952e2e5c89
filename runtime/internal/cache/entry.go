package cache

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/replay"
)

// An entry holds the answers to one request for several versions of the files that it read, such as those of
// different branches. The older ones are dropped beyond these limits, since each lookup reads them all. Turns that
// no answer needs have a limit of their own, so that they crowd out none.
const (
	mostAnswers   = 8
	mostOlderSize = 1 << 20
	mostTurnsSize = 1 << 20
)

var (
	errDamaged  = errors.New("an entry is damaged")
	errTooLarge = fmt.Errorf("an answer takes more than %d MB", effect.MaxCacheEntry>>20)
)

// header is an entry's first line. Its hash covers the key, so that an entry under another name is damaged too.
func header(key string, body []byte) []byte {
	sum := sha256.New()
	sum.Write([]byte(key))
	sum.Write(body)
	return fmt.Appendf(nil, "baton cache 1 %x", sum.Sum(nil))
}

// encode writes each answer on a line of its own, the newest first.
func encode(key string, answers []replay.Answer) ([]byte, error) {
	var body []byte
	turnsSize := 0
	for i, answer := range answers[:min(len(answers), mostAnswers)] {
		if !answer.Followable() {
			var size int
			answer.Work, size = firstEvents(answer.Work, mostTurnsSize-turnsSize)
			turnsSize += size
		}
		line, err := effect.JSON(answer)
		if err != nil {
			return nil, err
		}
		if i > 0 && len(body)+len(line)-turnsSize > mostOlderSize {
			break
		}
		body = append(append(body, line...), '\n')
	}
	entry := slices.Concat(header(key, body), []byte("\n"), body)
	if len(entry) > effect.MaxCacheEntry {
		return nil, errTooLarge
	}
	return entry, nil
}

// firstEvents returns as many as have values that fit in so many bytes, and the size of those values.
func firstEvents(events []effect.Event, room int) (_ []effect.Event, size int) {
	for i, event := range events {
		if size+len(event.Value) > room {
			return events[:i], size
		}
		size += len(event.Value)
	}
	return events, size
}

func decode(key string, entry []byte) (answers []replay.Answer, err error) {
	first, body, _ := bytes.Cut(entry, []byte("\n"))
	if !bytes.Equal(first, header(key, body)) {
		return nil, errDamaged
	}
	for line := range bytes.Lines(body) {
		var answer replay.Answer
		if json.Unmarshal(line, &answer) != nil || !answer.WellFormed() {
			return nil, errDamaged
		}
		answers = append(answers, answer)
	}
	return answers, nil
}
