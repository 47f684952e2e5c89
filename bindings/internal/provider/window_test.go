package provider

import (
	"testing"

	"github.com/baton/baton/bindings/internal/files/filestest"
	"github.com/baton/baton/bindings/llm"
)

func TestTheWindowIsAskedForUntilTheModelIsFoundLoaded(t *testing.T) {
	r := newMediaRig(t, llm.Provider{}, answers)
	windowAfterReply := func(loaded string) int64 {
		r.pages = map[string]string{"/api/ps": `{"models":[` + loaded + `]}`, "/api/show": `{"modelfile":"FROM /blobs/m\n"}`}
		r.model.identify(t.Context(), "fp_ollama", true)
		return r.model.Window()
	}
	filestest.Equal(t, windowAfterReply(""), 0)
	filestest.Equal(t, windowAfterReply(`{"name":"m:latest","context_length":1024}`), 1024)
	filestest.Equal(t, windowAfterReply(`{"name":"m:latest","context_length":2048}`), 1024)
}
