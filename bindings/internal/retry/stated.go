package retry

import (
	"regexp"
	"strings"
	"time"

	"github.com/baton/baton/bindings/llm"
	"github.com/baton/baton/runtime/effect"
)

// until gives a stop the time at which its provider says that it takes requests again, if it does say.
func until(err *llm.Error, stop *effect.Stop) *effect.Stop {
	stop.RetryAt = statedEnd(err, time.Now())
	return stop
}

func statedEnd(err *llm.Error, now time.Time) time.Time {
	if err.RetryAfter != nil {
		return now.Add(*err.RetryAfter)
	}
	// Anthropic's spending limit.
	if stated := regexp.MustCompile(`regain access on (\S+ at \S+) UTC`).FindStringSubmatch(err.Message); stated != nil {
		end, _ := time.Parse("2006-01-02 at 15:04", stated[1]) // Other words state no time.
		return end
	}
	// Codex gives the minute in this machine's zone, with a date unless that is today's.
	stated := regexp.MustCompile(`[Tt]ry again at (?:(\w+ \d+)(?:st|nd|rd|th), (\d{4}) )?(\d+:\d\d [AP]M)`).FindStringSubmatch(err.Message)
	if stated == nil {
		return time.Time{}
	}
	if stated[1] == "" {
		stated[1] = now.Format("Jan 2")
		stated[2] = now.Format("2006")
	}
	end, parseErr := time.ParseInLocation("Jan 2 2006 3:04 PM", strings.Join(stated[1:], " "), now.Location())
	if parseErr != nil {
		return time.Time{}
	}
	return end.Add(time.Minute)
}
