package replay

import (
	"fmt"
	"slices"

	"github.com/baton/baton/runtime/effect"
)

// A Deed identifies a call that is marked once, by the hashes of its request's Once and OnceKind.
type Deed struct{ Name, Kind string }

// DeedOf returns the deed of a request. Its Name is empty unless the request is marked once.
func DeedOf(request effect.Request) Deed {
	hash := func(text string) string {
		if text == "" {
			return ""
		}
		return effect.Hash([]byte(text))
	}
	return Deed{hash(request.Once), hash(request.OnceKind)}
}

// isDone reports whether a deed may have had its effect, or a person has said that it has.
func (r *Record) isDone() bool { return r.EverWrote || r.Finished != 0 && r.FailureKind == "" }

// isSelfContained reports whether a deed, such as an HTTP request, depends on nothing but its request.
func (r *Record) isSelfContained() bool { return r.deed != nil && !r.UntrackedWrite }

// EarlierForms returns the deeds of earlier attempts that a new one may be an edit of: those that are like it, and that
// the script has not asked for again. They stay unclaimed, since it still may.
func (l *Ledger) EarlierForms(deed Deed, call effect.CallInfo) (forms []*Record) {
	l.unaskedDeeds = slices.DeleteFunc(l.unaskedDeeds, func(r *Record) bool { return !l.claimable(r) || !r.isDone() })
	for _, old := range l.unaskedDeeds {
		alike := deed.Kind != "" && (old.deed.Kind == deed.Kind || old.Op == call.Op && old.Site == call.Site)
		if alike || old.deed.Name == deed.Name {
			forms = append(forms, old)
		}
	}
	return forms
}

// The answers to the question whether a deed may be done.
const (
	ConsentRun  = "run"
	ConsentSkip = "skip"
)

// ConsentRequest returns the question whether a deed may be done, which shows it beside the latest of the earlier ones.
func ConsentRequest(label, why string, now effect.Fields, earlier []*Record, journal Reader) effect.Request {
	const mostShown = 10
	var before []effect.Fields
	for _, old := range earlier[max(0, len(earlier)-mostShown):] {
		queued, _ := journal.At(old.Queued) // A line that cannot be read is shown as null.
		before = append(before, queued.Request)
	}
	context, _ := effect.JSON(map[string]any{"before": before, "now": now}) // Fields are JSON.
	request, _ := QuestionRequest(effect.Question{
		Question: fmt.Sprintf("%q is marked once and has been started before (%s). Run it again, or skip it and go on as if it had succeeded?", label, why),
		Options:  []string{ConsentRun, ConsentSkip}, Context: context,
	})
	return request
}
