package agent

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"

	quickjson "github.com/segmentio/encoding/json"

	"github.com/baton/baton/bindings/internal/backend/wire"
	"github.com/baton/baton/bindings/internal/guide"
	"github.com/baton/baton/runtime/effect"
)

const (
	defaultMaxTurns = 50
	defaultStall    = 5 * time.Minute
)

// A spec is all that decides an answer: the fields of an [effect.Request].
type spec struct {
	Offline     bool            `json:"offline,omitempty"`
	Model       string          `json:"model,omitempty"`
	Backend     string          `json:"backend,omitempty"`
	Fallbacks   []fallback      `json:"fallbacks,omitempty"`
	System      string          `json:"system,omitempty"`
	Prompt      string          `json:"prompt,omitempty"`
	Context     json.RawMessage `json:"context,omitempty"`
	Schema      json.RawMessage `json:"schema,omitempty"`
	Final       json.RawMessage `json:"final,omitempty"`
	KeepText    bool            `json:"keepText,omitempty"`
	Handoff     bool            `json:"handoff,omitempty"`
	Tools       []string        `json:"tools,omitempty"`
	Agents      []member        `json:"agents,omitempty"`
	Effort      string          `json:"effort,omitempty"`
	Temperature *float64        `json:"temperature,omitempty"`
	MaxTokens   int64           `json:"maxTokens,omitempty"`
	Isolation   string          `json:"isolation,omitempty"`
	Attach      []string        `json:"attach,omitempty"`
	// AtRevision says that the files are a commit's. Which commit is no part of the key.
	AtRevision bool `json:"atRevision,omitempty"`
	// Guidance is what the agent wants of the project, and Instructions names what it gets, each with its hash.
	Guidance     *guide.Wish `json:"guidance,omitempty"`
	Instructions []string    `json:"instructions,omitempty"`
	// Only are the rules among its tools, and Disallowed those of its disallowedTools that leave a tool in place.
	Only       []string `json:"only,omitempty"`
	Disallowed []string `json:"disallowedTools,omitempty"`
	// Items are the IDs of a pack's. Schema is then that of each answer.
	Items []string `json:"items,omitempty"`
	chain
}

// chain is the part of a spec that links calls. The prelude sets it, as the option $chain.
type chain struct {
	// Functions are the script's own tools. Check says that the script judges the answer.
	Functions []function `json:"functions,omitempty"`
	Check     bool       `json:"check,omitempty"`
	Session   bool       `json:"session,omitempty"`
	// ByLibrary says that a schema library judges a pack's answers. It is in the key, since one may fail the JSON Schema.
	ByLibrary bool `json:"byLibrary,omitempty"`
	// Follows is the ID of the [Part] that the conversation goes on from. Fork tells the forks of a session apart.
	Follows string `json:"follows,omitempty"`
	Fork    string `json:"fork,omitempty"`
	// Results and Correction are what the script's functions made of that part.
	Results    []functionResult `json:"results,omitempty"`
	Correction string           `json:"correction,omitempty"`
	// Verdicts are a person's answers to the approvals that ended that part.
	Verdicts []verdict `json:"verdicts,omitempty"`
}

// A fallback is a model to try when those before it cannot serve the call.
type fallback struct {
	Model   string `json:"model"`
	Backend string `json:"backend"`
}

// models lists the call's models, in the order in which they are tried.
func (s *spec) models() []string {
	names := []string{s.Model}
	for _, next := range s.Fallbacks {
		names = append(names, next.Model)
	}
	return names
}

// A member is one of a supervisor's roles, resolved so that any change to it changes the supervisor.
type member struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	spec
}

// tuning is what performing needs besides.
type tuning struct {
	MaxTurns int64           `json:"maxTurns,omitempty"`
	Timeout  effect.Duration `json:"timeout,omitempty"`
	Stall    effect.Duration `json:"stallMs,omitempty"`
	// ReplyTokens is the output limit of a call without maxTokens. A reply that reaches it fails, so it is no part of the key.
	ReplyTokens int64 `json:"replyTokens,omitempty"`
	// NoCompact makes a conversation that fills the context window fail.
	NoCompact bool `json:"noCompact,omitempty"`
	// Brief holds the texts that the spec's Instructions stand for. Unguided marks a call of a run from before those.
	Brief    *brief `json:"brief,omitempty"`
	Unguided bool   `json:"unguided,omitempty"`
	// NoCache matters only to a supervisor, whose roles inherit it.
	NoCache bool `json:"noCache,omitempty"`
	// Batch is the call's own option, which a supervisor's roles inherit.
	Batch *bool `json:"batch,omitempty"`
	// Disallowed is the disallowedTools of a run whose keys cannot hold it.
	Disallowed []string `json:"disallowed,omitempty"`
	// Libraries is nil if no schema of the call is a library's.
	Libraries *libraries `json:"libraries,omitempty"`
	// Run is set if a worker may perform the call.
	Run *runRules `json:"run,omitempty"`
	// Pack holds the items that the spec's Items stand for.
	Pack *packContents `json:"pack,omitempty"`
	// Members holds the options of each of Agents as the script gave them, to delegate with.
	Members  []json.RawMessage `json:"members,omitempty"`
	Defaults *effect.Defaults  `json:"defaults,omitempty"`
}

func (t tuning) maxTurns() int64 { return cmp.Or(t.MaxTurns, defaultMaxTurns) }

func (t tuning) stall() time.Duration { return cmp.Or(time.Duration(t.Stall), defaultStall) }

// each visits the fields by name, and says whether each is set. It spares every call, reused ones too,
// two passes of encoding/json over a context that may be large.
func (s *spec) each(visit func(name string, field any, set bool)) {
	visit("offline", &s.Offline, s.Offline)
	visit("model", &s.Model, s.Model != "")
	visit("backend", &s.Backend, s.Backend != "")
	visit("fallbacks", &s.Fallbacks, len(s.Fallbacks) > 0)
	visit("system", &s.System, s.System != "")
	visit("prompt", &s.Prompt, s.Prompt != "")
	visit("context", &s.Context, s.Context != nil)
	visit("schema", &s.Schema, s.Schema != nil)
	visit("final", &s.Final, s.Final != nil)
	visit("keepText", &s.KeepText, s.KeepText)
	visit("handoff", &s.Handoff, s.Handoff)
	visit("tools", &s.Tools, len(s.Tools) > 0)
	visit("agents", &s.Agents, len(s.Agents) > 0)
	visit("effort", &s.Effort, s.Effort != "")
	visit("temperature", &s.Temperature, s.Temperature != nil)
	visit("maxTokens", &s.MaxTokens, s.MaxTokens != 0)
	visit("isolation", &s.Isolation, s.Isolation != "")
	visit("attach", &s.Attach, len(s.Attach) > 0)
	visit("atRevision", &s.AtRevision, s.AtRevision)
	visit("guidance", &s.Guidance, s.Guidance != nil)
	visit("instructions", &s.Instructions, len(s.Instructions) > 0)
	visit("only", &s.Only, len(s.Only) > 0)
	visit("disallowedTools", &s.Disallowed, len(s.Disallowed) > 0)
	visit(effect.ItemsField, &s.Items, len(s.Items) > 0)
	visit("verdicts", &s.Verdicts, len(s.Verdicts) > 0)
	visit("functions", &s.Functions, len(s.Functions) > 0)
	visit("check", &s.Check, s.Check)
	visit("byLibrary", &s.ByLibrary, s.ByLibrary)
	visit("session", &s.Session, s.Session)
	visit("follows", &s.Follows, s.Follows != "")
	visit("fork", &s.Fork, s.Fork != "")
	visit("results", &s.Results, len(s.Results) > 0)
	visit("correction", &s.Correction, s.Correction != "")
}

func (s *spec) fields() effect.Fields {
	fields := effect.Fields{}
	s.each(func(name string, field any, set bool) {
		if raw, ok := field.(*json.RawMessage); ok && set {
			fields[name] = *raw
		} else if set {
			fields[name] = wire.Raw(field)
		}
	})
	return fields
}

func decodeSpec(fields effect.Fields) (s spec, err error) {
	s.each(func(name string, field any, _ bool) {
		if raw, ok := field.(*json.RawMessage); ok {
			*raw = fields[name]
		} else if value, given := fields[name]; given {
			err = cmp.Or(err, quickjson.Unmarshal(value, field))
		}
	})
	return s, err
}

func (s *Service) decode(request effect.Request) (call spec, t tuning, err error) {
	call, err = decodeSpec(request.Fields)
	if err == nil && len(request.Tuning) > 0 {
		t, err = s.tunings.decode(request.Tuning)
	}
	if err == nil && len(t.Members) != len(call.Agents) {
		err = fmt.Errorf("it has %d roles, and options for %d", len(call.Agents), len(t.Members))
	}
	if err != nil {
		err = fmt.Errorf("this agent request was not made by this version of baton: %w", err)
	}
	return call, t, err
}
