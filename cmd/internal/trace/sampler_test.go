package trace

import (
	"strings"
	"testing"

	"github.com/baton/baton/cmd/internal/otlp"
	"github.com/baton/baton/runtime/effect"
)

func TestSamplers(t *testing.T) {
	const above = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-"
	for _, test := range []struct {
		sampler, argument, parent string
		least, most               int
	}{
		{"", "", "", 400, 400},
		{"ALWAYS_OFF", "", above + "01", 0, 0},
		{"always_on", "", above + "00", 400, 400},
		{"", "", above + "00", 0, 0},
		{"", "", "00-" + strings.Repeat("0", 32) + "-b7ad6b7169203331-00", 400, 400},
		{"parentbased_always_off", "", above + "01", 400, 400},
		{"parentbased_always_off", "", "", 0, 0},
		{"traceidratio", "0", "", 0, 0},
		{"parentbased_traceidratio", "0.25", "", 70, 130},
		{"traceidratio", "many", "", 400, 400},
		{"unheard_of", "", "", 400, 400},
	} {
		env := map[string]string{"OTEL_TRACES_SAMPLER": test.sampler, "OTEL_TRACES_SAMPLER_ARG": test.argument, "TRACEPARENT": test.parent}
		sent := 0
		for i := range 400 {
			r := newRun(hexID(8, i), func(otlp.Span) { sent++ }, func(name string) string { return env[name] })
			r.end(r.begin("", "invoke_workflow", "w"))
		}
		if sent < test.least || sent > test.most {
			t.Errorf("%+v: %d of 400 runs were traced", test, sent)
		}
	}
}

func TestProvidersHaveTheConventionsNames(t *testing.T) {
	for model, want := range map[string]string{
		"bedrock/x": "aws.bedrock", "vertex/x": "gcp.vertex_ai", "gemini/x": "gcp.gemini", "azure/gpt": "azure.ai.openai",
		"claude-code": "anthropic", "codex/x": "openai", "anthropic/x": "anthropic", "mine/x": "mine",
	} {
		span := otlp.Span{Attributes: otlp.Attributes{}}
		(&call{model: model}).describe(&span, effect.Usage{})
		if got := span.Attributes["gen_ai.provider.name"]; got != want {
			t.Errorf("%s: got %s, want %s", model, got, want)
		}
	}
}
