package promptcache

// A Sequel says, from the call alone, whether a request's conversation will have another.
type Sequel int

// The kinds of sequel.
const (
	// None is for an agent without tools, or on its last turn.
	None Sequel = iota
	// Possible is for an agent with the usual tools, which many never use.
	Possible
	// Likely is for one whose tools were chosen for it, or that has used some.
	Likely
	// Certain is for a session.
	Certain
)

// An outlook learns from the agents of a run how likely each turn is to be followed by another.
type outlook map[stage]chance

// A stage is one turn of the agents that have the same tools and system prompt.
type stage struct {
	system, task uint64
	turns        int
	anyTask      bool
}

type chance struct {
	share   float64
	replies int
}

// breakEven is the chance of a read at which a write pays: it costs a quarter more, and a read saves nearly all.
const breakEven = 0.25

func stagesOf(r Request) (ofTask, ofAll stage) {
	system := r.Prefixes[r.System].Key
	ofTask = stage{system: system, turns: r.Turns, task: r.Task}
	ofAll = stage{system: system, turns: r.Turns, anyTask: true}
	return ofTask, ofAll
}

// guess counts as one reply. Two that end outweigh the first, and one that goes on outweighs the second.
func guess(sequel Sequel) chance {
	if sequel == Likely {
		return chance{share: 0.6}
	}
	return chance{share: 0.1}
}

func (o outlook) expectsSequel(r Request) bool {
	if r.Sequel == None || r.Sequel == Certain {
		return r.Sequel == Certain
	}
	ofTask, ofAll := stagesOf(r)
	for _, at := range []stage{ofTask, ofAll} {
		if known, ok := o[at]; ok {
			return known.share > breakEven
		}
	}
	return guess(r.Sequel).share > breakEven
}

func (o *outlook) learn(r Request, goesOn bool) {
	// memory is about the number of replies that count, so that a new phase soon outweighs the last.
	const memory, mostStages = 8, 1 << 14
	if r.Sequel == None || r.Sequel == Certain {
		return
	}
	if *o == nil || len(*o) > mostStages {
		*o = outlook{}
	}
	outcome := 0.0
	if goesOn {
		outcome = 1
	}
	ofTask, ofAll := stagesOf(r)
	for _, at := range []stage{ofTask, ofAll} {
		known, ok := (*o)[at]
		if !ok {
			known = guess(r.Sequel)
		}
		known.replies++
		known.share += (outcome - known.share) / float64(min(known.replies+1, memory))
		(*o)[at] = known
	}
}
