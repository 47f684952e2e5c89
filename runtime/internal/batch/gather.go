package batch

import (
	"fmt"
	"time"

	"github.com/baton/baton/runtime/effect"
)

// Requests are submitted once the run has nothing else to do, so that all that is ready goes together. While other
// work goes on, they are submitted after longestLull without a new one, and after longestGathering in any case.
const (
	tickInterval     = 50 * time.Millisecond
	longestLull      = 5 * time.Second
	longestGathering = time.Minute
	// A call that the caps have just let through has no slot, so one idle moment proves nothing.
	enoughIdleTicks = 3
)

// gathering is the part of a session that decides when requests are submitted, and which go together.
type gathering struct {
	gathered []Joined
	// ended holds the room of the requests that have an outcome, until the next batch is due.
	ended []Release
	// ticking says that a [Tick] is to come. tickingSince, changedAt and idleTicks mean something only then.
	ticking                 bool
	tickingSince, changedAt time.Time
	idleTicks               int
	// mostOpen limits the requests in open batches, once a provider has said that it has no room for more.
	mostOpen map[effect.BatchTarget]int
}

// noteChange starts the wait for an idle run again, after a request has joined or a batch has ended.
func (m *Machine) noteChange() {
	m.changedAt = m.now
	m.idleTicks = 0
	if !m.ticking && m.Purpose == ToCollect {
		m.ticking = true
		m.tickingSince = m.now
		m.do(SetTimer{tickInterval})
	}
}

// Tick answers [SetTimer].
type Tick struct {
	// Busy says that the script or a call is at work, and may yet make a request.
	Busy bool
	// HeldBack says that some request is waiting for room under the caps.
	HeldBack bool
}

func (in Tick) apply(m *Machine) {
	m.idleTicks++
	if in.Busy || m.resuming > 0 || m.isCollecting() {
		m.idleTicks = 0
	}
	due := m.idleTicks > enoughIdleTicks || m.now.Sub(m.changedAt) >= longestLull || m.now.Sub(m.tickingSince) >= longestGathering
	if due && len(m.ended) == 0 {
		m.ticking = false
		m.submitGathered(in.HeldBack)
		return
	}
	// Room comes free only now, when the next turns of the same calls are waiting for it. Earlier, new calls would
	// take it, and a cap would leave every call half done.
	if due {
		m.releaseEnded()
		m.idleTicks = 0
	}
	m.do(SetTimer{tickInterval})
}

// endRoom notes what a request has used, unless it holds no room. [Machine.releaseEnded] frees the room.
func (m *Machine) endRoom(request *Request, used effect.Usage) {
	if request.holdsRoom {
		request.holdsRoom = false
		m.ended = append(m.ended, Release{request, used})
	}
}

func (m *Machine) releaseEnded() {
	for _, release := range m.ended {
		m.do(release)
	}
	m.ended = nil
}

// submitGathered keeps back only the requests for which their provider has no room.
func (m *Machine) submitGathered(heldBack bool) {
	groups := groupByTarget(m.gathered)
	m.gathered = nil
	if heldBack && len(groups) > 0 {
		m.journal.Notice("a cap makes this batch smaller, and the other requests wait for later ones. " +
			"Each reserves its whole output limit, so a lower maxTokens on the calls lets more go together")
	}
	for _, group := range groups {
		target := group[0].Wanted.BatchTarget
		if most, limited := m.mostOpen[target]; limited {
			room := min(max(most-m.openRequests(target), 0), len(group))
			m.gathered = append(m.gathered, group[room:]...)
			group = group[:room]
		}
		for len(group) > 0 {
			count := fitting(group)
			m.submit(group[:count])
			group = group[count:]
		}
	}
}

// groupByTarget leaves out the requests whose calls have left.
func groupByTarget(gathered []Joined) (groups [][]Joined) {
	places := map[effect.BatchTarget]int{}
	for _, joined := range gathered {
		if joined.Request.waiter != waiting {
			continue
		}
		target := joined.Wanted.BatchTarget
		if _, known := places[target]; !known {
			places[target] = len(groups)
			groups = append(groups, nil)
		}
		groups[places[target]] = append(groups[places[target]], joined)
	}
	return groups
}

func (m *Machine) openRequests(target effect.BatchTarget) (count int) {
	for _, batch := range m.ledger.Open() {
		if batch.BatchTarget == target {
			count += batch.Requests
		}
	}
	return count
}

// fitting returns how many of the first requests fit in one batch. The provider judges one that does not fit alone.
func fitting(group []Joined) int {
	size := 0
	for i, joined := range group {
		size += len(joined.Wanted.Body)
		if i > 0 && (i >= joined.Wanted.MaxRequests || size > joined.Wanted.MaxBytes) {
			return i
		}
	}
	return len(group)
}

// submit journals a batch before its provider hears of it, so that a later attempt looks for it.
func (m *Machine) submit(members []Joined) {
	number := len(m.ledger.batches) + 1
	batch := effect.Batch{
		Number: number, Name: fmt.Sprintf("baton-%s-%s%d", m.Run, m.Nonce, number), BatchTarget: members[0].Wanted.BatchTarget,
		State: effect.BatchSubmitting, SubmittedAt: m.now.UnixMilli(), Requests: len(members),
	}
	var calls []int
	var bodies [][]byte
	for _, member := range members {
		calls = append(calls, member.Request.Call)
		bodies = append(bodies, member.Wanted.Body)
		batch.Bytes += len(member.Wanted.Body)
	}
	offset := m.journal.Record(effect.Event{Type: effect.EventBatch, Batch: &batch, Calls: calls})
	m.follow(m.ledger.numbered(number)).recordedAt = offset
	m.do(Ask{Step: Submit, Batch: batch, SyncTo: offset, Bodies: bodies})
}

// shrink lowers the number of requests that may be open, after a provider had no room for a batch. It reports false
// if no lower number can help.
func (m *Machine) shrink(refused effect.Batch) bool {
	others := m.openRequests(refused.BatchTarget)
	if others+refused.Requests <= 1 {
		return false
	}
	m.mostOpen[refused.BatchTarget] = max(others, refused.Requests/2)
	m.journal.Notice(refused.Model + " has no room for so many batched requests at once, so they go in smaller batches")
	return true
}

// grow raises that number after a batch for which there was room.
func (m *Machine) grow(target effect.BatchTarget) {
	if most, limited := m.mostOpen[target]; limited {
		m.mostOpen[target] = most + most/4 + 1
	}
}
