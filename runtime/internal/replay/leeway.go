package replay

import (
	"slices"

	"github.com/baton/baton/runtime/effect"
)

// A Leeway holds a request's value for each of [effect.LeewayFields].
type Leeway [len(effect.LeewayFields)]string

// LeewayOf returns the leeway of a request.
func LeewayOf(fields effect.Fields) (leeway Leeway) {
	for i, name := range effect.LeewayFields {
		leeway[i] = string(fields[name])
	}
	return leeway
}

// sharedLeeway returns the ledger's one copy of a request's leeway.
func (l *Ledger) sharedLeeway(fields effect.Fields) *Leeway {
	leeway := LeewayOf(fields)
	if l.leeways[leeway] == nil {
		l.leeways[leeway] = new(leeway)
	}
	return l.leeways[leeway]
}

// EarlierLeeways returns those of the earlier attempts' agents with a label, the newest first.
func (l *Ledger) EarlierLeeways(label string) []Leeway {
	// Each costs a hash of the request, for every new call with that label.
	const most = 32
	if l.leewaysByLabel == nil {
		l.leewaysByLabel = map[string][]Leeway{}
		for _, record := range slices.Backward(l.records) {
			listed := l.leewaysByLabel[record.Label]
			if record.leeway != nil && l.claimable(record) && len(listed) < most && !slices.Contains(listed, *record.leeway) {
				l.leewaysByLabel[record.Label] = append(listed, *record.leeway)
			}
		}
	}
	return l.leewaysByLabel[label]
}
