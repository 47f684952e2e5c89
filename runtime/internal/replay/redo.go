package replay

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/baton/baton/runtime/effect"
)

// SelectRedo returns the IDs of the calls that --redo names by label, role or number, and of their supervisors: one
// that was reused would never ask for its delegate again.
func (l *Ledger) SelectRedo(patterns []string) (ids []int, err error) {
	for _, pattern := range patterns {
		wanted, err := regexp.Compile("(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$")
		if err != nil {
			return nil, fmt.Errorf("--redo %q: %w", pattern, err)
		}
		var labels []string
		before := len(ids)
		for _, record := range l.records {
			if !record.Usable() && (len(record.Entries) == 0 || record.replacedBy != nil) {
				continue
			}
			labels = append(labels, record.Label)
			if wanted.MatchString(record.Label) || record.Role != "" && wanted.MatchString(record.Role) || pattern == strconv.Itoa(record.ID) {
				l.upward(record, func(r *Record) { ids = append(ids, r.ID) })
			}
		}
		if len(ids) == before {
			return nil, fmt.Errorf("--redo: no finished call has the label, role or number %q%s; `baton show %s` lists them",
				pattern, effect.Suggest(pattern, labels), l.Attempt.Run)
		}
	}
	return ids, nil
}
