package retry

import (
	"testing"
	"time"

	"github.com/baton/baton/bindings/llm"
)

func TestTheEndOfALimitIsReadAsProvidersStateIt(t *testing.T) {
	now := time.Date(2027, 1, 5, 9, 0, 0, 0, time.FixedZone("KST", 9*60*60))
	for want, err := range map[string]llm.Error{
		"2027-01-05 02:00": {RetryAfter: new(2 * time.Hour)},
		"2027-02-01 00:00": {Message: "You have reached your specified API usage limits. You will regain access on 2027-02-01 at 00:00 UTC."},
		"2027-01-05 06:46": {Message: "You've hit your usage limit. Try again at 3:45 PM."},
		"2027-01-10 15:06": {Message: "Upgrade to Pro, or try again at Jan 11th, 2027 12:05 AM."},
		"0001-01-01 00:00": {Message: "Your credit balance is too low. Try again at 31:99 PM."},
	} {
		if got := statedEnd(&err, now).UTC().Format("2006-01-02 15:04"); got != want {
			t.Errorf("%+v ends at %s, want %s", err, got, want)
		}
	}
}
