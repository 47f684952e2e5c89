package promptcache

import (
	"hash/fnv"
	"reflect"
	"strings"
	"testing"
	"time"
)

var start = time.Unix(1e9, 0)

func newPlanner() *Planner { return &Planner{Rules: Rules{Least: 2048, Life: 5 * time.Minute}} }

type block struct {
	name          string
	size, waiting int
}

// request has a system prompt as its first block.
func request(blocks ...block) Request {
	r := Request{Since: start}
	sum, size := fnv.New64a(), 0
	for _, b := range blocks {
		sum.Write([]byte(b.name))
		size += b.size
		r.Prefixes = append(r.Prefixes, Prefix{Key: sum.Sum64(), Size: size, Waiting: b.waiting})
	}
	return r
}

func question(name string, others int) Request {
	return request(block{"system", 200, others}, block{"guide", 80_000, others}, block{name, 100, 0})
}

// turn returns a request of an agent that has read some files.
func turn(agent string, turns int, sequel Sequel) Request {
	blocks := []block{{"system", 200, 0}, {agent, 3000, 0}}
	for range turns {
		blocks = append(blocks, block{"file", 3000, 0})
	}
	r := request(blocks...)
	r.Turns = turns
	r.Sequel = sequel
	return r
}

func wantMarks(t *testing.T, plan Plan, want ...int) {
	t.Helper()
	if !plan.Until.IsZero() || !reflect.DeepEqual(plan.Marks, want) {
		t.Fatalf("got marks %v and a wait until %v; want marks %v now", plan.Marks, plan.Until, want)
	}
}

func wantWait(t *testing.T, plan Plan, want time.Duration) {
	t.Helper()
	if got := plan.Until.Sub(start); got != want {
		t.Fatalf("got marks %v and a wait of %v; want a wait of %v", plan.Marks, got, want)
	}
}

// send plans a request, and lets its reply begin.
func send(t *testing.T, p *Planner, now time.Time, r Request, want ...int) {
	t.Helper()
	plan := p.Plan(now, r)
	wantMarks(t, plan, want...)
	p.Began(now, plan)
}

func TestWhatNoOtherCallHasIsNotMarked(t *testing.T) {
	p := newPlanner()
	for _, file := range []string{"a", "b", "c"} {
		send(t, p, start, request(block{"system", 200, 2}, block{file, 50_000, 0}, block{"ask", 100, 0}))
	}
}

func TestOneRequestWritesWhatIsSharedAndTheOthersWaitToRead(t *testing.T) {
	p := newPlanner()
	first := p.Plan(start, question("a", 2))
	wantMarks(t, first, 1)
	second := p.Plan(start, question("b", 2))
	wantWait(t, second, 10*time.Second)
	if !reflect.DeepEqual(first.Leads, []uint64{second.Awaited}) {
		t.Fatalf("the first leads %v, and the second waits for %v", first.Leads, second.Awaited)
	}
	p.Began(start, first)
	send(t, p, start, question("b", 1), 1)
	// Nobody else is left, but the prefix is there to read.
	send(t, p, start, question("c", 0), 1)
}

func TestAnotherGoesFirstWhenTheFirstFails(t *testing.T) {
	p := newPlanner()
	p.Failed(p.Plan(start, question("a", 2)))
	wantMarks(t, p.Plan(start, question("b", 2)), 1)
	wantWait(t, p.Plan(start, question("a", 2)), 10*time.Second)
}

func TestATryThatFailedIsNoEarlierReader(t *testing.T) {
	p := newPlanner()
	p.Failed(p.Plan(start, question("a", 0)))
	wantMarks(t, p.Plan(start, question("a", 0)))
}

func TestRunsThatCannotSeeEachOtherShareFromTheSecondRequest(t *testing.T) {
	p := newPlanner()
	wantMarks(t, p.Plan(start, question("a", 0)))
	wantMarks(t, p.Plan(start, question("b", 0)), 1)
	wantWait(t, p.Plan(start, question("c", 0)), 10*time.Second)
}

func TestAStalledWriterHoldsOthersOnlySoLong(t *testing.T) {
	p := newPlanner()
	p.Plan(start, question("a", 1))
	late := p.Plan(start.Add(10*time.Second), question("b", 1))
	wantMarks(t, late, 1)
	if late.Leads != nil {
		t.Error("a request that gave up waiting makes others wait for it")
	}
}

func TestTheWaitFitsTheSaving(t *testing.T) {
	for _, c := range []struct {
		tools, system, others int
		want                  time.Duration
	}{
		{2500, 500, 14, 0}, {4000, 3000, 3, 0}, {2500, 500, 100, 3 * time.Second}, {0, 5000, 1, 5 * time.Second},
		{40_000, 200, 7, 10 * time.Second}, {0, 1_200_000, 1, 30 * time.Second}, {0, 4_000_000, 1, time.Minute},
	} {
		p := newPlanner()
		call := func(name string) Request {
			r := request(block{"tools and system", c.tools + c.system, c.others}, block{name, 100, 0})
			r.ToolSize = c.tools
			return r
		}
		wantMarks(t, p.Plan(start, call("a")), 0)
		if second := p.Plan(start, call("b")); c.want == 0 {
			wantMarks(t, second)
		} else {
			wantWait(t, second, c.want)
		}
	}
}

func TestARoleIsWrittenOnceAfterTheInstructions(t *testing.T) {
	p := newPlanner()
	call := func(role, task string) Request {
		return request(block{"instructions", 20_000, 5}, block{role, 1000, 2}, block{task, 100, 0})
	}
	send(t, p, start, call("writer", "a"), 0, 1)
	wantMarks(t, p.Plan(start, call("editor", "b")), 0, 1)
	wantWait(t, p.Plan(start, call("editor", "c")), time.Second)
}

func TestARepeatedPrefixIsMarkedWhileTheCacheWouldHaveKeptIt(t *testing.T) {
	p := newPlanner()
	send(t, p, start, question("a", 0))
	send(t, p, start.Add(6*time.Minute), question("b", 0))
	send(t, p, start.Add(7*time.Minute), question("c", 0), 1)
	send(t, p, start.Add(11*time.Minute), question("d", 0), 1)
	send(t, p, start.Add(15*time.Minute), question("e", 0), 1)
	send(t, p, start.Add(21*time.Minute), question("f", 0))
}

func TestEachForkIsMarkedUpToTheLimit(t *testing.T) {
	r := request(block{"a", 5000, 60}, block{"b", 5000, 50}, block{"c", 5000, 40}, block{"d", 5000, 40}, block{"e", 5000, 20},
		block{"f", 5000, 10}, block{"own", 5000, 0})
	wantMarks(t, newPlanner().Plan(start, r), 1, 3, 4, 5)
}

func TestABatchMarksWhatIsSharedInEveryRequestAndNeverWaits(t *testing.T) {
	p := newPlanner()
	for _, r := range []Request{question("a", 1), question("b", 1)} {
		r.Batch = true
		r.Sequel = Certain
		wantMarks(t, p.Plan(start, r), 1)
	}
	own := question("c", 0)
	own.Batch = true
	wantMarks(t, p.Plan(start, own))
}

func TestAConversationIsWrittenWhileAnotherTurnIsExpected(t *testing.T) {
	p := newPlanner()
	send(t, p, start, turn("a", 0, Possible))
	send(t, p, start, turn("a", 1, Likely), 1, 2)
	send(t, p, start, turn("a", 2, Likely), 2, 3)
	// The last turn only reads.
	send(t, p, start, turn("a", 3, None), 3)
	send(t, p, start, turn("session", 0, Certain), 1)
}

func TestAgentsLearnFromThoseBeforeThem(t *testing.T) {
	p := newPlanner()
	p.Answered(turn("a", 0, Possible), true)
	send(t, p, start, turn("b", 0, Possible), 1)

	p.Answered(turn("a", 1, Likely), false)
	send(t, p, start, turn("b", 1, Likely), 1, 2)
	p.Answered(turn("b", 1, Likely), false)
	send(t, p, start, turn("c", 0, Possible), 1)
	send(t, p, start, turn("c", 1, Likely), 1)
}

func TestEachTaskHasItsOwnOutlook(t *testing.T) {
	p := newPlanner()
	of := func(agent string, task uint64) Request {
		r := turn(agent, 0, Possible)
		r.Task = task
		return r
	}
	for range 20 {
		p.Answered(of("a", 1), true)
		p.Answered(of("b", 2), false)
	}
	send(t, p, start, of("c", 1), 1)
	send(t, p, start, of("d", 2))
}

func TestAnAutomaticCacheGetsAFirstRequestAndNoMarks(t *testing.T) {
	p := newPlanner()
	p.Automatic = true
	first := p.Plan(start, question("a", 0))
	wantMarks(t, first)
	wantWait(t, p.Plan(start, question("b", 0)), 10*time.Second)
	p.Began(start, first)
	wantMarks(t, p.Plan(start, question("b", 0)))
}

func TestExpiredPrefixesAreForgotten(t *testing.T) {
	p := newPlanner()
	for i := range 10_000 {
		now := start.Add(time.Duration(i) * time.Minute)
		p.Began(now, p.Plan(now, request(block{now.String(), 5000, 0})))
	}
	if len(p.entries) > 1100 {
		t.Errorf("%d prefixes are remembered", len(p.entries))
	}
}

func TestArrange(t *testing.T) {
	part := func(kind Kind, alone, inOrder int) Part {
		return Part{kind, Others{alone, alone}, Others{inOrder, inOrder}}
	}
	for name, c := range map[string]struct {
		parts          []Part
		order, waiting []int
	}{
		"a guide, then an own file":     {[]Part{part(Context, 9, 9), part(Text, 0, 0)}, []int{0, 1}, []int{9, 0}},
		"an own context and one PDF":    {[]Part{part(Context, 0, 0), part(Media, 9, 0)}, []int{1, 0}, []int{9, 0}},
		"an own text before one PDF":    {[]Part{part(Context, 9, 9), part(Text, 0, 0), part(Media, 9, 0)}, []int{0, 2, 1}, []int{9, 9, 0}},
		"images keep their order":       {[]Part{part(Media, 0, 0), part(Media, 9, 0)}, []int{0, 1}, []int{0, 0}},
		"pairs from a few files":        {[]Part{part(Text, 3, 3), part(Text, 4, 0)}, []int{0, 1}, []int{3, 0}},
		"text goes first, if all share": {[]Part{part(Media, 9, 9), part(Text, 9, 9)}, []int{1, 0}, []int{9, 9}},
	} {
		if order, waiting := Arrange(c.parts, 9); !reflect.DeepEqual(order, c.order) || !reflect.DeepEqual(waiting, c.waiting) {
			t.Errorf("%s: got the order %v, shared by %v", name, order, waiting)
		}
	}
}

func TestAPromptIsCutWhereItPartsFromOthers(t *testing.T) {
	guide := strings.Repeat("A paragraph of the guide, which every call has.\n\n", 2000)
	for own, leastShare := range map[string]float64{"One question?": 1, strings.Repeat("A paragraph of its own.\n\n", 500) + " \n": 0.93} {
		prompt := guide + own
		breaks := Breaks(prompt)
		sharing := make([]Others, len(breaks)+1)
		for i, offset := range breaks {
			if strings.TrimSpace(prompt[offset:]) == "" {
				t.Fatalf("the break at %d leaves a blank block", offset)
			}
			if offset <= len(guide) {
				sharing[i].All = 5
			}
		}
		cuts := Cuts(breaks, sharing)
		if len(breaks) > 100 || len(cuts) != 1 || breaks[cuts[0]] > len(guide) || float64(breaks[cuts[0]]) < leastShare*float64(len(guide)) {
			t.Errorf("the cuts are %v of %v, for a guide of %d bytes", cuts, breaks, len(guide))
		}
	}
	if breaks := Breaks("Short.\n\nStill short."); breaks != nil {
		t.Errorf("a short prompt has the breaks %v", breaks)
	}
}
