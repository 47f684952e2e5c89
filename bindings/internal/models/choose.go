package models

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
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

var claudeFamilies = map[string]string{
	"haiku":  "claude-haiku-5-5",
	"sonnet": "claude-sonnet-5-6",
	"opus":   "claude-opus-5-6",
	"fable":  "claude-fable-5-2",
}

// claudeID returns the id of the Claude model that a bare name means, or "".
func claudeID(name string) string {
	// Claude Code writes a context size after the name.
	name = strings.TrimSuffix(strings.ToLower(name), "[1m]")
	if strings.HasPrefix(name, "claude-") {
		return name
	}
	return claudeFamilies[name]
}

// Choose returns the model for a call that names the given one, or none, in a workflow with the given
// meta.model. The notice, if any, says that a name was replaced.
func (c *Catalog) Choose(named, meta string) (model Model, notice string, err error) {
	runModel := func() (Model, string, error) {
		if given := cmp.Or(c.config.Model, c.config.Env["BATON_MODEL"]); given != "" {
			return c.exact(given)
		}
		return c.relative(meta, c.fallback)
	}
	return c.relative(named, runModel)
}

func (c *Catalog) fallback() (Model, string, error) {
	if name := cmp.Or(c.config.DefaultModel, c.KeyModel()); name != "" {
		return c.exact(name)
	}
	return Model{}, "", ErrNoModel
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
		return "anthropic/" + claudeFamilies["sonnet"]
	case c.providers["openai"].Key != "":
		return "openai/" + cmp.Or(named, defaultOpenAI)
	}
	return ""
}

// exact resolves a name that the user chose for the run, which nothing else may stand in for.
func (c *Catalog) exact(name string) (Model, string, error) {
	name = c.unalias(name)
	if !c.isQualified(name) && claudeID(name) != "" {
		name = "anthropic/" + name
	}
	model, err := c.Lookup(name)
	return model, "", err
}

// relative resolves a name from a script, which may have been written for another provider than base's.
func (c *Catalog) relative(name string, base func() (Model, string, error)) (Model, string, error) {
	name = c.unalias(name)
	if c.isQualified(name) {
		return c.exact(name)
	}
	model, notice, err := base()
	if err != nil || name == "" || name == "inherit" || name == model.ID {
		return model, notice, err
	}
	servesClaude := model.Name == "anthropic" || model.Name == ClaudeCode || strings.HasPrefix(model.ID, "claude-")
	if id := claudeID(name); id != "" && servesClaude {
		return c.exact(model.Name + "/" + id)
	}
	return model, fmt.Sprintf("model %q is not mapped, so the run's model, %s, is used; map it under [aliases] in baton.toml, or write provider/model", name, model), nil
}

func (c *Catalog) isQualified(name string) bool {
	_, isProvider := c.providers[name]
	return isProvider || strings.Contains(name, "/")
}

// unalias follows aliases. [New] has checked that they end.
func (c *Catalog) unalias(name string) string {
	name = strings.TrimSpace(name)
	for c.config.Aliases[name] != "" {
		name = c.config.Aliases[name]
	}
	return name
}

func (c *Catalog) checkAlias(name string) error {
	var seen []string
	for target, ok := c.config.Aliases[name]; ok; target, ok = c.config.Aliases[name] {
		if slices.Contains(seen, name) {
			return errors.New("the aliases form a loop; end them at a provider/model")
		}
		seen, name = append(seen, name), target
	}
	if name == "inherit" {
		return nil
	}
	_, _, err := c.exact(name)
	return err
}

// Lookup resolves provider/model, without aliases.
func (c *Catalog) Lookup(name string) (Model, error) {
	if !c.isQualified(name) {
		return Model{}, fmt.Errorf("model %q names no provider; write provider/model, such as openai/%s or ollama/qwen3", name, defaultOpenAI)
	}
	providerName, id, _ := strings.Cut(name, "/")
	provider, err := c.provider(providerName)
	if err != nil {
		return Model{}, fmt.Errorf("model %q: %w", name, err)
	}
	if id == "" && !provider.IsProgram() {
		return Model{}, fmt.Errorf("model %q names only a provider; write %s/MODEL", name, providerName)
	}
	if providerName == "anthropic" || providerName == ClaudeCode {
		id = cmp.Or(claudeID(id), id)
	}
	model := Model{Provider: provider, ID: id}
	model.Price = c.price(model)
	return model, nil
}

// CheckKey returns an error if the provider needs a key that is missing or cannot be sent.
func (m Model) CheckKey() error {
	switch {
	case m.KeyEnv != "" && m.Key == "":
		return fmt.Errorf("%s needs a key: set %s in the environment or in .env, choose another model with --model, or pass --offline to use stand-in answers", m, m.KeyEnv)
	case strings.ContainsFunc(m.Key, func(r rune) bool { return r < ' ' || r > '~' }):
		return fmt.Errorf("%s holds a line break or another character that no key has; copy it again", m.KeyEnv)
	}
	return nil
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
