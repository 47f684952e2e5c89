package unattended

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/baton/baton/cmd/internal/config"
	"github.com/baton/baton/cmd/internal/schedule"
	"github.com/baton/baton/cmd/internal/webhook"
	"github.com/baton/baton/runtime"
)

// A Plan is what baton.toml asks of a server.
type Plan struct {
	Project   *config.Project
	Schedules []schedule.Schedule
	Webhooks  []webhook.Webhook
}

// NewPlan checks a project's schedules, webhooks and notices, for runs with some settings. The error has a line for each mistake.
func NewPlan(project *config.Project, settings config.Settings) (*Plan, error) {
	plan := &Plan{Project: project, Schedules: []schedule.Schedule{}, Webhooks: []webhook.Webhook{}}
	var mistakes []error
	note := func(where string, err error) {
		if err != nil {
			mistakes = append(mistakes, fmt.Errorf("%s: %s%s", config.FileName, where, err.Error()))
		}
	}
	_, err := project.NoticeURL()
	note("", err)
	for i, declared := range project.File.Schedules {
		where := fmt.Sprintf("schedule %d: ", i+1)
		parsed, err := schedule.Parse(declared)
		note(where, err)
		if err == nil {
			note(where, checkWorkflow(project, settings, declared.Workflow, bindsArgs(parsed.Args)))
		}
		plan.Schedules = append(plan.Schedules, parsed)
	}
	for i, declared := range project.File.Webhooks {
		where := fmt.Sprintf("webhook %d: ", i+1)
		parsed, err := webhook.Parse(declared, project)
		note(where, err)
		if _, taken := plan.Webhook(parsed.Name); taken {
			note(where, fmt.Errorf("an earlier one is named %q too", parsed.Name))
		}
		note(where, checkWorkflow(project, settings, declared.Workflow, takesDeliveries))
		plan.Webhooks = append(plan.Webhooks, parsed)
	}
	return plan, errors.Join(mistakes...)
}

// Webhook finds one by its name.
func (p *Plan) Webhook(name string) (webhook.Webhook, bool) {
	at := slices.IndexFunc(p.Webhooks, func(hook webhook.Webhook) bool { return strings.EqualFold(hook.Name, name) })
	if at < 0 {
		return webhook.Webhook{}, false
	}
	return p.Webhooks[at], true
}

// checkWorkflow finds what would refuse every run of a workflow.
func checkWorkflow(project *config.Project, settings config.Settings, name string, checkArgs func(runtime.Meta) error) error {
	if strings.TrimSpace(name) == "" {
		return errors.New("it needs a workflow, by a name that `baton list` shows")
	}
	var admit func(*runtime.Workflow) error
	engine, err := project.Engine(settings, func(engine *runtime.Config) { admit = engine.Admit })
	if err != nil {
		return err
	}
	defer engine.Close()
	workflow, err := engine.Load(name)
	if err != nil {
		return err
	}
	if err = checkArgs(workflow.Meta); err == nil {
		err = admit(workflow)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", workflow.Name, err)
	}
	return nil
}

func bindsArgs(args json.RawMessage) func(runtime.Meta) error {
	return func(meta runtime.Meta) error {
		_, err := meta.BindArgs(args)
		return err
	}
}

// takesDeliveries leaves the values to each delivery.
func takesDeliveries(meta runtime.Meta) error {
	if meta.Args == nil {
		return nil
	}
	declared := 0
	for _, arg := range meta.Args {
		if strings.EqualFold(arg.Name, "event") || strings.EqualFold(arg.Name, "payload") {
			declared++
		} else if arg.Required && arg.Default == nil {
			return fmt.Errorf("a webhook gives only event and payload, so the argument %q cannot be required", arg.Name)
		}
	}
	if declared < 2 {
		return errors.New("a webhook gives the arguments event and payload; declare both in meta.args, or leave that out")
	}
	return nil
}
