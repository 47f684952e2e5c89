package agent

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"os"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/baton/baton/bindings/internal/guide"
	"github.com/baton/baton/bindings/internal/hooks"
	"github.com/baton/baton/bindings/internal/memo"
	"github.com/baton/baton/bindings/internal/models"
	"github.com/baton/baton/bindings/internal/policy"
	"github.com/baton/baton/bindings/internal/provider"
	"github.com/baton/baton/bindings/internal/roles"
	"github.com/baton/baton/bindings/internal/schema"
	"github.com/baton/baton/bindings/internal/secrets"
	"github.com/baton/baton/bindings/internal/tools"
	"github.com/baton/baton/bindings/internal/trees"
	"github.com/baton/baton/bindings/llm"
	"github.com/baton/baton/runtime/effect"
)

// Op is the name under which the runtime must know the handler, since supervisors delegate to it.
const Op = "agent"

// Config holds the settings of bindings.Config that concern agents, under the same names.
type Config struct {
	Workspace, Root, Base string
	// Env is the whole environment, keys included.
	Env                 []string
	Model, DefaultModel string
	KeyModel            string
	Families            map[string]string
	ReplyTokens         int64
	Aliases             map[string]string
	Providers           map[string]llm.Provider
	Prices              map[string]llm.Price
	RequirePrice        bool
	Offline, DryRun     bool
	Remote, Batch       bool
	Worker              bool
	// Sibling, if not nil, is a service whose connections to providers this one uses.
	Sibling *Service
	// Tools is required, and so is Trees for an isolated agent.
	Tools *tools.Box
	Trees *trees.Trees
	// Policy holds the rules and hooks, and Hooks runs those. Default: none.
	Policy *policy.Policy
	Hooks  hooks.Runner
}

// A Service serves the agent calls of one attempt, which share what it learns of each provider.
type Service struct {
	config  Config
	catalog *models.Catalog
	home    string

	pool  *provider.Pool
	guard *guard

	project guide.Project
	memo    atomic.Pointer[projectMemo]

	choices   memo.Map[[2]string, choice]
	usable    memo.Map[string, *provider.Model]
	libraries memo.Map[effect.Rules, *roles.Library]
	schemas   memo.Map[string, *schema.Schema]
	inputs    memo.Map[[sha256.Size]byte, *schema.Input]
	standIns  memo.Map[*schema.Schema, json.RawMessage]
	recent    recentHistories
	tunings   tuningCodec
	// commits has the IDs that git has confirmed, as keys.
	commits sync.Map
}

// New checks the providers, aliases and prices. It reads no file and sends nothing.
func New(config Config) (*Service, error) {
	if config.Env == nil {
		config.Env = os.Environ()
	}
	env := map[string]string{}
	for _, entry := range config.Env {
		name, value, _ := strings.Cut(entry, "=")
		env[name] = value
	}
	catalog, err := models.New(models.Config{
		Env: env, Model: config.Model, DefaultModel: config.DefaultModel, KeyModel: config.KeyModel, Families: config.Families,
		Aliases: config.Aliases, Providers: config.Providers, Prices: config.Prices,
	})
	if err != nil {
		return nil, err
	}
	pool := &provider.Pool{Env: config.Env}
	if config.Sibling != nil {
		pool = config.Sibling.pool
	}
	config.Policy = cmp.Or(config.Policy, &policy.Policy{})
	s := &Service{config: config, guard: newGuard(config), catalog: catalog, home: cmp.Or(env["HOME"], env["USERPROFILE"]), pool: pool}
	s.project = guide.At(cmp.Or(config.Root, config.Workspace), config.Base, config.Workspace)
	s.project.Denied = s.Denied
	s.memo.Store(new(projectMemo))
	return s, nil
}

// roles returns the role files as a run with some rules reads them.
func (s *Service) roles(rules effect.Rules) *roles.Library {
	library, _ := s.libraries.Get(rules, func() (*roles.Library, error) {
		return roles.NewLibrary(cmp.Or(s.config.Base, s.config.Workspace), cmp.Or(s.config.Root, s.config.Workspace), s.home, rules), nil
	})
	return library
}

// Handler returns the handler for [Op].
func (s *Service) Handler() effect.Handler {
	return effect.Handler{Resolve: s.resolve, Perform: s.perform}
}

// Batches returns what submits and collects the batches of the handler's calls. It is nil if no model may be reached.
func (s *Service) Batches() effect.Batches {
	if s.config.Offline || s.config.DryRun {
		return nil
	}
	return provider.Batches{Model: s.modelFor}
}

// KeyModel returns the model to use when nothing names one, or "".
func (s *Service) KeyModel() string { return s.catalog.KeyModel() }

// secrets returns all that the run knows to be secret.
func (s *Service) secrets() *secrets.Known { return s.config.Tools.Secrets() }

// inputOf returns the forms of a tool's schema.
func (s *Service) inputOf(raw json.RawMessage) *schema.Input {
	input, _ := s.inputs.Get(sha256.Sum256(raw), func() (*schema.Input, error) { return schema.NewInput(raw), nil })
	return input
}
