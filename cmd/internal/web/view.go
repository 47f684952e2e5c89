package web

import (
	"fmt"
	"net/http"
	"time"

	"github.com/baton/baton/cmd/internal/graph"
	"github.com/baton/baton/cmd/internal/progress"
	"github.com/baton/baton/cmd/internal/view"
	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/fold"
)

// The page shows only an attempt's latest lines, and only so many characters of each.
const (
	keptLogLines   = 500
	longestLogLine = 10_000
)

// updateInterval is the least time between two updates, unless the status or a question has changed. Each costs
// the page a layout.
const updateInterval = time.Second

// outsideInterval is how often the page learns of what no event tells: answers left for the run, and the fate of its branches.
const outsideInterval = 2 * time.Second

// An update brings the page up to date. page/types.ts mirrors it.
type update struct {
	view.Report
	// Fresh says that Rows and Log start over. Otherwise they hold only what is new.
	Fresh     bool              `json:"fresh"`
	Rows      []row             `json:"rows"`
	Log       []logLine         `json:"log"`
	Graph     *graph.Graph      `json:"graph"`
	Phases    []view.PhaseTally `json:"phases"`
	Saved     effect.Bill       `json:"saved"`
	CacheHits int               `json:"cacheHits"`
	KeptTurns int               `json:"keptTurns"`
	Asked     []askedQuestion   `json:"asked"`
	// PhaseTotals are the report's phases, which Phases hides.
	PhaseTotals []fold.Total `json:"phaseTotals"`
	// TreeEvents has a number for each worktree, which changes whenever its diff may have.
	TreeEvents map[string]int `json:"treeEvents"`
	// FailedCalls holds the call of each of Failures, or 0 for a throw of the script's, once the attempt has ended.
	FailedCalls []int `json:"failedCalls"`
	// EndingCall is the call whose failure ended the attempt, or 0.
	EndingCall int `json:"endingCall"`
	// Printed holds, by call, the end of what those commands wrote on stdout, if their messages lack it.
	Printed   map[int]string `json:"printed"`
	Approvals []approval     `json:"approvals"`
	Refused   []refusal      `json:"refused"`
	// Passed says that the run has a later attempt than this one.
	Passed    bool  `json:"passed"`
	StartedAt int64 `json:"startedAt"`
	// Now is the server's time, or the end of the attempt.
	Now int64 `json:"now"`
}

// A row is a call on the timeline.
type row struct {
	ID   int    `json:"id"`
	Name string `json:"name"`
	// Hint sets the call apart from others with its name.
	Hint   string     `json:"hint"`
	Node   string     `json:"node"`
	State  view.State `json:"state"`
	Reused bool       `json:"reused"`
	Cached bool       `json:"cached"`
	// Why is set on a call that ran although an earlier attempt or run might have served it.
	Why       string `json:"why"`
	KeptTurns int    `json:"keptTurns"`
	// Items counts those of a pack. Split says that it answered none, so that they were asked for again.
	Items int32 `json:"items"`
	Split bool  `json:"split"`
	// Follows is the call before this one in its session.
	Follows    int    `json:"follows"`
	Tool       string `json:"tool"`
	InBatch    bool   `json:"inBatch"`
	QueuedAt   int64  `json:"queuedAt"`
	StartedAt  int64  `json:"startedAt"`
	FinishedAt int64  `json:"finishedAt"`
	Tokens     int64  `json:"tokens"`
	// Cost is -1 when it is unknown.
	Cost      float64 `json:"cost"`
	Estimated bool    `json:"estimated"`
	// Steps changes whenever the call's transcript does.
	Steps int `json:"steps"`
}

type logLine struct {
	Time  int64  `json:"time"`
	Level string `json:"level"`
	Text  string `json:"text"`
}

// A pageView is what one page has been sent of a run, and what it has not.
type pageView struct {
	run        *view.Run
	hints      hints
	order      graph.Order
	steps      map[int]int
	split      map[int]bool
	log        []logLine
	questions  questionList
	treeEvents map[string]int
	// urgent says that the next update should not wait.
	urgent bool
	// sent is nil until the page has heard of this attempt.
	sent map[int]row
}

// streamView follows a run through all its attempts, or up to the one that is named, for as long as the page is open.
func (s *server) streamView(w http.ResponseWriter, r *http.Request, id string) error {
	attempt, err := s.attemptIn(r, id)
	if err != nil {
		return err
	}
	out, follower := newStream(w), s.Runner.Follow(id)
	page := &pageView{
		run: &follower.Run, steps: map[int]int{}, split: map[int]bool{}, treeEvents: map[string]int{},
		hints: hints{byCall: map[int]string{}, firsts: map[string]*firstCall{}},
	}
	follower.Last = attempt
	follower.OnEvent = page.apply
	follower.Whole = func(event effect.Event) bool {
		return event.Type == effect.EventLog || event.Type == effect.EventQueued && event.Class != effect.File || page.questions.answeredBy(event) != nil
	}
	send := func() {
		next := page.next()
		next.Passed = follower.Passed
		out.send("", next)
	}
	unsent := false
	var sentAt, lookedAt time.Time
	err = follower.Until(r.Context(), func(changed bool) bool {
		if page.urgent || changed && follower.Outcome != nil || time.Since(lookedAt) >= outsideInterval {
			answered := page.questions.findAnswers(follower.History, id)
			moved := follower.CheckBranches(r.Context(), follower.History)
			changed = changed || answered || moved
			lookedAt = time.Now()
		}
		unsent = unsent || changed
		if unsent && (page.urgent || follower.Outcome != nil || time.Since(sentAt) >= updateInterval) {
			send()
			unsent = false
			page.urgent = false
			sentAt = time.Now()
		}
		out.flush()
		return false
	})
	if r.Context().Err() == nil {
		send()
		out.fail(err)
	}
	return nil
}

func (p *pageView) apply(event effect.Event) {
	p.order.Apply(event)
	p.hints.apply(event)
	if event.Failure.IsSplit() {
		p.split[event.Call] = true
	}
	p.urgent = p.questions.apply(p.run, event) || p.urgent
	if call := p.run.Call(event.Call); call != nil && event.Mark != nil {
		p.treeEvents[call.Tree]++
	}
	switch event.Type {
	case effect.EventAttempt:
		p.sent, p.log, p.urgent = nil, nil, true
	case effect.EventStep, effect.EventEntry:
		if call := p.run.Call(event.Call); call != nil {
			p.steps[call.ID]++
		}
	case effect.EventLog, effect.EventNotice:
		line := logLine{Time: event.Time, Level: event.Level, Text: fmt.Sprintf("%.*s", longestLogLine, event.Text)}
		if event.Type == effect.EventNotice {
			line.Level = "note"
		}
		p.log = append(p.log[max(0, len(p.log)+1-keptLogLines):], line)
	}
}

func (p *pageView) next() update {
	run := p.run
	next := update{
		Report: run.Report(nil), Fresh: p.sent == nil, Log: append([]logLine{}, p.log...),
		Graph: graph.Build(run, &p.order), Saved: run.Saved.Bill(), StartedAt: run.StartedAt, Now: run.UpdatedAt,
		CacheHits: run.CacheHits(), KeptTurns: run.KeptTurns, Asked: p.questions.list(run), TreeEvents: p.treeEvents,
	}
	next.Approvals = approvalsOf(run, next.Asked)
	next.Refused = refusalsOf(run)
	if run.Outcome != nil {
		next.addFailedCalls(run)
	}
	_, next.Phases = run.Tallies()
	next.PhaseTotals = next.Report.Phases
	if run.Outcome == nil {
		next.Now = time.Now().UnixMilli()
	}
	p.log = nil
	next.Rows = p.changedRows(next.Graph)
	return next
}

// changedRows returns those that differ from what the page has been sent.
func (p *pageView) changedRows(drawn *graph.Graph) []row {
	if p.sent == nil {
		p.sent = map[int]row{}
	}
	rows, labelled := []row{}, map[string]int{}
	for _, call := range p.run.Calls {
		labelled[call.Label]++
	}
	for _, call := range p.run.Calls {
		if call.IsMinor() {
			continue
		}
		now := p.rowOf(call)
		now.Node = drawn.NodeOf(call.ID)
		if labelled[call.Label] > 1 {
			now.Hint = p.hints.byCall[call.ID]
		}
		if now != p.sent[call.ID] {
			p.sent[call.ID] = now
			rows = append(rows, now)
		}
	}
	return rows
}

func (p *pageView) rowOf(call *view.Call) row {
	now := row{
		ID: call.ID, Name: p.sent[call.ID].Name, State: call.State, Reused: call.Reused, Tool: call.Tool,
		QueuedAt: call.QueuedAt, StartedAt: call.StartedAt, FinishedAt: call.FinishedAt,
		Tokens: call.Usage.Tokens(), Cost: call.Usage.Cost, Estimated: call.Usage.Estimated, Steps: p.steps[call.ID],
		Cached: call.Reused && call.From == effect.FromCache, KeptTurns: call.KeptTurns, InBatch: call.BatchedAt != 0,
	}
	now.Items = call.Items
	now.Split = p.split[call.ID]
	if call.RanAgain() {
		now.Why = call.Why
	}
	if followed := p.run.Call(call.Follows); followed != nil {
		now.Follows = followed.ID
	}
	if now.Name == "" {
		now.Name = progress.CallName(p.run, call)
	}
	if call.Usage.Unpriced {
		now.Cost = -1
	}
	return now
}
