package trace

import (
	"regexp"
	"strconv"
	"strings"
)

// A parent is the span that TRACEPARENT names.
type parent struct {
	traceID, spanID string
	sampled         bool
}

// readParent returns nil for a value that the W3C's format does not allow.
func readParent(value string) *parent {
	fields := regexp.MustCompile(`^([0-9a-f]{2})-([0-9a-f]{32})-([0-9a-f]{16})-([0-9a-f]{2})`).FindStringSubmatch(strings.TrimSpace(value))
	if fields == nil || fields[1] == "ff" || strings.Trim(fields[2], "0") == "" || strings.Trim(fields[3], "0") == "" {
		return nil
	}
	flags, _ := strconv.ParseUint(fields[4], 16, 8) // They are two hex digits.
	return &parent{fields[2], fields[3], flags&1 == 1}
}

// isSampled applies OTEL_TRACES_SAMPLER. It goes by the trace's id, so every attempt of a run has the same fate.
func isSampled(getenv func(string) string, traceID string, above *parent) bool {
	sampler := strings.ToLower(strings.TrimSpace(getenv("OTEL_TRACES_SAMPLER")))
	// An unknown name is the default, parentbased_always_on.
	ignoresParent := sampler == "always_on" || sampler == "always_off" || sampler == "traceidratio"
	if above != nil && !ignoresParent {
		return above.sampled
	}
	switch strings.TrimPrefix(sampler, "parentbased_") {
	case "always_off":
		return false
	case "traceidratio":
		ratio, err := strconv.ParseFloat(strings.TrimSpace(getenv("OTEL_TRACES_SAMPLER_ARG")), 64)
		if err != nil || !(ratio >= 0 && ratio < 1) {
			return true
		}
		// The last 56 bits of an id are its random ones.
		random, _ := strconv.ParseUint(traceID[len(traceID)-14:], 16, 64) // They are hex digits.
		return random >= uint64((1-ratio)*(1<<56))
	}
	return true
}
