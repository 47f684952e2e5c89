package main

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
	"github.com/baton/baton/runtime/effect"
)

const longTask = "Read every file, 한 번씩"

// A smallWindow is a model that reads 30 files, and refuses requests of more than 2,000 tokens.
type smallWindow struct {
	// remark goes with each tool call, and so is left when results are dropped.
	remark                   string
	read, refused, summaries atomic.Int32
	// cutOff is how many more summaries end at the token limit.
	cutOff atomic.Int32
}

func (m *smallWindow) reply(r modelRequest) modelReply {
	switch {
	case len(r.Body)/4 > 2000:
		m.refused.Add(1)
		return modelReply{Status: 400, ErrorCode: "context_length_exceeded", ErrorMessage: "prompt is too long"}
	case strings.Contains(r.System, "You summarise") && m.cutOff.Add(-1) >= 0:
		return modelReply{Text: "Half a summ", Truncated: true}
	case strings.Contains(r.Prompt, "Half a summ"):
		return modelReply{Text: "the history was lost"}
	case strings.Contains(r.System, "You summarise"):
		return modelReply{Text: fmt.Sprint("Summary ", m.summaries.Add(1))}
	case !strings.HasPrefix(r.Prompt, longTask):
		return modelReply{Text: "the task was lost"}
	case m.read.Load() == 30:
		return modelReply{Text: "all read"}
	}
	reply := llmtest.Call("read", fmt.Sprintf(`{"path":"f%d.txt"}`, m.read.Add(1)-1))
	reply.Text = m.remark
	return reply
}

func (m *smallWindow) project(t *testing.T, api, options string, windowKnown bool) *clitest.Project {
	t.Parallel()
	p := clitest.New(t)
	p.Serve(api, m.reply)
	if windowKnown {
		p.Write("baton.toml", strings.Replace(p.Read("baton.toml"), "key_env", "context = 2000\nkey_env", 1))
	}
	p.Workflow("w", fmt.Sprintf("return agent(%q, { tools: ['read'], %s })", longTask, options))
	writeNumberedFiles(p, 30)
	return p
}

func TestAConversationLongerThanTheWindowIsCompacted(t *testing.T) {
	t.Parallel()
	for _, api := range clitest.APIs {
		for _, known := range []bool{true, false} {
			t.Run(fmt.Sprint(api, ", window known: ", known), func(t *testing.T) {
				model := &smallWindow{remark: strings.Repeat("I go on. ", 30)}
				p := model.project(t, api, "", known)
				p.Run("run", "w").Returns("all read").Says("was compacted")
				wantEqual(t, "the server refused a request", model.refused.Load() > 0, !known)
				wantEqual(t, "there were summaries", model.summaries.Load() > 0, true)
				p.Run("show", "last", "1").Prints("31 turns", "compactions", "-- compaction", "dropped the tool results", "Summary 1")

				before := len(p.Server.Requests())
				p.Run("resume", "last").Returns("all read")
				wantEqual(t, "requests on resume", len(p.Server.Requests()), before)
				p.Write("f0.txt", "changed, though the model no longer sees it")
				p.Run("resume", "last").Exits(0).Says("f0.txt changed")
			})
		}
	}
}

func TestCompactionCountsAgainstTheCapsAndIsKept(t *testing.T) {
	model := &smallWindow{remark: strings.Repeat("I go on. ", 30)}
	p := model.project(t, llmtest.Chat, "maxTokens: 200", true)
	p.Run("run", "w", "--max-tokens", "30000").Exits(3)
	wantEqual(t, "a summary came before the cap", model.summaries.Load() > 0, true)
	outcome := p.Run("resume", "last", "--max-tokens", "0", "--json").Exits(0).Outcome()
	sent, bodies := 0, map[string]bool{}
	for _, request := range p.Server.Requests() {
		sent, bodies[string(request.Body)] = sent+len(request.Body)/4, true
	}
	wantEqual(t, "input tokens, summaries included", outcome.Usage.InputTokens, int64(sent))
	wantEqual(t, "different requests", len(bodies), len(p.Server.Requests()))
}

func TestCompactionCanBeTurnedOff(t *testing.T) {
	p := (&smallWindow{}).project(t, llmtest.Chat, "compact: false", false)
	wantEqual(t, "kind", p.Run("run", "w", "--json").Exits(1).Outcome().Error.Kind, effect.KindContext)
	before := len(p.Server.Requests())
	p.Workflow("w", strings.Replace(p.Read("workflows/w.js"), "false", "true", 1))
	p.Run("resume", "last").Returns("all read")
	wantEqual(t, "the turn that the resume began with", p.Server.Requests()[before].Turn, before)

	p.Workflow("w", "return agent('word '.repeat(3000))")
	wantEqual(t, "a first message that does not fit", p.Run("run", "w", "--json").Exits(1).Outcome().Error.Kind, effect.KindContext)
}

func TestASummaryThatIsCutOffNeverReplacesTheHistory(t *testing.T) {
	t.Parallel()
	t.Run("once", func(t *testing.T) {
		model := &smallWindow{remark: strings.Repeat("I go on. ", 30)}
		model.cutOff.Store(1)
		model.project(t, llmtest.Chat, "", true).Run("run", "w").Returns("all read")
	})
	t.Run("always", func(t *testing.T) {
		model := &smallWindow{remark: strings.Repeat("I go on. ", 30)}
		model.cutOff.Store(1000)
		outcome := model.project(t, llmtest.Chat, "", true).Run("run", "w", "--json").Exits(1).Outcome()
		wantEqual(t, "the failure", outcome.Error.Kind, effect.KindContext)
	})
}
