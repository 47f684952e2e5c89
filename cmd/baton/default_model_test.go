package main

import (
	"os"
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
)

const (
	openAIKey    = "OPENAI_API_KEY=" + clitest.Key + "\n"
	anthropicKey = "ANTHROPIC_API_KEY=" + clitest.Key + "\n"
)

// withOnlyEnv returns a project with no baton.toml, whose built-in providers answer with the model's name.
func withOnlyEnv(t *testing.T, env string) *clitest.Project {
	t.Helper()
	t.Parallel()
	p := clitest.New(t)
	p.Server = llmtest.NewServer(func(r modelRequest) modelReply { return modelReply{Text: r.Model} })
	t.Cleanup(p.Server.Close)
	p.Env = append(p.Env, "ANTHROPIC_BASE_URL="+p.Server.URL, "OPENAI_BASE_URL="+p.Server.URL+"/v1")
	p.Write(".env", env)
	p.Workflow("w", "return agent('which?')")
	return p
}

func TestResumeKeepsTheModelThatTheKeysImplied(t *testing.T) {
	p := withOnlyEnv(t, openAIKey+"OPENAI_MODEL=first\n")
	p.Run("run", "w").Returns("first")

	p.Write(".env", openAIKey+anthropicKey)
	p.Run("resume", "last").Returns("first")
	p.Write(".env", anthropicKey)
	p.Run("resume", "last").Exits(2).Says("openai/first needs a key", "--model")
	wantEqual(t, "requests", len(p.Server.Requests()), 1)

	p.Write(".env", openAIKey+anthropicKey+"OPENAI_MODEL=second\n")
	p.Run("resume", "last").Returns("second")
	p.Run("resume", "last", "--model", "anthropic/third").Returns("third")
	p.Run("run", "w").Exits(0).Prints("claude-sonnet")
}

func TestAReloadKeepsTheModelThatTheKeysImplied(t *testing.T) {
	p := withOnlyEnv(t, openAIKey)
	process := p.Start("run", "w", "--watch", "--json")
	wantCalls(t, process.NextOutcome(), 1, 0)
	p.Write(".env", openAIKey+anthropicKey)
	wantCalls(t, process.NextOutcome(), 0, 1)
	process.Signal(os.Interrupt).Wait().Exits(130)
}

func TestResumeKeepsBatonModelUntilItIsSetAgain(t *testing.T) {
	p := withOnlyEnv(t, openAIKey+"BATON_MODEL=openai/first\n")
	p.Run("run", "w").Returns("first")
	p.Write(".env", openAIKey)
	wantCalls(t, resumeLast(p), 0, 1)
	p.Write(".env", openAIKey+"BATON_MODEL=openai/second\n")
	p.Run("resume", "last").Returns("second")
}
