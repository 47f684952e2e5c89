package view

// A Tally counts calls by state.
type Tally struct {
	Total   int `json:"total"`
	Queued  int `json:"queued"`
	Running int `json:"running"`
	Waiting int `json:"waiting"`
	Done    int `json:"done"`
	Failed  int `json:"failed"`
	// Reused calls are among those done or failed.
	Reused int `json:"reused"`
	// Batched calls wait for a batch, and are among those running.
	Batched int `json:"batched,omitempty"`
}

// Add counts one call.
func (t *Tally) Add(call *Call) {
	t.Total++
	if call.Reused {
		t.Reused++
	}
	if call.BatchedAt != 0 {
		t.Batched++
	}
	switch call.State {
	case Queued:
		t.Queued++
	case Running:
		t.Running++
	case Waiting:
		t.Waiting++
	case Done:
		t.Done++
	case Failed:
		t.Failed++
	}
}

// Ended is how many of the calls have a result.
func (t Tally) Ended() int { return t.Done + t.Failed }

// Open is how many of the calls may yet get one.
func (t Tally) Open() int { return t.Queued + t.Running + t.Waiting }

// A PhaseTally counts the calls of one phase. Title is empty for those outside any.
type PhaseTally struct {
	Title string `json:"title"`
	Tally
}

// Tallies counts this attempt's agents, commands and questions: in all, and by phase.
func (r *Run) Tallies() (all Tally, phases []PhaseTally) {
	phases = make([]PhaseTally, 1+len(r.Phases))
	index := make(map[string]int, len(r.Phases))
	for i, title := range r.Phases {
		index[title] = i + 1
		phases[i+1].Title = title
	}
	for _, call := range r.Calls {
		if !call.IsMinor() {
			all.Add(call)
			phases[index[call.Phase]].Add(call)
		}
	}
	if phases[0].Total == 0 {
		phases = phases[1:]
	}
	return all, phases
}
