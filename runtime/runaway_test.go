package runtime_test

import (
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

// This test does not run beside others, because the memory limit is on the whole process.
func TestARunawayScriptEndsWithAMessage(t *testing.T) {
	r := newRig(t)
	for source, want := range map[string]string{
		"await agent('a')\nfor (let i = 0; ; i++) try { Math.sqrt(i) } catch {}":     "endless loop",
		"const again = () => Promise.resolve().then(() => void again())\nagain()":    "endless loop",
		"let a = {}\nfor (let i = 0; i < 60; i++) a = [a, a]\nreturn a":              "endless loop",
		"const all = [], big = 'x'.repeat(1e6)\nfor (;;) all.push(big + all.length)": "MB of memory",
	} {
		r.adjust = func(config *runtime.Config) {
			if config.MaxMemory = 200 << 20; want == "endless loop" {
				config.MaxStep = 100 * time.Millisecond
			}
		}
		if outcome := r.run(source); outcome.Status != effect.Failed || !strings.Contains(outcome.Error.Message, want) {
			t.Errorf("%s\nended %s: %v", source, outcome.Status, outcome.Error)
		}
	}
}
