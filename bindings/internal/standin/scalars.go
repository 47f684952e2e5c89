package standin

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/baton/baton/bindings/internal/schema"
)

// number returns the allowed number nearest to 1, moved on by nth steps as far as there is room.
func number(all rules, integer bool, nth int) string {
	above, below := all.highest("exclusiveMinimum"), all.lowest("exclusiveMaximum")
	low, high := max(all.highest("minimum"), above), min(all.lowest("maximum"), below)
	steps := []float64{1, 0.5, 0.1, 0.01}
	if multiple := all.highest("multipleOf"); multiple > 0 {
		steps = []float64{multiple}
	} else if integer {
		steps = steps[:1]
	}
	value := (low + high) / 2
	for _, step := range steps {
		first, last := math.Ceil(low/step), math.Floor(high/step)
		if first*step <= above {
			first++
		}
		if last*step >= below {
			last--
		}
		if first <= last {
			count := min(max(math.Ceil(1/step), first), last) + float64(nth)
			if count > last {
				count = max(first, last-float64(nth))
			}
			value = count * step
			break
		}
	}
	return strconv.FormatFloat(value+0, 'f', -1, 64)
}

func (b *builder) text(all rules, at place) string {
	const longestText = 1 << 20
	shortest, longest := int(min(max(all.highest("minLength"), 0), longestText)), int(min(all.lowest("maxLength"), longestText))
	plain := fit("stand-in "+strings.Join(strings.Fields(at.name), " "), " "+strconv.Itoa(at.nth+1), shortest, longest)
	for _, format := range all.each("format") {
		if text := formatted(format.Str, at.nth); text != "" && len(text) >= shortest && len(text) <= longest {
			plain = text
		}
	}

	patterns := all.each("pattern")
	var matchers []func(string) bool
	for _, pattern := range patterns {
		if matches, err := schema.Matcher(pattern.Str); err == nil {
			matchers = append(matchers, matches)
		}
	}
	fits := func(text string) bool {
		length := utf8.RuneCountInString(text)
		return length >= shortest && length <= longest && !slices.ContainsFunc(matchers, func(matches func(string) bool) bool { return !matches(text) })
	}
	if fits(plain) || len(patterns) == 0 {
		return plain
	}
	for try := range attempts {
		w := writer{offset: at.nth, stretch: 1}
		if try > 0 {
			w.random, w.stretch = rand.New(rand.NewPCG(uint64(try), uint64(at.nth))), 1+try%(shortest+8) //nolint:gosec // Stand-ins must repeat.
		}
		text := w.example(patterns[try%len(patterns)].Str)
		padding := strings.Repeat("a", max(0, shortest-utf8.RuneCountInString(text)))
		for _, candidate := range []string{text + padding, padding + text} {
			if fits(candidate) {
				return candidate
			}
		}
	}
	return plain
}

// fit brings text to an allowed length, keeping the suffix that tells it from others.
func fit(text, suffix string, shortest, longest int) string {
	runes, room := []rune(text), longest-len(suffix)
	if room <= 0 {
		return suffix[len(suffix)-max(longest, 0):]
	}
	runes = runes[:min(len(runes), room)]
	return string(runes) + strings.Repeat(".", max(0, shortest-len(runes)-len(suffix))) + suffix
}

// formatted returns a value of a string format, at addresses set aside for examples, or "".
func formatted(format string, nth int) string {
	moment, n := time.Date(2026, time.January, 1+nth, 12, 0, nth, 0, time.UTC), nth+1
	switch format {
	case "date-time":
		return moment.Format(time.RFC3339)
	case "date":
		return moment.Format(time.DateOnly)
	case "time":
		return moment.Format("15:04:05Z")
	case "duration":
		return fmt.Sprintf("P%dD", n)
	case "email", "idn-email":
		return fmt.Sprintf("stand-in-%d@example.com", n)
	case "hostname", "idn-hostname":
		return fmt.Sprintf("stand-in-%d.example.com", n)
	case "uri", "url", "iri", "uri-reference", "iri-reference", "uri-template":
		return fmt.Sprintf("https://example.com/stand-in/%d", n)
	case "ipv4":
		return fmt.Sprintf("192.0.2.%d", n%256)
	case "ipv6":
		return fmt.Sprintf("2001:db8::%x", n%65536)
	case "uuid":
		return fmt.Sprintf("00000000-0000-4000-8000-%012x", n)
	case "json-pointer":
		return fmt.Sprintf("/stand-in/%d", n)
	}
	return ""
}
