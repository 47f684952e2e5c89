package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/baton/baton/bindings/cache"
	"github.com/baton/baton/cmd/internal/clitest"
	"github.com/baton/baton/runtime/effect"
)

// A storeUnderTest is a running store. To test a new kind, add it to cacheStores.
type storeUnderTest struct {
	// place is empty at the start, and so is each place that starts with it.
	place string
	env   []string
	lists bool
	// refusals are places and variables with which the store cannot be used, by a word of their error.
	refusals map[string]storeUnderTest
}

var cacheStores = map[string]func(*testing.T) storeUnderTest{
	"folder": func(t *testing.T) storeUnderTest {
		return storeUnderTest{place: filepath.Join(t.TempDir(), "공유 cache"), lists: true}
	},
	"http": func(t *testing.T) storeUnderTest {
		place := startPlainStore(t) + "/팀 a+b"
		return storeUnderTest{place: place, env: []string{cache.TokenName + "=" + clitest.Key}, refusals: map[string]storeUnderTest{
			cache.TokenName: {place: place, env: []string{cache.TokenName + "=wrong-password"}},
		}}
	},
	"nginx": func(t *testing.T) storeUnderTest {
		place := strings.Replace(clitest.StartNginx(t).URL, "//", "//ci:"+clitest.Key+"@", 1) + "/cache/baton"
		return storeUnderTest{place: place, refusals: map[string]storeUnderTest{
			"401 Unauthorized": {place: strings.Replace(place, clitest.Key, "wrong-password", 1)},
		}}
	},
	"s3": func(t *testing.T) storeUnderTest {
		_, env := clitest.StartSeaweedFS(t)
		const place = "s3://builds/팀 a+b/baton"
		return storeUnderTest{place: place, env: env, lists: true, refusals: map[string]storeUnderTest{
			"NoSuchBucket":          {place: "s3://missing/baton", env: env},
			"SignatureDoesNotMatch": {place: place, env: append(env[:len(env):len(env)], "AWS_SECRET_ACCESS_KEY=wrong-password")},
		}}
	},
}

// startPlainStore serves GET and PUT from memory, behind a bearer token.
func startPlainStore(t *testing.T) string {
	var entries sync.Map
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		entry, stored := entries.Load(r.URL.Path)
		switch {
		case err != nil || r.Header.Get("Authorization") != "Bearer "+clitest.Key:
			w.WriteHeader(http.StatusForbidden)
		case r.Method == http.MethodPut:
			entries.Store(r.URL.Path, body)
		case stored:
			_, _ = w.Write(entry.([]byte))
		default:
			w.WriteHeader(http.StatusNotFound)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func (s storeUnderTest) open(t *testing.T) cache.Store {
	t.Helper()
	store, err := cache.Open(s.place, cache.Config{Env: append([]string{"HOME=" + t.TempDir()}, s.env...)})
	if err != nil {
		t.Fatal(err)
	}
	return store
}

func cacheKey(n int) string { return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, n))) }

func putEntry(t *testing.T, store cache.Store, n int, entry []byte) {
	t.Helper()
	if err := store.Put(t.Context(), cacheKey(n), entry); err != nil {
		t.Error(err)
	}
}

func getEntry(t *testing.T, store cache.Store, n int) []byte {
	t.Helper()
	entry, err := store.Get(t.Context(), cacheKey(n))
	if err != nil {
		t.Error(err)
	}
	return entry
}

func TestEveryCacheStore(t *testing.T) {
	t.Parallel()
	for kind, start := range cacheStores {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			running := start(t)
			for name, test := range storeSuite {
				t.Run(name, func(t *testing.T) {
					own := running
					own.place += "/" + name
					test(t, own)
				})
			}
		})
	}
}

var storeSuite = map[string]func(*testing.T, storeUnderTest){
	"entries": func(t *testing.T, s storeUnderTest) {
		store := s.open(t)
		wantEqual(t, "a missing entry is nil", getEntry(t, store, 1) == nil, true)
		for _, entry := range [][]byte{bytes.Repeat([]byte{0, 0xff, '\r', '\n'}, effect.MaxCacheEntry/4), []byte("shorter")} {
			putEntry(t, store, 1, entry)
			wantEqual(t, "another client gets the same bytes", bytes.Equal(getEntry(t, s.open(t), 1), entry), true)
		}
		wantEqual(t, "another key is missing", getEntry(t, store, 2) == nil, true)
		s.place += "-2"
		wantEqual(t, "another place lacks it", getEntry(t, s.open(t), 1) == nil, true)
	},

	"races": func(t *testing.T, s storeUnderTest) {
		const size = 200_000
		store := s.open(t)
		var writers sync.WaitGroup
		for writer := range 8 {
			writers.Go(func() {
				putEntry(t, store, 1, bytes.Repeat([]byte{byte(writer)}, size))
				if entry := getEntry(t, store, 1); len(entry) != size || bytes.Count(entry, entry[:1]) != size {
					t.Errorf("an entry of %d bytes is no one writer's", len(entry))
				}
			})
		}
		writers.Wait()
	},

	"listing": func(t *testing.T, s storeUnderTest) {
		store := s.open(t)
		entries, err := store.List(t.Context())
		if !s.lists {
			clitest.Contains(t, fmt.Sprint(err), "run this on the server")
			return
		}
		wantEqual(t, "an empty listing", fmt.Sprint(entries, err), "[] <nil>")
		// S3 gives 1,000 on a page.
		const count, writers = 1008, 8
		var writing sync.WaitGroup
		for writer := range writers {
			writing.Go(func() {
				for n := writer; n < count; n += writers {
					putEntry(t, store, n, []byte("entry"))
				}
			})
		}
		writing.Wait()
		entries, err = store.List(t.Context())
		wantEqual(t, "entries", fmt.Sprint(len(entries), err), "1008 <nil>")
		wantEqual(t, "a size", entries[0].Size, 5)
		wantEqual(t, "a time of use", time.Since(entries[0].Used).Abs() < time.Hour, true)
		for range 2 {
			wantEqual(t, "deleting", store.Delete(t.Context(), entries[0]), nil)
		}
		gone, err := store.Get(t.Context(), entries[0].Name)
		wantEqual(t, "a deleted entry", fmt.Sprint(gone == nil, err), "true <nil>")
	},

	"refusals": func(t *testing.T, s storeUnderTest) {
		wantEqual(t, "its name has the password", strings.Contains(s.open(t).String(), clitest.Key), false)
		for word, refused := range s.refusals {
			store := refused.open(t)
			_, getErr := store.Get(t.Context(), cacheKey(1))
			clitest.Contains(t, fmt.Sprint(getErr), word)
			// A server may make a missing bucket for a writer, but never takes a wrong password.
			putErr := store.Put(t.Context(), cacheKey(1), []byte("entry"))
			if strings.Contains(fmt.Sprint(refused), "wrong-password") {
				clitest.Contains(t, fmt.Sprint(putErr), word)
			}
			wantEqual(t, "an error has the password", strings.Contains(fmt.Sprint(getErr, putErr), "wrong-password"), false)
		}
		if cache.IsURL(s.place) {
			ended, end := context.WithCancel(t.Context())
			end()
			_, err := s.open(t).Get(ended, cacheKey(1))
			clitest.Contains(t, fmt.Sprint(err), "canceled")
		}
	},

	"runs": func(t *testing.T, s storeUnderTest) {
		p := clitest.New(t)
		p.Serve(clitest.APIs[0], reading)
		p.Workflow("w", "return pipeline(['a', 'b'], file => agent('read ' + file))")
		p.Write("a", "first")
		p.Write("b", "second")
		p.Env = append(p.Env, append(s.env, "BATON_CACHE="+s.place)...)
		wantCalls(t, runJSON(p), 2, 0)
		other := anotherCheckout(t, p)
		other.Write("b", "changed")
		wantCalls(t, runJSON(other), 1, 1)
		if !s.lists {
			p.Run("cache", "stats").Exits(2).Says("run this on the server")
			return
		}
		p.Run("cache", "stats").Exits(0).Prints("2 entries")
		p.Run("cache", "prune", "--older-than", "1d").Exits(0).Prints("Deleted 0 entries")
		p.Run("cache", "prune", "--max-size", "0").Exits(0).Prints("Deleted 2 entries")
		p.Run("cache", "stats", "--json").Exits(0).Prints(`"entries":0`)
	},
}
