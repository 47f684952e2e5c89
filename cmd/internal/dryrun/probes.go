package dryrun

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/runtime/effect"
)

// probes returns shapes made of the words and numbers with which a script compares anything. The usual shapes miss a
// branch on the wording of a text, on a word from the middle of a list, or on a number's range.
func probes(events []effect.Event) (found []shape) {
	const most = 12
	var source strings.Builder
	for _, event := range events {
		if event.Type == effect.EventSource && !strings.Contains(event.Path, "node_modules") {
			source.WriteString(event.Text + "\n")
		}
	}
	words, numbers := comparedWords(source.String()), comparedNumbers(source.String())
	if len(words) > 1 {
		// One text passes every search at once, however many there are.
		words = slices.Insert(words, 0, strings.Join(words, " "))
	}
	for i := range min(max(len(words), len(numbers)), most) {
		probe := shape{items: 1, number: &numbers[i%len(numbers)]}
		if i < len(words) {
			probe.word = words[i]
		} else {
			probe.word = strconv.FormatFloat(*probe.number, 'f', -1, 64)
		}
		found = append(found, probe)
	}
	return found
}

// comparedWords finds the texts beside ==, in a case, in a search, in a list that is searched, and in a plain regular expression.
func comparedWords(source string) (words []string) {
	const quoted = "['\"`]([^'\"`\n$\\\\]{1,40})['\"`]"
	add := func(found ...string) {
		for _, word := range found {
			if word != "" && !slices.Contains(words, word) {
				words = append(words, word)
			}
		}
	}
	compared := regexp.MustCompile(`(?:[=!]==?|\bcase|\.(?:includes|startsWith|endsWith|indexOf)\()\s*` + quoted + `|` + quoted + `\s*[=!]=`)
	for _, match := range compared.FindAllStringSubmatch(source, -1) {
		add(match[1:]...)
	}
	for _, match := range regexp.MustCompile(`\[\s*`+quoted+`[^\]\n]*\]\.includes\(`).FindAllStringSubmatch(source, -1) {
		add(match[1])
	}
	patterns := regexp.MustCompile(`/([^/\n]+)/[a-z]*\.(?:test|exec)\(|\.(?:match|search)\(\s*/([^/\n]+)/`)
	escapes, word := regexp.MustCompile(`\\.`), regexp.MustCompile(`[\pL\pN][\pL\pN :_-]*`)
	for _, match := range patterns.FindAllStringSubmatch(source, -1) {
		add(strings.Join(word.FindAllString(escapes.ReplaceAllString(match[1]+match[2], " "), 2), " "))
	}
	return words
}

// comparedNumbers returns a number below all that the script compares, one above, one between each two, and those numbers.
// A script may also take its threshold from an argument, so the first two are there in any case.
func comparedNumbers(source string) []float64 {
	const high = 100
	var bounds []float64
	for _, match := range regexp.MustCompile(`(?:[^=][<>]=?|[=!]==?)\s*(-?\d*\.?\d+)|(\d*\.?\d+)\s*[<>]`).FindAllStringSubmatch(source, -1) {
		bound, _ := strconv.ParseFloat(match[1]+match[2], 64) // The pattern gives a number.
		bounds = append(bounds, bound)
	}
	slices.Sort(bounds)
	bounds = slices.Compact(bounds)
	numbers := []float64{0, high}
	if len(bounds) > 0 {
		numbers = []float64{min(0, bounds[0]), max(high, bounds[len(bounds)-1]+1)}
	}
	for i := 1; i < len(bounds); i++ {
		numbers = append(numbers, (bounds[i-1]+bounds[i])/2)
	}
	return append(numbers, bounds...)
}

// isProbed reports whether an allowed value is the probe's word or number.
func (s shape) isProbed(allowed gjson.Result) bool {
	if allowed.Type == gjson.Number {
		return s.number != nil && allowed.Num == *s.number
	}
	return s.word != "" && strings.EqualFold(allowed.Str, s.word)
}

// within returns the nearest number that a schema allows.
func within(number float64, schema gjson.Result) float64 {
	step := 0.001
	if schema.Get("type").Str == "integer" {
		step = 1
		number = math.Round(number)
	}
	for keyword, offset := range map[string]float64{"minimum": 0, "exclusiveMinimum": step} {
		if bound := schema.Get(keyword); bound.Type == gjson.Number {
			number = max(number, bound.Num+offset)
		}
	}
	for keyword, offset := range map[string]float64{"maximum": 0, "exclusiveMaximum": step} {
		if bound := schema.Get(keyword); bound.Type == gjson.Number {
			number = min(number, bound.Num-offset)
		}
	}
	return number
}
