package cache

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/replay"
)

// A store fails as getting and putting say.
type store struct {
	entries          map[string][]byte
	getting, putting func() error
	notices          []string
}

func newStore(t *testing.T) (*store, *Client) {
	works := func() error { return nil }
	s := &store{entries: map[string][]byte{}, getting: works, putting: works}
	client := NewClient(s, func(text string) { s.notices = append(s.notices, text) })
	client.Add(t.Context(), "key", answer("first", "v1"), true)
	return s, client
}

func (s *store) Get(_ context.Context, key string) ([]byte, error) {
	if err := s.getting(); err != nil {
		return nil, err
	}
	return s.entries[key], nil
}

func (s *store) Put(_ context.Context, key string, entry []byte) error {
	err := s.putting()
	if err == nil {
		s.entries[key] = entry
	}
	return err
}

func answer(id, version string) replay.Answer {
	return replay.Answer{ID: id, Reads: map[string]string{"file": version}}
}

func wantIDs(t *testing.T, client *Client, want string) {
	t.Helper()
	var ids []string
	for _, answer := range client.Answers(t.Context(), "key") {
		ids = append(ids, answer.ID)
	}
	if got := strings.Join(ids, " "); got != want {
		t.Fatalf("got the answers %q, want %q", got, want)
	}
}

func (s *store) wantNotice(t *testing.T, want string) {
	t.Helper()
	if len(s.notices) != 1 || !strings.Contains(s.notices[0], want) {
		t.Fatalf("got the notices %q, want one with %q", s.notices, want)
	}
}

func TestAKeyKeepsTheNewestVersions(t *testing.T) {
	s, client := newStore(t)
	client.Add(t.Context(), "key", answer("copied", "v1"), false)
	client.Add(t.Context(), "key", answer("second", "v2"), false)
	wantIDs(t, client, "second first")
	client.Add(t.Context(), "key", answer("redone", "v1"), true)
	wantIDs(t, client, "redone second")
	for i := range mostAnswers {
		client.Add(t.Context(), "key", answer(fmt.Sprint(i), fmt.Sprint(i)), true)
	}
	huge := answer("huge", "v3")
	huge.Value = json.RawMessage(`"` + strings.Repeat("x", effect.MaxCacheEntry) + `"`)
	client.Add(t.Context(), "key", huge, true)
	wantIDs(t, client, "7 6 5 4 3 2 1 0")
	s.wantNotice(t, "more than 16 MB")
}

func TestAFullStoreStillGivesItsAnswers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, client := newStore(t)
		writes := 0
		s.putting = func() error { writes++; return syscall.ENOSPC }
		for range 100 {
			client.Add(t.Context(), "key", answer("second", "v2"), true)
		}
		wantIDs(t, client, "first")
		if s.wantNotice(t, syscall.ENOSPC.Error()); writes != 9 {
			t.Fatalf("tried %d writes, want three tries of three", writes)
		}
	})
}

func TestAStoreThatHangsIsWaitedForOnceAndTriedAgainLater(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, client := newStore(t)
		back, began := make(chan struct{}), time.Now()
		s.getting = func() error { <-back; return nil }
		for range 100 {
			wantIDs(t, client, "")
		}
		if s.wantNotice(t, "no reply within"); time.Since(began) != patience {
			t.Fatalf("waited %s", time.Since(began))
		}
		close(back)
		time.Sleep(pause)
		wantIDs(t, client, "first")
	})
}

func TestABriefFaultCostsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, client := newStore(t)
		faults := 2
		s.getting = func() error {
			if faults--; faults >= 0 {
				return syscall.ECONNRESET
			}
			return nil
		}
		wantIDs(t, client, "first")
	})
}

// FuzzDecode gives the body a valid hash, as whoever can write to a cache could.
func FuzzDecode(f *testing.F) {
	f.Add(`{"id":"a-1","value":"x","work":[{"type":"blob","hash":"h"},{"type":"entry","entry":{"blobs":["h"]}}]}`)
	f.Add(`{"id":"a-1","work":[{"type":"entry"}]}`)
	f.Add(`{"id":"a-1","work":[{"type":"entry","entry":{"blobs":["missing"]}}]}`)
	f.Add(`{"id":"a-1","work":[{"type":"attempt"}]}`)
	f.Fuzz(func(t *testing.T, body string) {
		answers, _ := decode("key", fmt.Appendf(header("key", []byte(body)), "\n%s", body))
		for _, answer := range answers {
			record, ledger, journal := answer.AsRun()
			for _, entry := range record.Entries {
				for _, hash := range entry.Blobs {
					if blob, _ := journal.At(ledger.Blobs[hash]); blob.Type != effect.EventBlob {
						t.Fatalf("the blob %s is a %s event", hash, blob.Type)
					}
				}
			}
		}
	})
}

func TestTurnsCrowdOutNoAnswer(t *testing.T) {
	_, client := newStore(t)
	turn := effect.Event{Type: effect.EventEntry, Entry: &effect.EntryInfo{Kind: effect.EntryTurn}}
	turn.Value = json.RawMessage(`"` + strings.Repeat("x", mostTurnsSize/4-2) + `"`)
	for _, id := range []string{"a", "b", "c"} {
		long := answer(id, id)
		long.Work = []effect.Event{turn, turn, turn}
		client.Add(t.Context(), "key", long, true)
	}
	var turns []int
	for _, answer := range client.Answers(t.Context(), "key") {
		turns = append(turns, len(answer.Work))
	}
	if got := fmt.Sprint(turns); got != "[3 1 0 0]" {
		t.Fatalf("the answers, the newest first, have %s turns", got)
	}
}
