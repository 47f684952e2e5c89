// Package live tries what a model can do, with a few small calls that take the same way as a workflow's.
package live

import (
	"cmp"
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/baton/baton/bindings/llm"
	"github.com/baton/baton/cmd/internal/config"
	"github.com/baton/baton/cmd/internal/plain"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

//go:embed live-check.js
var script embed.FS

// A Report is what one model has shown.
type Report struct {
	Model string `json:"model"`
	// OK says that it gives an answer, a schema's value and a tool call, unless the settings turn tools off.
	OK     bool        `json:"ok"`
	Checks []Finding   `json:"checks"`
	Usage  effect.Bill `json:"usage"`
	// Notices say how baton fitted its requests to the server.
	Notices []string `json:"notices,omitempty"`
}

// Plans returns the plan for the model that a run would use, and for each that it falls back to. It sends nothing.
// settings has the model and the cost cap that the user gave.
func Plans(project *config.Project, settings config.Settings) (plans []Plan, err error) {
	engine, err := project.Engine(config.Settings{Model: settings.Model}, nil)
	if err != nil {
		return nil, err
	}
	defer engine.Close()
	profiles, err := engine.Globals.Profiles()
	if err != nil {
		return nil, err
	}
	for _, profile := range profiles {
		plan, err := newPlan(profile, *cmp.Or(settings.Caps.Cost, new(0.0))/float64(len(profiles)))
		if err != nil {
			return nil, err
		}
		plans = append(plans, plan)
	}
	return plans, nil
}

// A trial is the check of one model.
type trial struct {
	plan     Plan
	engine   *config.Engine
	workflow *runtime.Workflow

	mu      sync.Mutex
	spent   effect.Usage
	notices []string
	// counted says that the server has given the tokens of some request.
	counted bool
	// current is the probe under way, and cancel ends it.
	current *result
	cancel  context.CancelFunc
}

// A result is what came of one probe.
type result struct {
	Answer json.RawMessage
	// Kind and Message are empty unless a call failed.
	Kind, Message string
	// limit is the output limit of its requests.
	limit       int64
	usage       effect.Usage
	toolCalls   int
	corrections int
}

// kindBudget is that of a probe which was not finished, so as to keep to the plan's cost.
const kindBudget = "budget"

// noCaps keeps the project's caps, which are meant for its workflows, from refusing a probe. The plan has its own.
var noCaps = runtime.Caps{Calls: new(0), Cost: new(0.0), Tokens: new(int64(0)), Timeout: new(effect.Duration(0))}

// Run checks one model, and gives each finding to found as soon as it is known. It stores no run, and the model sees
// none of the project's files.
func (p Plan) Run(ctx context.Context, project *config.Project, found func(Finding)) (Report, error) {
	dir, err := os.MkdirTemp("", "baton-check-")
	if err != nil {
		return Report{}, err
	}
	defer os.RemoveAll(dir)
	if err := writeFiles(dir); err != nil {
		return Report{}, err
	}
	t := &trial{plan: p}
	if err := t.open(*project, dir); err != nil {
		return Report{}, err
	}
	defer t.engine.Close()

	report := Report{Model: p.Name, OK: true}
	for _, check := range checks {
		finding := Finding{Status: Skipped, Detail: "it gives no answer"}
		if len(report.Checks) == 0 || report.Checks[0].Status == Works {
			finding = check.try(t, ctx)
		}
		if ctx.Err() != nil {
			return report, ctx.Err()
		}
		finding.Name = check.name
		if check.needed && finding.Status == Lacking {
			finding.Status = Failed
		}
		if check.needed && finding.Status != Works && !finding.turnedOff {
			report.OK = false
		}
		report.Checks = append(report.Checks, finding)
		found(finding)
	}
	report.Usage = t.spent.Bill()
	report.Notices = t.notices
	return report, nil
}

func (t *trial) open(project config.Project, dir string) (err error) {
	// As a default and not a call's own, the limit is lowered to fit a small window.
	project.File.ReplyTokens = t.plan.ReplyTokens
	project.File.Hooks = new(false)
	project.Rules = nil
	t.engine, err = project.Engine(config.Settings{Model: t.plan.Name, Workspace: dir, Caps: noCaps}, func(engine *runtime.Config) {
		engine.Bundled = script
		engine.Ephemeral = true
		engine.Cache = nil
		engine.OnEvent = t.follow
	})
	if err != nil {
		return err
	}
	if t.workflow, err = t.engine.Load("bundled:live-check.js"); err != nil {
		t.engine.Close()
	}
	return err
}

func (t *trial) follow(event effect.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case event.Type == effect.EventSpent:
		t.spent = t.spent.Plus(*event.Usage)
		t.current.usage = t.current.usage.Plus(*event.Usage)
		t.counted = t.counted || event.Usage.Input > 0 && !event.Usage.Estimated
	case event.Type == effect.EventNotice && !isAboutAProbe(event.Text) && !slices.Contains(t.notices, event.Text):
		t.notices = append(t.notices, event.Text)
	case event.Type != effect.EventStep:
	case event.Step.Kind == "tool_call":
		t.current.toolCalls++
	case event.Step.Kind == "correction" || event.Step.Kind == "retry" || event.Step.Kind == "tool_result":
		if event.Step.Kind == "correction" {
			t.current.corrections++
		}
		// Each of these comes before another request.
		if !t.affords(1) {
			t.current.Kind = kindBudget
			t.cancel()
		}
	}
}

// isAboutAProbe reports whether a notice is about an option that the check has set, which would puzzle its user.
func isAboutAProbe(notice string) bool {
	return strings.Contains(notice, "temperature") || strings.Contains(notice, "maxTurns")
}

func (t *trial) affords(requests int) bool {
	return t.plan.Most == 0 || t.spent.Cost+float64(requests)*t.plan.oneRequest(t.current.limit) <= t.plan.Most
}

// options are those of a call to agent.
type options = map[string]any

// probe makes one call. The planned limit is for all the replies at their longest, so one that needs more can often have it.
func (t *trial) probe(ctx context.Context, call options) result {
	r := t.together(ctx, t.plan.ReplyTokens, call)
	if r.Kind == effect.KindTruncated && t.plan.ReplyTokens < mostOutput {
		return t.together(ctx, min(4*t.plan.ReplyTokens, mostOutput), call)
	}
	return r
}

// together makes some calls at once.
func (t *trial) together(ctx context.Context, limit int64, calls ...options) result {
	for i, own := range calls {
		calls[i] = options{"tools": []string{}, "instructions": false, "skills": false, "batch": false, "compact": false, "timeout": "5m"}
		// A small model on one's own machine would pass or fail by chance.
		if t.plan.Most == 0 && !t.plan.Program {
			calls[i]["temperature"] = 0
		}
		if limit != t.plan.ReplyTokens {
			calls[i]["maxTokens"] = limit
		}
		maps.Copy(calls[i], own)
	}
	encoded, _ := effect.JSON(calls) // They are plain values.
	args, _ := effect.JSON(map[string]string{"calls": string(encoded)})

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	r := &result{limit: limit}
	t.mu.Lock()
	t.current = r
	t.cancel = cancel
	affordable := t.affords(len(calls))
	t.mu.Unlock()

	var outcome effect.Outcome
	if affordable {
		run := t.engine.NewRun()
		outcome = run.Attempt(ctx, t.workflow, runtime.Options{Args: args, Caps: noCaps})
		_ = run.Close() // It stored nothing.
	}
	switch {
	case !affordable || r.Kind == kindBudget:
		r.Kind = kindBudget
		r.Message = fmt.Sprintf("another request could pass %s; allow more with --max-cost", plain.Cost(&t.plan.Most))
	case outcome.Error != nil:
		r.Kind = outcome.Error.Kind
		r.Message = outcome.Error.Message
	default:
		_ = json.Unmarshal(outcome.Result, r) // The script returns these fields.
	}
	r.Message = t.withoutRunAdvice(r.Message)
	return *r
}

// withoutRunAdvice takes out of a message what is advice for a run, and not for this check.
func (t *trial) withoutRunAdvice(message string) string {
	return strings.NewReplacer(
		llm.TrySetUp(t.plan.Name), "", ", then resume the run", "", ", or pass --offline to use stand-in answers", "", "agent: ", "",
	).Replace(message)
}
