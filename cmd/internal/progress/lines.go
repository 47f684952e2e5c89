// Package progress shows a run on stderr while it goes, and sums it up at the end.
package progress

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/baton/baton/cmd/internal/plain"
	"github.com/baton/baton/cmd/internal/view"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

// A Display follows the attempts of one run. Its methods are safe for concurrent use.
type Display interface {
	// Event shows an event. It must return quickly.
	Event(effect.Event)
	// Ask puts a question to the person at the terminal. It fails if there is none.
	Ask(context.Context, effect.Question) (string, error)
	// Print writes text that is already safe for a terminal, and ends with a line end.
	Print(text string)
	// Finish sums up an attempt. After it the display has left the terminal alone, until the next event.
	Finish(effect.Outcome)
}

// Options say how much a display shows.
type Options struct {
	// Quiet leaves out all but what went wrong and what to do next.
	Quiet bool
	// Watching leaves out the advice to resume.
	Watching bool
	// Command starts the commands that the advice names: baton, with -C if it was given.
	Command string
	// AllTotals adds the totals by phase and by model to a summary.
	AllTotals bool
}

// Lines is the display for pipes and logs: one plain line for each thing that happens.
type Lines struct {
	options Options
	answers func() <-chan string

	unread inbox

	mu       sync.Mutex
	out      io.Writer
	run      view.Brief
	forecast forecast
	// unwritten keeps lines while a person is being asked, or they would run through the question.
	unwritten []byte
	asking    bool
}

// NewLines returns a display on out. in is where a person types, or nil if there is none.
func NewLines(out io.Writer, in io.Reader, options Options) *Lines {
	lines := &Lines{out: out, options: options}
	if in != nil {
		lines.answers = sync.OnceValue(func() <-chan string { return readLines(in) })
	}
	return lines
}

func readLines(in io.Reader) <-chan string {
	lines := make(chan string)
	go func() {
		defer close(lines)
		for scanner := bufio.NewScanner(in); scanner.Scan(); {
			lines <- scanner.Text()
		}
	}()
	return lines
}

// Event implements [Display]. It gathers events for a moment, so that the run does not wait for their lines, and a fast
// one makes few writes.
func (l *Lines) Event(event effect.Event) {
	const gatherFor, mostGathered = 10 * time.Millisecond, 256
	if count := l.unread.add(&event); count == 1 {
		time.AfterFunc(gatherFor, func() { l.Print("") })
	} else if count >= mostGathered {
		l.Print("")
	}
}

// read turns the gathered events into lines.
func (l *Lines) read() {
	events := l.unread.take()
	for i := range events {
		l.run.Apply(events[i])
		l.unwritten = append(l.unwritten, Describe(&l.run.Run, events[i], l.options.Quiet)...)
		l.unwritten = append(l.unwritten, l.forecast.after(&l.run.Run, &events[i], l.options.Quiet)...)
	}
	clear(events)
}

func (l *Lines) write(text string) {
	l.read()
	if !l.asking {
		text = string(l.unwritten) + text
		l.unwritten = l.unwritten[:0]
	}
	if text != "" {
		fmt.Fprint(l.out, text)
	}
}

func (l *Lines) setAsking(asking bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.write("")
	l.asking = asking
	l.write("")
}

// Print implements [Display].
func (l *Lines) Print(text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.write(text)
}

// Finish implements [Display].
func (l *Lines) Finish(outcome effect.Outcome) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.read()
	l.write(Summary(&l.run.Run, outcome, l.options))
}

// Ask implements [Display].
func (l *Lines) Ask(ctx context.Context, question effect.Question) (string, error) {
	if l.answers == nil {
		return "", io.EOF
	}
	l.setAsking(true)
	defer l.setAsking(false)
	l.Print("\n" + Question(question))
	for {
		l.Print("> ")
		select {
		case <-ctx.Done():
			l.Print("\n")
			return "", ctx.Err()
		case typed, open := <-l.answers():
			if !open {
				l.Print("\n")
				return "", io.EOF
			}
			answer, err := runtime.CheckAnswer(question, typed)
			if err == nil {
				return answer, nil
			}
			l.Print(plain.Text(err.Error()) + "\n")
		}
	}
}

// Describe returns the lines for an event that a run has just folded in, or "".
func Describe(run *view.Run, event effect.Event, quiet bool) string {
	switch {
	case event.Type == effect.EventAttempt:
		return describeAttempt(event.Attempt, quiet)
	case event.Type == effect.EventNotice:
		return "note: " + plain.Text(event.Text) + "\n"
	case event.Type == effect.EventLog && (!quiet || event.Level == "error"):
		return plain.Indent("  ", event.Text)
	case quiet:
		return ""
	case event.Type == effect.EventBatch && event.Batch.State != effect.BatchSubmitting:
		return "  batch  " + DescribeBatch(*event.Batch, time.UnixMilli(event.Time)) + "\n"
	case event.Type == effect.EventPhase:
		return "== " + plain.Line(event.Phase, 100) + "\n"
	}
	call := run.Call(event.Call)
	if call == nil || call.IsMinor() || call.From != "" {
		return ""
	}
	line := func(verb, detail string) string {
		if detail != "" {
			detail = " (" + detail + ")"
		}
		return fmt.Sprintf("  %-7s%s%s\n", verb, CallName(run, call), detail)
	}
	switch continues, corrected := run.Continues(event); {
	case event.Type == effect.EventStarted && continues && corrected:
		return line("again", "its check refused the answer")
	case event.Type == effect.EventStarted && continues, event.Type == effect.EventFinished && call.State == view.Running:
		return ""
	case event.Type == effect.EventStarted && call.KeptTurns > 0:
		return line("start", strings.TrimPrefix(plain.Line(call.Why, 100)+"; keeps "+plain.Count(call.KeptTurns, "turn"), "; "))
	case event.Type == effect.EventStarted:
		return line("start", plain.Line(call.Why, 100))
	case event.Type == effect.EventAdopted:
		return line("adopt", "still in flight")
	case event.Type == effect.EventAsked:
		return line("ask", call.Question.ID)
	case event.Type == effect.EventStep && event.Step.Kind == "retry":
		return line("retry", plain.Line(event.Step.Text, 160))
	case event.Type == effect.EventFinished && call.Failure != nil:
		return line("FAILED", call.Failure.Kind+": "+plain.Line(call.Failure.Message, 160))
	case event.Type == effect.EventFinished && call.Usage.Tokens() > 0:
		return line("done", fmt.Sprintf("%s, %s%s", plain.Duration(call.Elapsed()), plain.Count(call.Usage.Tokens(), "token"), priced(call.Usage)))
	case event.Type == effect.EventFinished:
		return line("done", plain.Duration(call.Elapsed()))
	}
	return ""
}

func priced(usage effect.Usage) string {
	if usage.Unpriced {
		return ""
	}
	return ", " + plain.Cost(usage.Bill().CostUSD)
}

func describeAttempt(attempt *effect.Attempt, quiet bool) (text string) {
	if !quiet {
		text = fmt.Sprintf("%s: run %s", plain.Line(attempt.Workflow, 80), attempt.Run)
		if attempt.Number > 1 {
			text += fmt.Sprint(", attempt ", attempt.Number)
		}
		text += "\n"
	}
	if attempt.Offline {
		text += "note: offline, so every answer is a stand-in and no model is called\n"
	}
	return text
}

// CallName names a call on one line, after its supervisors and its role.
func CallName(run *view.Run, call *view.Call) string {
	name := plain.Line(call.Label, 80)
	if call.Role != "" && call.Role != call.Label {
		name = plain.Line(call.Role, 40) + ": " + name
	}
	for parent := run.Call(call.Parent); parent != nil; parent = run.Call(parent.Parent) {
		name = plain.Line(cmp.Or(parent.Role, parent.Label), 24) + " > " + name
	}
	return name
}
