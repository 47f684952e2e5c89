package models

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestTraitsHoldUnderAnyProvidersName(t *testing.T) {
	for name, want := range map[string]string{
		// Whether it lacks the efforts none and high, and refuses a temperature; and its output limit.
		"anthropic/claude-sonnet-5-6":                         "true false true 0",
		"bedrock/global.anthropic.claude-opus-5-6":            "true false true 0",
		"bedrock/us.anthropic.claude-haiku-4-5-20251001-v1:0": "true true false 0",
		"vertex/claude-sonnet-4@20250514":                     "true true false 0",
		"openrouter/anthropic/claude-opus-4.6":                "true false false 0",
		"openai/gpt-4o-mini-2024-07-18":                       "true true false 16384",
		"openai/gpt-5.2":                                      "false false false 0",
		"openai/gpt-6.1-sol":                                  "true false true 0",
		"bedrock/openai.gpt-6-luna":                           "false false true 0",
		"ollama/qwen3":                                        "false false false 0",
	} {
		provider, id, _ := strings.Cut(name, "/")
		known := Model{Provider: Provider{Name: provider}, ID: id}.Traits()
		got := fmt.Sprint(slices.Contains(known.LacksEfforts, "none"), slices.Contains(known.LacksEfforts, "high"), known.RefusesTemperature(""), known.MostOutput)
		if got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}
