package schema

import (
	"cmp"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// A translation rewrites what the validator would misread. Some rules are rewritten as the list of the parts
// of one value that pass or fail them, and then the result holds for that value alone.
type translation struct {
	value    any
	perValue bool
	patterns int
	err      error
}

func (t *translation) edit(o *object) {
	allowNull(o)
	if pattern := o.get("pattern"); pattern.Type == gjson.String {
		o.set("pattern", quote(t.pattern(pattern.Str)))
	}
	if patterned := objectOf(o.get("patternProperties")); len(patterned) > 0 {
		for i := range patterned {
			patterned[i].key = t.pattern(patterned[i].key)
		}
		o.set("patternProperties", patterned.String())
	}
	t.multipleOf(o)
}

// pattern replaces a pattern that Go's regexp cannot read, such as one with look-ahead, by the list of the
// strings that it matches. The validator takes no other engine.
func (t *translation) pattern(pattern string) string {
	if _, unreadable := regexp.Compile(pattern); unreadable == nil {
		return pattern
	}
	matches, err := Matcher(pattern)
	if t.err = cmp.Or(t.err, err); err != nil {
		return pattern
	}
	t.perValue = true
	t.patterns++
	// The first alternative matches nothing, and keeps two patterns apart when they are keys.
	alternatives := []string{fmt.Sprint(`\z.`, t.patterns)}
	eachScalar(t.value, func(text string) {
		if matches(text) {
			alternatives = append(alternatives, regexp.QuoteMeta(text))
		}
	})
	return "^(?:" + strings.Join(alternatives, "|") + ")$"
}

// multipleOf applies a fractional step only to the numbers that miss it as decimals. The validator divides in
// binary, where 19.99 is no multiple of 0.01.
func (t *translation) multipleOf(o *object) {
	given := o.get("multipleOf")
	step, ok := new(big.Rat).SetString(given.Raw)
	if given.Type != gjson.Number || !ok || step.IsInt() || step.Sign() < 0 {
		return
	}
	t.perValue = true
	var misses []string
	eachScalar(t.value, func(number float64) {
		text := strconv.FormatFloat(number, 'g', -1, 64)
		if decimal, _ := new(big.Rat).SetString(text); !decimal.Quo(decimal, step).IsInt() {
			misses = append(misses, text)
		}
	})
	if o.remove("multipleOf"); len(misses) > 0 {
		o.add("allOf", `{"if":{"enum":`+list(misses...)+`},"then":{"multipleOf":`+given.Raw+`}}`)
	}
}

// allowNull turns OpenAPI's nullable into JSON Schema.
func allowNull(o *object) {
	const null = `{"type":"null"}`
	nullable := o.get("nullable").Type == gjson.True
	if o.remove("nullable"); !nullable {
		return
	}
	if o.has("const") {
		o.set("enum", list(o.get("const").Raw))
		o.remove("const")
	}
	for _, rule := range [][2]string{{"type", `"null"`}, {"enum", "null"}, {"anyOf", null}, {"oneOf", null}} {
		if o.has(rule[0]) {
			o.add(rule[0], rule[1])
		}
	}
	var rest object
	for _, keyword := range []string{"$ref", "allOf"} {
		if o.has(keyword) && !o.has("anyOf") {
			rest.set(keyword, o.get(keyword).Raw)
			o.remove(keyword)
		}
	}
	if len(rest) > 0 {
		o.set("anyOf", list(rest.String(), null))
	}
}

// eachScalar visits the values and keys of one type in a decoded JSON value.
func eachScalar[T string | float64](value any, visit func(T)) {
	switch value := value.(type) {
	case T:
		visit(value)
	case []any:
		for _, item := range value {
			eachScalar(item, visit)
		}
	case map[string]any:
		for key, item := range value {
			eachScalar(key, visit)
			eachScalar(item, visit)
		}
	}
}
