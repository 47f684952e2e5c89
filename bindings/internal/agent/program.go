package agent

import (
	"cmp"
	"context"
	"errors"

	"github.com/baton/baton/bindings/internal/backend/coding"
	"github.com/baton/baton/bindings/internal/models"
	"github.com/baton/baton/bindings/internal/provider"
	"github.com/baton/baton/bindings/internal/worktree"
	"github.com/baton/baton/bindings/llm"
	"github.com/baton/baton/runtime/effect"
)

var programs = map[string]coding.Program{models.ClaudeCode: coding.ClaudeCode, models.Codex: coding.Codex}

// runProgram has a coding agent do the call. A wrong answer is corrected by a further run that has no
// tools and is shown that answer, so the work is not done again.
func (j *job) runProgram(ctx context.Context, dir string) (any, error) {
	program := programs[j.model.API]
	prompt := joinSections(contextSection(j.Context), j.Prompt)
	task := coding.Task{
		Model: j.model.ID, Family: j.claudeFamily(), Effort: j.Effort, Prompt: prompt, Tools: j.Tools, MaxTurns: j.tuning.maxTurns(), MaxTokens: j.MaxTokens,
		Dir: cmp.Or(dir, j.service.config.Workspace), Env: j.service.envWithKeys(models.ProgramKeys[j.model.API]), Record: j.host.Record,
	}
	if dir != "" {
		task.Env = worktree.Env(task.Env)
	}
	if err := program.Check(task.Env); err != nil {
		return nil, effect.Stopf(effect.KindConfig, "%s", err)
	}
	tool := ""
	if j.format.schema != nil && program.AnswerTool != "" {
		tool, task.Schema = program.AnswerTool, j.format.schema.ToolInput()
	}

	for corrections := 0; ; corrections++ {
		task.System = joinSections(j.System, j.format.instructions(tool))
		result, err := j.runOnce(ctx, program, task)
		if errors.Is(err, coding.ErrSchemaRefused) {
			tool, task.Schema = "", nil
			corrections--
			continue
		}
		if err = cmp.Or(err, j.checkResult(result)); err != nil {
			return nil, withText(err, result.Text)
		}
		said := cmp.Or(result.Submitted, result.Text)
		answer, problem := j.format.parse(said)
		if result.Submitted != "" && j.format.schema != nil {
			answer, problem = j.format.schema.FromToolInput(said)
		}
		if problem != nil || j.format.contract != nil {
			j.record("assistant", said)
		}
		if problem == nil {
			return answer, nil
		}
		if corrections == mostCorrections || result.GaveUp {
			return nil, formatFailure(problem, said)
		}
		correction := j.format.correction(problem, tool)
		j.record("correction", correction)
		task.Prompt = joinSections(task.Prompt, "You have done this work, and answered:\n\n"+said+"\n\n"+correction)
		task.Tools = nil
	}
}

// claudeFamily returns the short name that means the job's model. The request holds only the id that it led to.
func (j *job) claudeFamily() string {
	for _, family := range []string{"haiku", "sonnet", "opus", "fable"} {
		if named, err := j.service.catalog.Lookup(models.ClaudeCode + "/" + family); err == nil && named.ID == j.model.ID {
			return family
		}
	}
	return ""
}

func (j *job) checkResult(result coding.Result) error {
	switch {
	case result.OutOfTurns:
		return turnsFailure(j.tuning.maxTurns())
	case result.Ending == llm.Truncated:
		return truncatedFailure()
	case result.Ending == llm.Refused:
		return j.refusalFailure(result.Text)
	}
	return nil
}

// runOnce runs the program under one reservation.
func (j *job) runOnce(ctx context.Context, program coding.Program, task coding.Task) (result coding.Result, err error) {
	prepare := func() error {
		if j.host.Unchecked(); coding.MayWrite(task.Tools) {
			return j.host.BeginWrite(ctx, true)
		}
		return nil
	}
	worked := false
	task.Record = func(step effect.Step) {
		worked = worked || step.Kind != "retry"
		step.Text = j.service.config.Redact(step.Text)
		j.host.Record(step)
	}
	do := func(ctx context.Context, alive func()) (_ effect.Usage, err error) {
		task.Alive = alive
		if result, err = program.Run(ctx, task); err != nil && ctx.Err() != nil {
			err, worked = context.Cause(ctx), true
		}
		return j.usedByProgram(task, result, worked || err == nil), err
	}
	err = j.model.Run(ctx, j.providerCall(), provider.Run{KeyHint: program.Login, Prepare: prepare, Do: do})
	return result, err
}

// usedByProgram prices what a program reported. If it worked and reported nothing, that is estimated.
func (j *job) usedByProgram(task coding.Task, result coding.Result, worked bool) effect.Usage {
	// ownPrompt is about what a coding agent adds to each request, in tokens.
	const ownPrompt = 8000
	used := effect.Usage{Input: result.Usage.Input, Output: result.Usage.Output, CacheRead: result.Usage.CacheRead, CacheWrite: result.Usage.CacheWrite}
	if used.Input == 0 && !worked {
		return effect.Usage{}
	}
	if used.Input == 0 {
		used = effect.Usage{Input: (result.Requests + 1) * (ownPrompt + provider.EstimateTokens(task.System+task.Prompt)), Output: provider.EstimateTokens(result.Text), Estimated: true}
		result.Usage.Cost = nil
	}
	price := j.model.Price
	if result.Model != "" && price == nil {
		if answered, err := j.service.catalog.Lookup(j.model.Name + "/" + result.Model); err == nil {
			price = answered.Price
		}
	}
	return provider.Charge(price, used, result.Usage.Cost)
}
