package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/baton/baton/bindings/internal/backend/coding"
	"github.com/baton/baton/bindings/internal/checkout"
	"github.com/baton/baton/bindings/internal/models"
	"github.com/baton/baton/bindings/internal/process"
	"github.com/baton/baton/bindings/internal/provider"
	"github.com/baton/baton/bindings/internal/sandbox"
	"github.com/baton/baton/bindings/internal/secrets"
	"github.com/baton/baton/bindings/llm"
	"github.com/baton/baton/runtime/effect"
)

var programs = map[string]coding.Program{models.ClaudeCode: coding.ClaudeCode, models.Codex: coding.Codex}

func (c *conversation) checkProgramMedia(model models.Model) error {
	if media := slices.Concat(c.first.Media, c.latest.Media); len(media) > 0 {
		return fmt.Errorf("attach: %s cannot be sent %s; name the file in the prompt for its read tool, or use a model that is reached through an API", model, media[0].Name)
	}
	return nil
}

// runProgram adds a coding agent's reply. Each run starts afresh, and is shown the conversation so far as text.
// One that only corrects the form of an answer has no tools, so the work is not done again.
func (c *conversation) runProgram(ctx context.Context) error {
	program, sent := programs[c.model.API], c.sent()
	if err := c.checkProgramMedia(c.model.Model); err != nil {
		return err
	}
	task := coding.Task{
		Model: c.model.ID, Family: c.claudeFamily(), Effort: c.Effort, Prompt: programPrompt(sent), MaxTurns: c.tuning.maxTurns(), MaxTokens: c.MaxTokens,
		Dir: cmp.Or(c.dir, c.service.config.Workspace), Env: c.service.secrets().Env(secrets.Command, slices.Concat(models.ProgramKeys[c.model.API], program.Logins)...),
		Secrets: c.service.secrets().Set,
	}
	task.Private = c.service.secrets().Withheld(task.Env)
	task.Protected = func() (hidden, readOnly []string) { return c.service.protectedFrom(task.Dir) }
	if !c.formOnly {
		task.Tools = c.Tools
		task.Readable = c.skillFolders()
	}
	if c.dir != "" {
		task.Env = checkout.Env(task.Env, c.dir)
	}
	// The request may come from a machine without a sandbox.
	if err := c.service.checkConfinable(c.model.Model, task.Tools); err != nil {
		return err
	}
	if err := program.Check(task.Env); err != nil {
		return effect.Stopf(effect.KindConfig, "%s", err)
	}
	if c.answerTool() != "" {
		task.Schema = c.format.schema.ToolInput()
	}
	guidance, err := c.programGuidance(ctx)
	if err != nil {
		return err
	}
	task.System = joinSections(c.systemPrompt(c.answerTool()), guidance)
	removeExport, err := c.exportRevision(ctx, &task)
	if err != nil {
		return err
	}
	defer removeExport()
	if err := c.applyRules(ctx, &task); err != nil {
		return err
	}
	result, err := c.runOnce(ctx, program, task)
	if errors.Is(err, coding.ErrSchemaRefused) && task.Schema != nil {
		c.schemaRefused = true
		return c.runProgram(ctx)
	}
	if err = cmp.Or(err, c.checkResult(result)); err != nil {
		return withText(err, result.Text)
	}
	e := entry{Reply: &reply{Text: cmp.Or(result.Submitted, result.Text), Submitted: result.Submitted != ""}}
	if coding.MayWrite(task.Tools) {
		if e.Tree, err = c.treeState(ctx); err != nil {
			return err
		}
	}
	if c.add(e); result.GaveUp {
		if _, said, problem := c.readAnswer(); problem != nil {
			return formatFailure(problem, said)
		}
	}
	return nil
}

// protectedFrom returns the paths that a coding agent's commands in a folder must not read, and must not write.
func (s *Service) protectedFrom(dir string) (hidden, readOnly []string) {
	env := s.secrets().Env(secrets.Command)
	hidden, readOnly = sandbox.Survey(sandbox.Config{Workspace: s.config.Workspace, Root: cmp.Or(s.config.Root, s.config.Workspace), Env: env}, dir)
	// Codex starts its commands with helpers from its own folder, so only the login there can be hidden.
	codexHome, _ := process.Getenv(env, "CODEX_HOME")
	codexHome, _ = filepath.EvalSymlinks(codexHome)
	for i, path := range hidden {
		if path == codexHome || filepath.Base(path) == ".codex" {
			hidden[i] = filepath.Join(path, "auth.json")
		}
	}
	return slices.DeleteFunc(hidden, func(path string) bool {
		_, err := os.Stat(path)
		return err != nil
	}), readOnly
}

// programPrompt writes a conversation as one prompt.
func programPrompt(sent llm.Request) string {
	sections := []string{joinSections(sent.Context, sent.Prompt)}
	for _, turn := range sent.Turns {
		if len(turn.Calls) > 0 {
			sections = append(sections, transcript([]llm.Turn{turn})...)
		} else {
			sections = append(sections, "You have done this work, and answered:", turn.Said, turn.Text)
		}
	}
	return strings.Join(sections, "\n\n")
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
		j.host.Unchecked()
		if coding.MayWrite(task.Tools) {
			return j.host.BeginWrite(ctx, true)
		}
		return nil
	}
	worked := false
	task.Record = func(step effect.Step) {
		worked = worked || step.Kind != "retry"
		j.host.Record(step)
		j.noteSkillsRead(step)
	}
	do := func(ctx context.Context, alive func()) (_ effect.Usage, err error) {
		meter := sessionMeter{}
		meter.host, _ = j.host.(effect.SessionHost)
		task.Alive = alive
		task.Budget = meter.budget(j.model.Price)
		task.Spent = func(soFar coding.Result) error { return meter.count(j.usedByProgram(task, soFar, true)) }
		result, err = program.Run(ctx, task)
		if err != nil && ctx.Err() != nil {
			err = context.Cause(ctx)
			worked = true
		}
		used := j.usedByProgram(task, result, worked || err == nil)
		if result.OutOfBudget {
			err = cmp.Or[error](meter.count(used), effect.Stopf(effect.KindLimit, "%s used all that the cost cap left; to go on, resume with a higher --max-cost", j.model.Model))
		}
		return meter.uncounted(used), err
	}
	err = j.model.Run(ctx, j.providerCall(), provider.Run{KeyHint: program.Login, Input: firstRequest(task), Prepare: prepare, Do: do})
	return result, err
}

// A sessionMeter counts what a coding agent uses while it runs. Without a host it counts nothing.
type sessionMeter struct {
	host    effect.SessionHost
	counted effect.Usage
}

// budget returns the dollars that the program may spend. It is zero where the program's own prices do not hold.
func (m *sessionMeter) budget(price *models.Price) float64 {
	if m.host == nil || price != nil && price.Configured {
		return 0
	}
	return m.host.Room().Cost
}

// count takes all that has been used so far, and returns an error if a cap is used up.
func (m *sessionMeter) count(total effect.Usage) error {
	if m.host == nil {
		return nil
	}
	used := m.uncounted(total)
	// The program states the cost of a model that baton has no price for, but only at its end.
	used.Unpriced = false
	m.counted = m.counted.Plus(used)
	return m.host.Spend(used)
}

func (m *sessionMeter) uncounted(total effect.Usage) effect.Usage {
	rest := total.Minus(m.counted)
	// The program's sum and baton's differ by rounding.
	if rest.Cost < 1e-9 {
		rest.Cost = 0
	}
	return rest
}

// firstRequest estimates the input tokens of a program's first request.
func firstRequest(task coding.Task) int64 {
	// ownPrompt is about what a coding agent adds to each request.
	const ownPrompt = 8000
	return ownPrompt + provider.EstimateTokens(task.System+task.Prompt)
}

// usedByProgram prices what a program reported. If it worked and reported nothing, that is estimated.
func (j *job) usedByProgram(task coding.Task, result coding.Result, worked bool) effect.Usage {
	used := effect.Usage{Input: result.Usage.Input, Output: result.Usage.Output, CacheRead: result.Usage.CacheRead, CacheWrite: result.Usage.CacheWrite}
	if used.Input == 0 && !worked {
		return effect.Usage{}
	}
	if used.Input == 0 {
		used = effect.Usage{Input: (result.Requests + 1) * firstRequest(task), Output: provider.EstimateTokens(result.Text), Estimated: true}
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
