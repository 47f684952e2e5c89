package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// parseAge also takes days.
func parseAge(text string) (time.Duration, error) {
	if days, err := strconv.ParseFloat(strings.TrimSuffix(text, "d"), 64); err == nil && strings.HasSuffix(text, "d") {
		text = fmt.Sprint(days*24, "h")
	}
	age, err := time.ParseDuration(text)
	if err != nil || age < 0 {
		return 0, errors.New("write a time with its unit, such as 12h or 30d")
	}
	return age, nil
}
