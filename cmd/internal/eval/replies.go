package eval

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/cmd/internal/plain"
	"github.com/baton/baton/runtime/effect"
)

// failKey marks a reply as a failure, and holds its kind.
const failKey = "$fail"

// callsKey marks a reply as calls of the script's tools, and holds them.
const callsKey = "$calls"

// kindExit is the failure of a command that exits with a code other than 0.
const kindExit = "exit"

var failureKinds = []string{
	effect.KindRequest, effect.KindUnavailable, effect.KindContext, effect.KindTruncated, effect.KindRefusal,
	effect.KindFormat, effect.KindTurns, effect.KindTimeout, effect.KindLimit, kindExit,
}

// An entry is one key of a case's replies.
type entry struct {
	key     string
	pattern *regexp.Regexp
	replies []gjson.Result
	// repeats says that the one reply was not written in a list, so it answers every matching call.
	repeats bool
	used    int
}

func parseReplies(object gjson.Result) (entries []entry, err error) {
	if !object.IsObject() {
		return nil, errors.New(`replies must be an object such as {"reviewer": ["first answer", "second answer"]}`)
	}
	for key, value := range object.ForEach {
		if slices.ContainsFunc(entries, func(e entry) bool { return e.key == key.Str }) {
			return nil, fmt.Errorf("replies has %q twice; put its replies in one list", key.Str)
		}
		e := entry{key: key.Str, replies: []gjson.Result{value}, repeats: !value.IsArray()}
		if value.IsArray() {
			e.replies = value.Array()
		}
		if e.pattern, err = regexp.Compile("(?is)^" + strings.ReplaceAll(regexp.QuoteMeta(key.Str), `\*`, ".*") + "$"); err != nil {
			return nil, fmt.Errorf("replies: %w", err)
		}
		for _, reply := range e.replies {
			if failure := failureOf(reply); failure != nil && !slices.Contains(failureKinds, failure.Kind) {
				return nil, fmt.Errorf("replies %q: %s cannot be %q; it is one of %s", e.key, failKey, failure.Kind, strings.Join(failureKinds, ", "))
			}
		}
		entries = append(entries, e)
	}
	return entries, nil
}

// failureOf returns the failure that a reply stands for, or nil if it is an answer.
func failureOf(reply gjson.Result) *effect.Failure {
	fields := reply.Map()
	if _, fails := fields[failKey]; !fails {
		return nil
	}
	failure := &effect.Failure{Message: "a scripted failure", Details: map[string]any{}}
	for name, value := range fields {
		switch name {
		case failKey:
			failure.Kind = strings.ToLower(value.String())
		case "message":
			failure.Message = value.String()
		case "text":
			failure.Text = value.String()
		default:
			failure.Details[name] = value.Value()
		}
	}
	return failure
}

// take returns the next reply for a call, which does not exist if no key matches. A label beats a role,
// and a role beats the keys with a *, of which the first wins.
func take(entries []entry, label, role string) (gjson.Result, error) {
	for _, matches := range []func(entry) bool{
		func(e entry) bool { return e.key == label },
		func(e entry) bool { return strings.EqualFold(e.key, label) },
		func(e entry) bool { return role != "" && strings.EqualFold(e.key, role) },
		func(e entry) bool { return e.pattern.MatchString(label) },
	} {
		if i := slices.IndexFunc(entries, matches); i >= 0 {
			return entries[i].next()
		}
	}
	return gjson.Result{}, nil
}

func (e *entry) next() (gjson.Result, error) {
	e.used++
	switch {
	case e.repeats:
		return e.replies[0], nil
	case e.used > len(e.replies):
		return gjson.Result{}, fmt.Errorf("replies %q ran out after %s; add one to its list", e.key, plain.Count(len(e.replies), "call"))
	}
	return e.replies[e.used-1], nil
}

// unused describes the replies that no call took. names are the labels and roles of the calls that were made.
func unused(entries []entry, names []string) (notes []string) {
	for _, e := range entries {
		switch {
		case e.used == 0 && len(e.replies) > 0:
			notes = append(notes, fmt.Sprintf("no call used the replies for %q%s", e.key, effect.Suggest(e.key, names)))
		case e.used < len(e.replies):
			notes = append(notes, fmt.Sprintf("only %d of the %d replies for %q were used", e.used, len(e.replies), e.key))
		}
	}
	return notes
}
