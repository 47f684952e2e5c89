package eval

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/cmd/internal/plain"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/lazy"
)

// checkName matches the names that people and other tools give to a check, such as promptfoo's __expected.
var checkName = lazy.Regexp(`^(?i)[\W_]*(expect|rubric|assert(s|ions?)?$|ideal$|ground[\W_]?truth|gold(en)?([\W_]|$)|(correct|reference)[\W_]?(answer|output)|정답|기대\s?(값|결과))`)

// checkArgs refuses a case in which a check would become an argument, and a row that the workflow would not take.
func (c *Case) checkArgs(meta runtime.Meta) error {
	for name := range gjson.ParseBytes(c.written).ForEach {
		isOwn := name.Str == "expect" || strings.HasPrefix(name.Str, "$")
		declared := slices.ContainsFunc(meta.Args, func(arg runtime.Arg) bool { return strings.EqualFold(arg.Name, name.Str) })
		if isOwn || declared || !checkName().MatchString(name.Str) {
			continue
		}
		if c.separator != 0 {
			return fmt.Errorf("the column %q would be an argument and check nothing; name it expect.FIELD or $rubric, or declare it in meta.args", name.Str)
		}
		return fmt.Errorf("the key %q would be an argument and check nothing; name it expect or $rubric, or declare it in meta.args", name.Str)
	}
	if c.separator == 0 || c.Status == effect.Invalid {
		return nil
	}
	_, err := meta.BindArgs(c.Args)
	return err
}

// checksResult reports whether a case can fail for anything that its run returns, or expects the run itself to fail.
func (e Evaluation) checksResult(c Case) bool {
	return e.isJudged(c) || c.Status != effect.Done || c.Error != "" || c.Expect != nil && hasValue(gjson.ParseBytes(c.Expect))
}

// hasValue is false for objects that hold nothing but such objects, since any result has those as a subset.
func hasValue(expected gjson.Result) bool {
	for _, member := range expected.Map() {
		if hasValue(member) {
			return true
		}
	}
	return !expected.IsObject()
}

// vacuousWarnings names the cases that pass on any answer.
func (e Evaluation) vacuousWarnings() []string {
	const mostNamed = 10
	var numbers []string
	for i, c := range e.Cases {
		if !e.checksResult(c) {
			numbers = append(numbers, strconv.Itoa(i+1))
		}
	}
	count := len(numbers)
	if count == 0 {
		return nil
	} else if count > mostNamed {
		numbers = append(numbers[:mostNamed], "…")
	}
	return []string{fmt.Sprintf("nothing checks the answer in %s of %s (%s): without expect or $rubric, a case passes on any result that does not say ok: false",
		plain.Number(count), plain.Count(len(e.Cases), "case"), strings.Join(numbers, ", "))}
}
