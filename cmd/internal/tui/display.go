// Package tui is the live view of a run on a terminal. Logs and failures scroll above it, and it leaves
// the same summary behind as the plain lines do.
package tui

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/baton/baton/cmd/internal/plain"
	"github.com/baton/baton/cmd/internal/progress"
	"github.com/baton/baton/runtime/effect"
)

// An attempt that is over sooner than this never takes the terminal.
const firstFrameAfter = 100 * time.Millisecond

// A Display is a [progress.Display] on a terminal.
type Display struct {
	out *os.File
	// keys is nil if stdin is no terminal.
	keys    *os.File
	options progress.Options

	// control is held to open or close the screen, and is taken before mu.
	control sync.Mutex
	screen  *screen

	mu    sync.Mutex
	state state
	// live says that a screen is open or about to be, so text must wait in pending.
	live    bool
	pending strings.Builder
}

// New returns a display, or nil where plain lines are better: out is no terminal that can be drawn on,
// little is to be shown, or the process is a background job.
func New(out, in *os.File, options progress.Options) *Display {
	if options.Quiet || os.Getenv("TERM") == "dumb" || !term.IsTerminal(int(out.Fd())) || !inForeground(out) {
		return nil
	}
	display := &Display{out: out, options: options}
	if term.IsTerminal(int(in.Fd())) {
		display.keys = in
	}
	return display
}

// Event implements [progress.Display].
func (d *Display) Event(event effect.Event) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.state.apply(event)
	if scrolls(event) {
		d.pending.WriteString(progress.Describe(&d.state.Run, event, false))
	}
	if d.state.Outcome == nil {
		d.goLive()
	}
}

// scrolls picks the events that are worth a lasting line. The frame shows the others.
func scrolls(event effect.Event) bool {
	switch event.Type {
	case effect.EventAttempt, effect.EventNotice, effect.EventLog:
		return true
	case effect.EventFinished:
		return event.CountedFailure() != nil
	}
	return false
}

// goLive has a screen opened soon. d.mu must be held.
func (d *Display) goLive() {
	if !d.live {
		d.live = true
		time.AfterFunc(firstFrameAfter, func() {
			d.control.Lock()
			defer d.control.Unlock()
			d.mu.Lock()
			wanted := d.live
			d.mu.Unlock()
			if wanted && d.screen == nil {
				d.open()
			}
		})
	}
}

// open and close need d.control held. Between them, what is pending is written straight out.
func (d *Display) open() {
	fmt.Fprint(d.out, d.takePending())
	d.screen = openScreen(d)
}

func (d *Display) close() {
	if d.screen != nil {
		d.screen.close()
		d.screen = nil
	}
}

func (d *Display) takePending() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	defer d.pending.Reset()
	return d.pending.String()
}

// Print implements [progress.Display].
func (d *Display) Print(text string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.live {
		d.pending.WriteString(text)
	} else {
		fmt.Fprint(d.out, text)
	}
}

// Finish implements [progress.Display].
func (d *Display) Finish(outcome effect.Outcome) {
	d.control.Lock()
	defer d.control.Unlock()
	d.close()
	d.mu.Lock()
	defer d.mu.Unlock()
	summary := progress.Summary(&d.state.Run, outcome, d.options)
	if summary != "" && outcome.Status != effect.Invalid && len(d.state.Phases) > 0 {
		columns, _ := d.size()
		summary = "\n" + d.state.lastFrame(columns) + summary
	}
	fmt.Fprint(d.out, d.pending.String(), summary)
	d.pending.Reset()
	// Under --watch, a save that does not compile is reported while the attempt goes on.
	if d.live = false; d.state.Attempt.Number > 0 && d.state.Outcome == nil && outcome.Status == effect.Invalid {
		d.goLive()
	}
}

// Ask implements [progress.Display]. The question scrolls, however long it is; only the answer is in the frame.
func (d *Display) Ask(ctx context.Context, question effect.Question) (string, error) {
	if d.keys == nil {
		return "", io.EOF
	}
	asked := newPrompt(question)
	question.Options = nil
	d.mu.Lock()
	d.pending.WriteString("\n" + progress.Question(question))
	d.state.prompt = asked
	d.mu.Unlock()

	var answer string
	select {
	case answer = <-asked.answered:
	case <-ctx.Done():
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.state.prompt = nil; answer == "" {
		return "", io.EOF
	}
	d.pending.WriteString(plain.Indent("  > ", answer))
	return answer, nil
}

func (d *Display) size() (columns, rows int) {
	columns, rows, err := term.GetSize(int(d.out.Fd()))
	if err != nil || columns <= 0 || rows <= 0 {
		return 80, 24
	}
	return columns, rows
}
