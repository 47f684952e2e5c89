package tui

import (
	"cmp"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
)

const frameInterval = 100 * time.Millisecond

// current is the screen that has the process's terminal, if one has.
var current atomic.Pointer[screen]

// Restore gives the terminal back as it was found. Call it before ending the process in mid-attempt.
func Restore() {
	if open := current.Load(); open != nil {
		open.program.Kill()
	}
}

// A screen is one Bubble Tea program. It is its own model.
type screen struct {
	*Display
	program *tea.Program
	// closing asks the pump to end the program, and closed says that the terminal has been restored.
	closing, closed chan struct{}
	// These belong to the program's goroutine. It asks for a view after each scroll, so one is kept.
	frame  tea.View
	erased bool
}

// The messages that the pump sends.
type (
	redraw struct{}
	erase  struct{}
)

func openScreen(d *Display) *screen {
	s := &screen{Display: d, closing: make(chan struct{}), closed: make(chan struct{})}
	var keys io.Reader
	if d.keys != nil {
		keys = d.keys
	}
	s.program = tea.NewProgram(s, tea.WithOutput(d.out), tea.WithInput(keys), tea.WithoutSignalHandler(), tea.WithFPS(30))
	current.Store(s)
	go func() {
		defer close(s.closed)
		_, _ = s.program.Run() // Without a terminal the run goes on, and its questions wait.
		current.CompareAndSwap(s, nil)
	}()
	go s.pump()
	return s
}

func (s *screen) close() {
	close(s.closing)
	<-s.closed
}

// pump feeds the program at a steady rate, so that no number of events can slow it or the run.
func (s *screen) pump() {
	ticks := time.NewTicker(frameInterval)
	defer ticks.Stop()
	for {
		select {
		case <-ticks.C:
			s.program.Send(redraw{})
			s.scroll(s.takePending())
		case <-s.closing:
			s.program.Send(erase{})
			s.program.Quit()
			return
		case <-s.closed:
			s.mu.Lock()
			defer s.mu.Unlock()
			if s.state.prompt != nil {
				s.state.prompt.give("")
			}
			return
		}
	}
}

// scroll prints text above the frame. Bubble Tea can insert only as many rows at once as are free.
func (s *screen) scroll(text string) {
	if text == "" {
		return
	}
	columns, rows := s.size()
	lines := strings.Split(ansi.Wrap(strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\t", "    "), max(columns-1, 2), ""), "\n")
	for chunk := range slices.Chunk(lines, max(1, rows-frameRows(rows))) {
		s.program.Println(cmp.Or(strings.Join(chunk, "\n"), " "))
	}
}

func (s *screen) Init() tea.Cmd { return nil }

func (s *screen) Update(message tea.Msg) (tea.Model, tea.Cmd) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch message := message.(type) {
	case erase:
		s.erased = true
	case tea.PasteMsg:
		if s.state.prompt != nil {
			s.state.prompt.insert(message.Content)
		}
	case tea.KeyPressMsg:
		// In raw mode the terminal sends no signals of its own.
		switch key := message.String(); {
		case key == "ctrl+c":
			s.state.stopping = true
			interrupt()
		case key == "ctrl+z":
			return s, tea.Suspend
		case s.state.prompt != nil:
			s.state.prompt.press(key, message.Text)
		}
	case redraw, tea.WindowSizeMsg:
	default:
		return s, nil
	}
	s.frame = s.draw()
	return s, nil
}

func (s *screen) View() tea.View { return s.frame }

// draw needs s.mu held.
func (s *screen) draw() tea.View {
	if s.erased {
		return tea.NewView("")
	}
	columns, rows := s.size()
	lines, caret := s.state.frame(columns, frameRows(rows), time.Now())
	frame := tea.NewView(strings.Join(lines, "\n"))
	if caret >= 0 {
		// An input method, as for Korean, composes at the real cursor.
		frame.Cursor = tea.NewCursor(caret, max(len(lines)-2, 0))
	}
	return frame
}
