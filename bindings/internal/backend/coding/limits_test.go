package coding

import (
	"testing"

	"github.com/baton/baton/bindings/llm"
)

func TestALimitIsToldFromABusyServer(t *testing.T) {
	for want, messages := range map[llm.Cause][]string{
		llm.NoCredit: {
			"You've hit your session limit · resets 3pm", "You've hit your weekly limit", "You've reached your Fable limit for this week.",
			"You're out of extra usage", "You're out of usage credits", "Your org is out of usage · add funds to continue",
			"Your seat type doesn't include usage", "Your usage allocation has been disabled by your admin", "Your group's usage limit is set to $0",
			"Fable 5 requires usage credits", "This service is disabled for your org", "Credit balance is too low", "5-hour limit reached",
			"You’ve hit your usage limit.", "Your workspace is out of credits. Add credits to continue.", "You hit your spend cap set in your workspace.",
			"Quota exceeded. Check your plan and billing details.", "To use Codex with your ChatGPT plan, upgrade to Plus",
		},
		llm.Throttled: {
			"API Error: Server is temporarily limiting requests (not your usage limit)", "API Error: Request rejected (429) · Rate limited.",
			"Selected model is at capacity. Please try a different model.", "Quota exceeded for requests per minute",
		},
	} {
		for _, message := range messages {
			if got := classify(429, "", message).Cause; got != want {
				t.Errorf("%q has the cause %v, want %v", message, got, want)
			}
		}
	}
}
