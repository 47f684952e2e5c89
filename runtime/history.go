package runtime

import (
	"path/filepath"
	"time"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/store"
)

// StateFolder is the folder in a project's root that holds its runs.
const StateFolder = store.Folder

// A Summary is one line of a project's history.
type Summary struct {
	Run      string        `json:"run"`
	Workflow string        `json:"workflow"`
	Status   effect.Status `json:"status"`
	Offline  bool          `json:"offline"`
	Attempts int           `json:"attempts"`
	// Updated is when the latest attempt ended, or was last heard of.
	Started time.Time         `json:"started"`
	Updated time.Time         `json:"updated"`
	Calls   effect.CallCounts `json:"calls"`
	Usage   effect.Bill       `json:"usage"`
	// OpenBatches counts the batches that have not been collected.
	OpenBatches int `json:"openBatches,omitempty"`
	// Damage says why the journal cannot be read to its end.
	Damage string `json:"damage,omitempty"`
}

// A History is the stored runs of a project. Reading them takes no lock, so it works while they run.
type History struct {
	// Root is the project root.
	Root string
}

func (h History) store() store.Runs { return store.Runs(h) }

// List returns the runs, the most recently active first.
func (h History) List() ([]Summary, error) {
	stored, err := h.store().List()
	summaries := make([]Summary, len(stored))
	for i, summary := range stored {
		summaries[i] = Summary(summary)
	}
	return summaries, err
}

// Summary returns the state of one run. A run whose process has died is interrupted.
func (h History) Summary(id string) Summary { return Summary(h.store().Summary(id)) }

// Find returns the ID of the run that a reference names: an ID, a unique prefix of one, or "last".
func (h History) Find(reference string) (string, error) { return h.store().Find(reference) }

// Events visits a run's events from a cursor on, 0 being the start, and returns the cursor from which to
// read the next ones. Texts and values of 4 KB or more are left out, unless whole says true of the event.
func (h History) Events(id string, cursor int64, whole func(effect.Event) bool, visit func(effect.Event) error) (int64, error) {
	return h.store().Events(id, cursor, whole, visit)
}

// Running reports whether a process has the run open.
func (h History) Running(id string) bool { return h.store().Running(id) }

// Stop asks a run's attempt to end as interrupted, whichever process is making it. It does not wait.
func (h History) Stop(id string) error { return h.store().Stop(id) }

// Remove deletes a run, unless it is running or has an open batch. What it spent stays in [History.Spending].
func (h History) Remove(id string) error { return h.RemoveAll([]string{id}, func(string) {}) }

// RemoveAll is [History.Remove] for several runs. It calls removed after each, and stops at the first error.
func (h History) RemoveAll(ids []string, removed func(id string)) error {
	return h.record().Remove(ids, removed)
}

// Dir returns a run's folder. Files that other programs put there are deleted with it.
func (h History) Dir(id string) string { return h.store().Dir(id) }

// MakeFolder makes a folder in the project's [StateFolder], and returns its path.
func (h History) MakeFolder(name string) (string, error) {
	dir := filepath.Join(h.Root, StateFolder, name)
	return dir, h.store().MakeFolder(dir)
}

// Questions returns the latest attempt's questions that the run has not taken an answer to.
func (h History) Questions(id string) ([]effect.Question, error) { return h.store().Questions(id) }

// Answer leaves a person's answer for a run: a running one takes it at once, any other when it is resumed.
// A question takes one answer, and none after its deadline: the error is then a [ClosedQuestion].
func (h History) Answer(id, question, text string) error { return h.AnswerAs(id, question, text, "") }

// AnswerAs is [History.Answer], and records who answered.
func (h History) AnswerAs(id, question, text, by string) error {
	return h.store().Answer(id, question, text, by)
}

// A ClosedQuestion is the error of an answer that comes after another, or after the deadline.
type ClosedQuestion = store.ClosedQuestion

// Answered returns the answer that has been left for a question.
func (h History) Answered(id, question string) (effect.Answer, bool) {
	return h.store().Answered(id, question)
}

// Decided reports whether a resume would get past one of some questions, which has an answer or has run out of time.
func (h History) Decided(id string, questions []effect.Question) (question string, decided bool) {
	for _, question := range questions {
		if _, answered := h.Answered(id, question.ID); answered || question.Expired(time.Now()) {
			return question.ID, true
		}
	}
	return "", false
}

// CanGoOn reports whether the wait of a run that ended so is over: for an answer, a deadline or a provider's limit.
func (h History) CanGoOn(outcome effect.Outcome) bool {
	if outcome.Status == effect.Waiting {
		_, decided := h.Decided(outcome.Run, outcome.Questions)
		return decided
	}
	return !outcome.GoesOnAt().IsZero() && !time.Now().Before(outcome.GoesOnAt())
}

// CheckAnswer returns an answer as the script will get it. An option may be given in another letter case.
func CheckAnswer(question effect.Question, text string) (string, error) {
	return store.CheckAnswer(question, text)
}
