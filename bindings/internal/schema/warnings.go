package schema

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/runtime/effect"
)

var (
	// checking are the keywords that can refuse a value, and describing those that cannot, with OpenAPI's and Gemini's.
	checking = slices.Concat(namedChildren, children, strings.Fields(`$ref type enum const required dependentRequired pattern minimum maximum
		exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength minItems maxItems uniqueItems minContains maxContains minProperties maxProperties`))
	describing = strings.Fields(`$schema $id id $anchor $dynamicAnchor $vocabulary $comment title description default examples deprecated readOnly
		writeOnly format contentEncoding contentMediaType contentSchema nullable example discriminator propertyOrdering`)
)

// findIgnored returns a warning if the schema holds words that look like checks and are none.
func (s *Schema) findIgnored() (warning string) {
	walk(s.Root, func(node gjson.Result) {
		for key, value := range node.ForEach {
			// In { title: 'string' } a field has the name of a keyword.
			field := value.Type == gjson.String && slices.Contains(typeNames, value.Str) && !node.Get("type").Exists()
			known := slices.Contains(checking, key.Str) || slices.Contains(describing, key.Str) && !field || strings.HasPrefix(key.Str, "x-")
			if known || warning != "" {
				continue
			}
			advice := effect.Suggest(key.Str, checking)
			if advice == "" || field {
				advice = "; fields go under properties, as in { type: 'object', properties: { name: { type: 'string' } }, required: ['name'] }"
			}
			warning = fmt.Sprintf("%q checks nothing in JSON Schema%s", key.Str, advice)
		}
	})
	return warning
}
