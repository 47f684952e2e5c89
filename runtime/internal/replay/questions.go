package replay

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/runtime/effect"
)

// QuestionRequest returns the request of an [AskOp] call. Its fields are part of the journal's format.
func QuestionRequest(question effect.Question) (effect.Request, error) {
	fields, err := effect.NewFields(question)
	delete(fields, "id")
	title, _, _ := strings.Cut(strings.TrimSpace(question.Question), "\n")
	return effect.Request{Fields: fields, Label: fmt.Sprintf("%.60s", title)}, err
}

// Deadline returns when a question's time is up, or zero if it has no timeout. A resume does not move it.
func (r *Record) Deadline(timeout effect.Duration) time.Time {
	if timeout == 0 {
		return time.Time{}
	}
	return time.UnixMilli(r.Time).UTC().Add(time.Duration(timeout))
}

// ValueOfAnswer returns what the script gets for an answer.
func ValueOfAnswer(question effect.Question, answer effect.Answer) ([]byte, error) {
	switch {
	case !answer.Expired:
		return effect.JSON(answer.Text)
	case question.Default != nil:
		return question.Default, nil
	}
	return nil, effect.Failf(effect.KindTimeout, "nobody answered %s within %s", question.ID, question.Timeout)
}

// A ResultSum sums what the script has been given, in any order. An answer is reused only under the same sum, or an
// old approval could approve different work. It is part of the journal's format.
type ResultSum [2]uint64

// Add takes in a result's record and its value, or with a nil record a part of a value that the script has read.
func (s *ResultSum) Add(record *Record, value []byte) {
	if record != nil {
		value = slices.Concat([]byte(record.QueuedKey), value, []byte(record.FailureKind))
	}
	sum := sha256.Sum256(value)
	s[0] += binary.BigEndian.Uint64(sum[:])
	s[1] += binary.BigEndian.Uint64(sum[8:])
}

// QuestionID returns the ID for a question. One that an earlier attempt left unanswered keeps its own, so that an answer
// given between attempts finds it.
func (l *Ledger) QuestionID(earlier *Record) string {
	if earlier != nil && earlier.Finished == 0 && earlier.Question != "" {
		return earlier.Question
	}
	return fmt.Sprint("q", l.Questions+1)
}
