package schema

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	mostProblems = 8
	// reportBudget bounds the parts of a wrong value that are validated on their own.
	reportBudget = 200
)

// A report lists what is wrong with a value. The validator stops at one fault and does not say where in the
// value it is, whereas a model with few corrections needs to hear of them all.
type report struct {
	schema   *Schema
	problems []string
	budget   int
}

// explain adds the faults of a value, at path, that the node at pointer refused with err.
func (r *report) explain(node gjson.Result, pointer, path string, value any, err error) {
	before := len(r.problems)
	if ref := Keyword(node, "$ref").Str; strings.HasPrefix(ref, "#/") && !strings.Contains(ref, "%") {
		node, pointer = r.schema.Follow(node), ref[1:]
	}
	switch value := value.(type) {
	case map[string]any:
		for _, key := range node.Get("required").Array() {
			if _, present := value[key.Str]; !present {
				r.add(path+"."+key.Str, "is required, and missing")
			}
		}
		for key, property := range node.Get("properties").ForEach {
			if member, present := value[key.Str]; present {
				step := strings.NewReplacer("~", "~0", "/", "~1").Replace(key.Str)
				r.check(property, pointer+"/properties/"+step, path+"."+key.Str, member)
			}
		}
	case []any:
		if items := node.Get("items"); items.IsObject() && !node.Get("prefixItems").Exists() {
			for i, item := range value {
				r.check(items, pointer+"/items", path+"["+strconv.Itoa(i)+"]", item)
			}
		}
	}
	if len(r.problems) == before {
		r.add(path, describe(node, err))
	}
}

func (r *report) check(node gjson.Result, pointer, path string, value any) {
	if r.budget--; r.budget < 0 || len(r.problems) >= mostProblems {
		return
	}
	if err := r.schema.validate(pointer, value); err != nil {
		r.explain(node, pointer, path, value, err)
	}
}

func (r *report) add(path, problem string) {
	if len(r.problems) < mostProblems {
		r.problems = append(r.problems, cmp.Or(strings.TrimPrefix(path, "."), "the value")+" "+problem)
	}
}

// describe rewords a validator's error, which quotes whole values and names places in the schema.
func describe(node gjson.Result, err error) string {
	const longest = 400
	for strings.HasPrefix(err.Error(), "validating ") && errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	message := strings.Join(strings.Fields(err.Error()), " ")
	keyword, _, _ := strings.Cut(message, ":")
	if rule := Keyword(node, keyword); rule.Exists() {
		message = fmt.Sprintf("does not satisfy %s: %s", keyword, rule.Raw)
	} else {
		message = "is wrong: " + message
	}
	if len(message) > longest {
		message = strings.ToValidUTF8(message[:longest/2]+"…"+message[len(message)-longest/2:], "")
	}
	return message
}
