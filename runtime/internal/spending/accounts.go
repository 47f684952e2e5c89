package spending

import (
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

// accountsFile holds the account of each run that is going under a budget, or that left requests unsettled.
const accountsFile = "accounts.json"

// Amounts are US dollars in the present UTC day and month.
type Amounts struct{ Day, Month float64 }

func (a *Amounts) add(today, day string, cost float64) {
	if day == today {
		a.Day += cost
	}
	if monthOf(day) == monthOf(today) {
		a.Month += cost
	}
}

func amountsOf(today string, byDay map[string]float64) (amounts Amounts) {
	for day, cost := range byDay {
		amounts.add(today, day, cost)
	}
	return amounts
}

// An account is what other processes know of a run that the record has yet to get. Its maps are by day.
type account struct {
	// Spent covers all of the run's attempts.
	Spent map[string]float64 `json:"spent"`
	// Held is the most that its requests in flight can cost, as of Day.
	Held float64 `json:"held,omitempty"`
	Day  string  `json:"day"`
	// Unsettled is what it held when a process ended: the requests that a kill cut off, and open batches. The provider may
	// bill them in full.
	Unsettled map[string]float64 `json:"unsettled,omitempty"`
}

// abandon is for the account of a process that has ended.
func (a *account) abandon() {
	if a.Held > 0 {
		a.Unsettled[a.Day] += a.Held
	}
	a.Held = 0
}

type accounts map[string]*account

// readAccounts takes a file that a power cut has damaged as empty. The journals still have all that was settled.
func (r Record) readAccounts() (accounts, error) {
	text, err := r.readFrom(accountsFile, 0)
	all := accounts{}
	if json.NewDecoder(strings.NewReader(text)).Decode(&all) != nil || all == nil {
		all = accounts{}
	}
	maps.DeleteFunc(all, func(_ string, a *account) bool { return a == nil })
	for _, a := range all {
		if a.Unsettled == nil {
			a.Unsettled = map[string]float64{}
		}
	}
	return all, err
}

// writeAccounts writes in place, since some file systems sync a file that replaces another.
func (r Record) writeAccounts(all accounts) error {
	content, err := json.Marshal(all)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(r.path(accountsFile), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if _, err = file.Write(content); err == nil {
		err = file.Truncate(int64(len(content)))
	}
	return errors.Join(err, file.Close())
}

// presence is held by the process that has a run's account.
func (r Record) presence(run string) *flock.Flock {
	return flock.New(r.path(filepath.Base(run) + ".lock"))
}

// hasEnded reports whether no process has a run's account. Call it with the record's lock held.
func (r Record) hasEnded(run string) bool {
	presence := r.presence(run)
	free, _ := presence.TryLock()
	_ = presence.Close()
	if free {
		_ = os.Remove(presence.Path())
	}
	return free
}

// Unsettled returns what the budget counts besides the record: the most that open batches, and the requests which
// kills cut off, can cost.
func (r Record) Unsettled(today string) (total Amounts, err error) {
	if _, missing := os.Stat(r.path(accountsFile)); missing != nil {
		return total, nil //nolint:nilerr // No run has had a budget.
	}
	err = r.locked(func() error {
		all, err := r.readAccounts()
		for run, a := range all {
			if r.hasEnded(run) {
				a.abandon()
			}
			for day, cost := range a.Unsettled {
				total.add(today, day, cost)
			}
		}
		return err
	})
	return total, err
}
