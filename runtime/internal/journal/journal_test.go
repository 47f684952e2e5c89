package journal

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/baton/baton/runtime/effect"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// write returns a journal's content, and the offsets of its events.
func write(t testing.TB, events ...effect.Event) (content string, offsets []int64) {
	dir := t.TempDir()
	w, err := Create(dir, Header{Run: "r"})
	check(t, err)
	for _, event := range events {
		offset, err := w.Append(&event)
		check(t, err)
		offsets = append(offsets, offset)
	}
	check(t, errors.Join(w.Flush(), w.Sync(0), w.Close()))
	stored, err := os.ReadFile(filepath.Join(dir, fileName))
	check(t, err)
	return string(stored), offsets
}

func folderWith(t testing.TB, content string) string {
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, fileName), []byte(content), 0o600))
	return dir
}

// readAll opens a journal as a resume does, and returns its events whole.
func readAll(dir string) (events []effect.Event, err error) {
	w, err := Open(dir)
	if err != nil {
		return nil, err
	}
	defer w.Close()
	_, err = w.Scan(0, func(effect.EventType) bool { return true }, func(offset int64, _ *Entry) error {
		event, err := w.At(offset)
		events = append(events, event)
		return err
	})
	return events, err
}

func logged(text string) effect.Event { return effect.Event{Type: effect.EventLog, Text: text} }

func longText(lines int) string {
	var text strings.Builder
	for i := range lines {
		fmt.Fprintln(&text, "줄", i, `<"\>`)
	}
	return text.String()
}

func TestEveryLargeFieldComesBackWhole(t *testing.T) {
	text := longText(2000)
	value, _ := effect.JSON(text)
	for name, event := range map[string]effect.Event{
		"text":           logged(text),
		"value":          {Type: effect.EventFinished, Result: effect.Result{Value: value}},
		"request.prompt": {Type: effect.EventQueued, Request: effect.Fields{"prompt": value, "model": json.RawMessage(`"m"`)}},
		"step.text":      {Type: effect.EventStep, Step: &effect.Step{Text: text}},
		"outcome.result": {Type: effect.EventEnd, Outcome: &effect.Outcome{Result: value}},
	} {
		content, _ := write(t, event)
		events, err := readAll(folderWith(t, content))
		if err != nil || !reflect.DeepEqual(events, []effect.Event{event}) || !strings.Contains(content, `"parts":{"`+name) {
			t.Errorf("%s was not stored in parts and read back: %v", name, err)
		}
	}
}

func TestSharedTextIsStoredOnceWhereverItStands(t *testing.T) {
	text := longText(10000)
	content, _ := write(t, logged(text))
	dir := folderWith(t, content)
	w, err := Open(dir)
	check(t, err)
	_, err = w.Append(new(logged("another start " + text)))
	check(t, errors.Join(err, w.Commit(), w.Close()))
	if added := int(Size(dir)) - len(content); added == 0 || added > len(text)/10 {
		t.Errorf("%d bytes of shared text took %d more", len(text), added)
	}
}

func TestDamage(t *testing.T) {
	good, offsets := write(t, logged("one"), logged("two"))
	second := offsets[1]
	for _, test := range []struct {
		name, content string
		events        int
		refusal       string
	}{
		{"none", good, 2, ""},
		{"a torn last line", good[:len(good)-1], 1, ""},
		{"a changed byte", strings.Replace(good, "two", "twO", 1), 0, fmt.Sprint("damaged at byte ", second)},
		{"a blank line", good[:second] + "\n" + good[second:], 0, fmt.Sprint("damaged at byte ", second)},
		{"a byte order mark", "\uFEFF" + good, 0, "damaged at byte 0"},
		{"CRLF", strings.ReplaceAll(good, "\n", "\r\n"), 0, "CRLF"},
		{"a newer format", strings.Replace(good, `"format":1`, `"format":99`, 1), 0, "newer baton"},
		{"a torn header", good[:20], 0, "start a new run"},
		{"an event without its content", signed(good, `{"type":"attempt"}`), 0, fmt.Sprint("damaged at byte ", len(good))},
	} {
		dir := folderWith(t, test.content)
		events, err := readAll(dir)
		if test.refusal == "" && (err != nil || len(events) != test.events) {
			t.Errorf("%s: %d events, %v", test.name, len(events), err)
		}
		if test.refusal != "" && (err == nil || !strings.Contains(err.Error(), test.refusal) || Size(dir) != int64(len(test.content))) {
			t.Errorf("%s: the error is %v, and %d of %d bytes are left", test.name, err, Size(dir), len(test.content))
		}
	}
}

func TestOnlyOneProcessHasARunOpen(t *testing.T) {
	dir := t.TempDir()
	w, err := Create(dir, Header{})
	check(t, err)
	if _, err := Open(dir); !InUse(dir) || err == nil || !strings.Contains(err.Error(), "in use") {
		t.Errorf("a second open gave %v", err)
	}
	if check(t, w.Close()); InUse(dir) {
		t.Error("a closed run is in use")
	}
}

// signed adds lines with right checksums, so that the fuzzer gets past those.
func signed(journal, lines string) string {
	out := bytes.NewBufferString(journal)
	for line := range strings.SplitSeq(lines, "\n") {
		_ = appendLine(out, json.RawMessage(line))
	}
	return out.String()
}

func FuzzRead(f *testing.F) {
	header, _ := write(f)
	whole, _ := write(f, logged("one"), logged(longText(400)))
	f.Add(whole, "")
	f.Add(header, `{"type":"log","parts":{"text":[-1],"step.text":[0]}}`)
	f.Add(header, `{"type":"spent","call":1}`+"\n"+`{"type":"end"}`)
	f.Add(`{"crc":"`, "{}")
	f.Fuzz(func(t *testing.T, start, lines string) {
		content := start
		if lines != "" {
			content = signed(start, lines)
		}
		dir := folderWith(t, content)
		events, err := readAll(dir)
		if stop, ok := errors.AsType[*effect.Stop](err); err != nil && (!ok || stop.Kind != effect.KindStorage) {
			t.Fatalf("an error of the wrong kind: %v", err)
		}
		if kept := strings.LastIndex(content, "\n") + 1; Size(dir) < int64(kept) {
			t.Fatalf("whole lines were dropped: %d of %d bytes are left", Size(dir), kept)
		}
		for _, event := range events {
			if err == nil && (event.Type == effect.EventSpent && event.Usage == nil || event.Type == effect.EventEnd && event.Outcome == nil) {
				t.Fatalf("readers would crash on %+v", event)
			}
		}
	})
}

func FuzzRoundTrip(f *testing.F) {
	f.Add("한글 \"\\\n\u2028", uint16(900))
	f.Add("\xff\x00", uint16(3000))
	f.Fuzz(func(t *testing.T, piece string, times uint16) {
		text := strings.Repeat(strings.ToValidUTF8(piece[:min(len(piece), 64)], "?"), int(times)%4096)
		content, _ := write(t, logged(text), logged(text))
		events, err := readAll(folderWith(t, content))
		if err != nil || len(events) != 2 || events[0].Text != text || events[1].Text != text {
			t.Fatalf("%d events came back, or other text: %v", len(events), err)
		}
	})
}
