package tools

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestAnEnginesRefusalGetsItsOwnRemedy(t *testing.T) {
	for status, want := range map[int]string{429: "limiter", 403: "search.formats", 401: "login", 502: "its log", 308: "redirect", 404: "address of a SearXNG"} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if status == http.StatusPermanentRedirect {
				w.Header().Set("Location", "/elsewhere")
			}
			w.WriteHeader(status)
		}))
		engine, _ := parseSearchURL(server.URL)
		_, err := (&Box{engine: engine}).askEngine(t.Context(), "q")
		server.Close()
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "search.formats") != (status == http.StatusForbidden) {
			t.Errorf("%d: got %v, want %q", status, err, want)
		}
	}
}
