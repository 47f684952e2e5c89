package eval

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

// rubricJudge is the workflow that judges by a case's rubric, unless another is named.
const rubricJudge = "bundled:rubric.js"

// judgeArgs are what a judge is given.
var judgeArgs = []string{"args", "result", "case"}

// loadJudge checks all that it can before any case is paid for.
func (b *batch) loadJudge(model string) (err error) {
	b.judgeWith, err = b.newModel(model)
	if err == nil {
		b.judge, err = b.judgeWith.Load(cmp.Or(b.Judge, rubricJudge))
	}
	if err != nil {
		return err
	}
	for _, arg := range b.judge.Meta.Args {
		if arg.Required && !slices.Contains(judgeArgs, arg.Name) {
			return fmt.Errorf("the judge %s requires the argument %q, but a judge is given only args, result and case", b.judge.Name, arg.Name)
		}
	}
	if err = b.judgeWith.config.Admit(b.judge); err == nil && (b.Judge == "" || b.JudgeModel != "") {
		err = b.judgeWith.Check(effect.Defaults{})
	}
	if err != nil {
		return fmt.Errorf("the judge %s: %w", b.judge.Name, err)
	}
	return nil
}

// isJudged is false for a case that expects a run without a result.
func (e Evaluation) isJudged(c Case) bool { return (e.Judge != "" || c.rubric != nil) && c.hasResult() }

// judgingOf returns the hash of all that a case is judged by, or "" if it is not judged.
func (b *batch) judgingOf(c Case) string {
	if !b.isJudged(c) {
		return ""
	}
	return digest(b.judgeHash, b.JudgeModel, string(c.rubric), string(c.reference))
}

func digest(parts ...string) string {
	return fmt.Sprintf("%.12x", sha256.Sum256([]byte(strings.Join(parts, "\x00"))))
}

// judgeTrial has a result judged, in a run of its own, and gives it its verdict.
func (b *batch) judgeTrial(ctx context.Context, t trial, runs *link, result *Result) {
	given := map[string]json.RawMessage{"args": t.args, "result": result.Result, "case": t.written}
	for _, name := range judgeArgs {
		if declared := b.judge.Meta.Args; declared != nil && !slices.ContainsFunc(declared, func(arg runtime.Arg) bool { return arg.Name == name }) {
			delete(given, name)
		}
	}
	j := job{model: b.judgeWith, workflow: b.judge, offline: b.Settings.Offline, files: t.files, link: runs, id: &runs.Judge}
	// A changed rubric is a new attempt of the same run, which the judge's own call cap would otherwise refuse.
	j.options = runtime.Options{Args: json.RawMessage(jsonOf(given)), CacheVariant: t.variant, CallsPerAttempt: true}
	if b.Reuse {
		j.options.Reuse = b.earlier[t.key].Judge
	}
	done := b.perform(ctx, j)
	result.Judge = &done.outcome
	result.JudgeAttempt = done.attempt
	result.judging = done.spending

	var err error
	if done.outcome.Status != effect.Done {
		err = errors.New(describe(done.outcome))
	} else {
		err = result.takeVerdict(gjson.ParseBytes(done.outcome.Result))
	}
	switch {
	case b.endsAll(ctx, b.judge, done.outcome):
		result.Verdict = Unfinished
		result.Reason = "the judge was " + err.Error()
	case err != nil:
		result.Verdict = Errored
		result.Reason = "the judge gave no verdict: " + err.Error()
	case j.offline && done.outcome.Calls.Live > 0:
		result.Verdict = Passed
		result.Reason = "not judged, since the judge needs a model"
		result.Score = nil
	}
}

// takeVerdict reads what a judge returned. Nothing is assumed of an answer that lacks pass.
func (r *Result) takeVerdict(answer gjson.Result) error {
	pass, score := answer.Get("pass"), answer.Get("score")
	if !answer.IsObject() || !pass.IsBool() || score.Type != gjson.Number && score.Type != gjson.Null {
		return fmt.Errorf("it returned %s, not { pass: true or false, score: a number, reason }", cmp.Or(short(answer), "nothing"))
	}
	r.Verdict = Passed
	r.Reason = answer.Get("reason").String()
	if !pass.Bool() {
		r.Verdict = Failed
		r.Reason = cmp.Or(r.Reason, "the judge failed it, and gave no reason")
	}
	if score.Type == gjson.Number {
		r.Score = &score.Num
	}
	return nil
}
