package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/baton/baton/bindings/internal/checkout"
	"github.com/baton/baton/bindings/internal/final"
	"github.com/baton/baton/bindings/internal/models"
	"github.com/baton/baton/bindings/internal/provider"
	"github.com/baton/baton/bindings/internal/standin"
	"github.com/baton/baton/runtime/effect"
)

// guessedOutput is the length of a reply in a dry run's estimate, in tokens.
const guessedOutput = 1000

// standIn answers without a model. It still reserves, so that it counts as a live call.
func (c *conversation) standIn(ctx context.Context) (any, error) {
	if err := c.begin(ctx, checkout.DirOf(ctx)); err != nil {
		return nil, err
	}
	var used effect.Usage
	if c.service.config.DryRun {
		var err error
		if used, err = c.estimate(ctx); err != nil {
			return nil, err
		}
	}
	answer, err := c.standInAnswer(ctx, used)
	if err != nil {
		return nil, err
	}
	c.reportLeast(ctx, used, answer)
	return c.give(Part{Answer: answer, StandIn: true}, used.Tokens())
}

func (c *conversation) standInAnswer(ctx context.Context, used effect.Usage) (any, error) {
	settle, err := c.host.Reserve(ctx, used)
	if err != nil {
		return nil, err
	}
	settle(used)
	// A dry run shows each role's model and cost. How often a supervisor uses one is up to the model.
	for i := 0; i < len(c.Agents) && c.service.config.DryRun; i++ {
		if _, _, err := c.delegate(ctx, i, openCall{}, c.Prompt); err != nil {
			return nil, unwrapHalt(err)
		}
	}

	shape := c.format.schema
	if c.format.pack != nil {
		shape = c.format.pack.schema
	}
	if contract := c.format.contract; contract != nil && !contract.IsZero() {
		if shape, err = c.service.compile(contract.Schema()); err != nil {
			return nil, err
		}
	}
	if shape == nil && c.format.keepText {
		return c.format.parse("FINAL: " + standin.Text)
	}
	if shape == nil {
		return standin.Text, nil
	}
	value, err := c.service.standIns.Get(shape, func() (json.RawMessage, error) { return standin.Value(shape) })
	if err != nil {
		return nil, effect.Failf(effect.KindFormat, "%s", err)
	}
	if c.format.keepText {
		line, err := final.Format(value)
		return valueAndText{value, standin.Text + "\n\n" + line}, err
	}
	return value, nil
}

// estimate guesses the usage of a call that is answered in one turn.
func (c *conversation) estimate(ctx context.Context) (effect.Usage, error) {
	j := c.job
	// Listing a server's tools would start it.
	j.Tools = slices.DeleteFunc(j.Tools, func(name string) bool { return strings.HasPrefix(name, "mcp:") })
	err := c.openTools(ctx)
	var model models.Model
	if j.Model != "" && err == nil {
		model, err = j.service.catalog.Lookup(j.Model)
	}
	if err != nil {
		return effect.Usage{}, err
	}
	request := c.request()
	if model.IsProgram() {
		err = c.checkProgramMedia(model)
	} else if j.Model != "" {
		err = provider.CheckMedia(model, request)
	}
	if err != nil {
		return effect.Usage{}, err
	}
	if model.NoTools {
		request.System, request.Tools = c.systemPrompt(""), nil
	}
	output := min(guessedOutput, cmp.Or(j.MaxTokens, j.tuning.ReplyTokens, guessedOutput))
	if c.format.pack != nil {
		output = c.format.pack.guessOutput()
	}
	if j.batch && !model.NoBatches {
		model.Price = model.Price.InBatch()
	}
	return model.Price.Charge(effect.Usage{Input: provider.EstimateInput(request), Output: output, Estimated: true}), nil
}
