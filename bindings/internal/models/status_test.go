package models

import (
	"testing"

	"github.com/tidwall/gjson"
)

func TestOllamaStatesTheWindowOfTheProcessThatAnswered(t *testing.T) {
	const listed = `{"models":[{"name":"other:latest","context_length":8192},{"name":"base:latest","context_length":1024}]}`
	weights := map[string]string{"other:latest": "one", "base:latest": "two", "derived": "two", "evicted": "three"}
	for name, c := range map[string]struct {
		id, loaded string
		want       Status
	}{
		"under its own name":        {"Base", listed, Status{Window: 1024}},
		"under another's name":      {"derived", listed, Status{Window: 1024}},
		"after another has evicted": {"evicted", listed, Status{Unloaded: true}},
		"with nothing loaded":       {"derived", `{"models":[]}`, Status{Unloaded: true}},
		"with no weights shown":     {"remote", listed, Status{}},
		"behind a gateway":          {"derived", "", Status{}},
	} {
		ask := func(path, id string) gjson.Result {
			if path == "api/ps" {
				return gjson.Parse(c.loaded)
			}
			if weights[id] == "" {
				return gjson.Result{}
			}
			return gjson.Parse(`{"modelfile":"# FROM ` + id + `\n\nFROM /blobs/` + weights[id] + `\nTEMPLATE x\n"}`)
		}
		if got := ollamaStatus(ask, c.id); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
