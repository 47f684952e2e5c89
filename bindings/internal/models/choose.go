package models

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/baton/baton/bindings/llm"
	"github.com/baton/baton/runtime/effect"
)

// A Model is a resolved provider/model.
type Model struct {
	Provider
	// ID is the provider's name for it. It is empty for a coding agent's own default.
	ID string
	// Price is nil when it is unknown.
	Price *Price
}

func (m Model) String() string { return strings.TrimSuffix(m.Name+"/"+m.ID, "/") }

// ErrNoModel says that nothing names a model.
var ErrNoModel = errors.New(`no model is set. Do one of these:
  set ANTHROPIC_API_KEY or OPENAI_API_KEY, in the environment or in .env
  pass --model provider/model, such as ollama/qwen3 or claude-code, or set BATON_MODEL
  put model = "provider/model" in baton.toml, or model in the workflow's meta
  pass --offline to try the workflow with stand-in answers`)

const defaultOpenAI = "gpt-6.1-sol"

// ListSeparator stands between the models of a fallback list. A comma alone may be part of a model's id.
const ListSeparator = ", "

// Families returns what the built-in aliases mean for a new run.
func Families() map[string]string { return FirstFamilies() }

// FirstFamilies returns what they meant for the runs that were stored without them. It must never change.
func FirstFamilies() map[string]string {
	return map[string]string{"haiku": "claude-haiku-5-5", "sonnet": "claude-sonnet-5-6", "opus": "claude-opus-5-6", "fable": "claude-fable-5-2"}
}

// claudeID returns the id of the Claude model that a bare name means, or "".
func (c *Catalog) claudeID(name string) string {
	// Claude Code writes a context size after the name.
	name = strings.TrimSuffix(strings.ToLower(name), "[1m]")
	if strings.HasPrefix(name, "claude-") {
		return name
	}
	return cmp.Or(c.config.Families[name], Families()[name])
}

// A Choice is the models for a call, in the order in which they are tried.
type Choice struct {
	Models []Model
	// Notice, if any, says that a name was replaced.
	Notice string
	// Unmapped holds the replaced names that are not Claude's, and so are probably meant as models of their own.
	Unmapped []Unmapped
}

// An Unmapped is a name without a provider or an alias.
type Unmapped struct {
	// InMeta says that it is the workflow's meta.model, and not the call's.
	InMeta bool
	Err    error
}

// Choose returns the models for a call that names the given ones, or none, in a workflow with the given
// meta.model.
func (c *Catalog) Choose(named, meta string) (Choice, error) {
	runModel := func() (Choice, error) {
		if given := cmp.Or(c.config.Model, c.config.Env["BATON_MODEL"]); given != "" {
			return c.exact(given)
		}
		return c.relative(meta, true, c.defaultModel)
	}
	return c.relative(named, false, runModel)
}

func (c *Catalog) defaultModel() (Choice, error) {
	if name := cmp.Or(c.config.DefaultModel, c.KeyModel()); name != "" {
		return c.exact(name)
	}
	return Choice{}, ErrNoModel
}

// KeyModel returns the model to use when nothing names one, or "" if there is no key. The one that the run
// had before holds, since another would pay for every call again; only OPENAI_MODEL can change it.
func (c *Catalog) KeyModel() string {
	earlier, named := c.config.KeyModel, c.config.Env["OPENAI_MODEL"]
	switch {
	case strings.HasPrefix(earlier, "openai/") && named != "":
		return "openai/" + named
	case earlier != "":
		return earlier
	case c.providers["anthropic"].Key != "":
		return "anthropic/" + c.claudeID("sonnet")
	case c.providers["openai"].Key != "":
		return "openai/" + cmp.Or(named, defaultOpenAI)
	}
	return ""
}

// each resolves every name of a list, after aliases, and keeps the first of each model.
func (c *Catalog) each(list string, resolve func(name string) (Choice, error)) (all Choice, err error) {
	names, err := c.unalias(list, nil)
	for _, name := range names {
		choice, err := resolve(name)
		if err != nil {
			return Choice{}, err
		}
		for _, model := range choice.Models {
			if !slices.ContainsFunc(all.Models, func(earlier Model) bool { return earlier.String() == model.String() }) {
				all.Models = append(all.Models, model)
			}
		}
		all.Notice = cmp.Or(all.Notice, choice.Notice)
		all.Unmapped = append(all.Unmapped, choice.Unmapped...)
	}
	return all, err
}

// exact resolves names that the user chose for the run, which nothing else may stand in for.
func (c *Catalog) exact(list string) (Choice, error) {
	return c.each(list, func(name string) (Choice, error) {
		if !c.isQualified(name) && c.claudeID(name) != "" {
			name = "anthropic/" + name
		}
		model, err := c.Lookup(name)
		return Choice{Models: []Model{model}}, err
	})
}

// relative resolves names from a script, which may have been written for another provider than base's.
func (c *Catalog) relative(list string, inMeta bool, base func() (Choice, error)) (Choice, error) {
	return c.each(list, func(name string) (Choice, error) {
		if c.isQualified(name) {
			return c.exact(name)
		}
		choice, err := base()
		if err != nil || name == "" || name == "inherit" || name == choice.Models[0].ID {
			return choice, err
		}
		model := choice.Models[0]
		servesClaude := model.Name == "anthropic" || model.Name == ClaudeCode || strings.HasPrefix(model.ID, "claude-") ||
			model.Server.Cloud && strings.Contains(model.ID, "claude-")
		if id := c.claudeID(name); id != "" && servesClaude {
			return c.exact(model.Name + "/" + id)
		}
		if c.claudeID(name) == "" {
			err := fmt.Errorf("model %q names no provider%s; write provider/model, such as openai/%s, or map it under [aliases] in baton.toml", name, c.suggestAlias(name), defaultOpenAI)
			choice.Unmapped = append(choice.Unmapped, Unmapped{inMeta, err})
		}
		choice.Notice = fmt.Sprintf("model %q is not mapped%s, so the run's model, %s, is used; map it under [aliases] in baton.toml, or write provider/model", name, c.suggestAlias(name), model)
		return choice, nil
	})
}

// suggestAlias has no suggestion for an alias itself, which is an error only where aliases do not apply.
func (c *Catalog) suggestAlias(name string) string {
	if c.config.Aliases[name] != "" {
		return ""
	}
	return effect.Suggest(name, slices.Sorted(maps.Keys(c.config.Aliases)))
}

func (c *Catalog) isQualified(name string) bool {
	_, isProvider := c.providers[name]
	return isProvider || strings.Contains(name, "/")
}

// unalias splits a list and follows its aliases. within holds those that led here.
func (c *Catalog) unalias(list string, within []string) (names []string, err error) {
	for name := range strings.SplitSeq(list, ListSeparator) {
		name = strings.TrimSpace(name)
		targets := []string{name}
		if slices.Contains(within, name) {
			return nil, errors.New("the aliases form a loop; end them at a provider/model")
		} else if target := c.config.Aliases[name]; target != "" {
			targets, err = c.unalias(target, append(slices.Clip(within), name))
			if err != nil {
				return nil, err
			}
		}
		names = append(names, targets...)
	}
	return names, nil
}

func (c *Catalog) checkAlias(name string) error {
	_, err := c.each(name, func(target string) (Choice, error) {
		if target == "inherit" {
			return Choice{}, nil
		}
		return c.exact(target)
	})
	return err
}

// Lookup resolves provider/model, without aliases.
func (c *Catalog) Lookup(name string) (Model, error) {
	if !c.isQualified(name) {
		return Model{}, fmt.Errorf("model %q names no provider%s; write provider/model, such as openai/%s or ollama/qwen3", name, c.suggestAlias(name), defaultOpenAI)
	}
	providerName, id, _ := strings.Cut(name, "/")
	provider, err := c.provider(providerName)
	if err != nil {
		return Model{}, fmt.Errorf("model %q: %w", name, err)
	}
	if id == "" && !provider.IsProgram() {
		return Model{}, fmt.Errorf("model %q names only a provider; write %s/MODEL", name, providerName)
	}
	if providerName == "anthropic" || providerName == ClaudeCode || provider.Server.Cloud && !strings.Contains(id, "-") {
		id = cmp.Or(c.claudeID(id), id)
	}
	if provider.Server.Cloud && providerName == "bedrock" && strings.HasPrefix(id, "claude-") {
		id = "anthropic." + id
	}
	model := Model{Provider: provider, ID: id}
	model.Price = c.price(model)
	return model, nil
}

// CheckKey returns an error if the provider needs a key or a header that is missing or cannot be sent.
func (m Model) CheckKey() error {
	switch {
	case m.KeyEnv != "" && m.Key == "":
		return fmt.Errorf("%s needs a key: set %s in the environment or in .env, choose another model with --model, or pass --offline to use stand-in answers%s", m, m.KeyEnv, llm.TrySetUp(m.String()))
	case strings.ContainsFunc(m.Key, func(r rune) bool { return r < ' ' || r > '~' }):
		return fmt.Errorf("%s holds a line break or another character that no key has; copy it again", m.KeyEnv)
	}
	return m.headerErr
}

// KeyHint says what to do when the provider refuses the key.
func (m Model) KeyHint() string {
	if m.KeyEnv == "" {
		return fmt.Sprintf("set key_env under [providers.%s] in baton.toml", m.Name)
	}
	return "check " + m.KeyEnv
}

// CheckPrice returns an error if a cost cap could not count this model's calls.
func (m Model) CheckPrice() error {
	// Claude Code states what its default model cost.
	if m.Price != nil || m.String() == ClaudeCode {
		return nil
	}
	return fmt.Errorf("the cost cap cannot be kept, because %s has no price; add input and output, in US dollars for a million tokens, under [prices.%q] in baton.toml, or use --max-tokens instead", m, m.String())
}
