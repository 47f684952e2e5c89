package config

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/baton/baton/bindings"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

// Settings shape a run. [declarations] says where each comes from, and who keeps it.
type Settings struct {
	Model string
	// EnvModel is the BATON_MODEL that the run last had, and KeyModel the model that its keys implied. They
	// are kept so that a resume in another environment does not pay again.
	EnvModel, KeyModel string
	Offline, DryRun    bool
	Concurrency        int
	Caps               runtime.Caps
	Allow              []string
	Sandbox            bool
	Batch              bool
	Cache              CachePlace
	CacheReadOnly      bool
	NoCache            bool
	// Workspace is the folder of --workspace, until [Place.With] has applied it. Base is then that of the place, from the root.
	Workspace, Base string
	// URL is where people reach the project's server, with no slash at its end.
	URL string
	// Remote holds, by name, the flags that send agents to workers. It never holds a secret.
	Remote map[string]string
	// Families is the [bindings.Config.Families] that the run began with, or nil for a new run.
	Families map[string]string
}

// A setting declares one field of [Settings].
type setting[T any] struct {
	field func(*Settings) *T

	// key is its place in the settings of a stored run, from which a resume takes it. Without one it is not kept.
	key string
	// first, if not nil, gives its value in a run that was stored without it.
	first func() T

	// flag is empty for a setting that baton fills in itself. The runs that a server starts get the server's flags.
	flag, usage string
	parse       func(string) (T, error)
	// choices are offered by the shell's completion.
	choices []string
	// implies, if not nil, changes the other settings when the flag is given.
	implies func(*Settings)

	// project, if not nil, joins the flag with the environment and baton.toml, which each attempt reads afresh.
	project func(flag T, p *Project) T
	// served, if not nil, joins what a run has stored with the flag of a server that resumes it. Otherwise the run's holds.
	served func(stored, server T) T
}

var declarations = []anySetting{
	setting[string]{
		field: func(s *Settings) *string { return &s.Model }, key: "model",
		flag: "model", usage: "the run's `MODEL`, as provider/model", parse: parseText,
	},
	setting[string]{field: func(s *Settings) *string { return &s.EnvModel }, key: "envModel"},
	setting[string]{field: func(s *Settings) *string { return &s.KeyModel }, key: "keyModel"},
	setting[bool]{
		field: func(s *Settings) *bool { return &s.Offline }, key: "offline",
		flag: "offline", usage: "answer every agent with a stand-in; call no model", parse: strconv.ParseBool,
	},
	setting[int]{
		field: func(s *Settings) *int { return &s.Concurrency }, key: "concurrency",
		flag: "concurrency", usage: "run `N` agents and commands at once (default 16)", parse: parseWhole[int](1),
		project: func(flag int, p *Project) int { return cmp.Or(flag, p.File.Concurrency, runtime.DefaultConcurrency) },
	},
	setting[*int]{
		field: func(s *Settings) **int { return &s.Caps.Calls }, key: "caps.calls",
		flag: "max-calls", usage: "stop after `N` paid agent calls; 0 for no cap (default 1000)", parse: optional(parseWhole[int](0)),
	},
	setting[*int64]{
		field: func(s *Settings) **int64 { return &s.Caps.Tokens }, key: "caps.tokens",
		flag: "max-tokens", usage: "stop after `N` input and output tokens", parse: optional(parseWhole[int64](0)),
	},
	setting[*float64]{
		field: func(s *Settings) **float64 { return &s.Caps.Cost }, key: "caps.cost",
		flag: "max-cost", usage: "stop after spending `USD`", parse: optional(parseDollars),
	},
	setting[*effect.Duration]{
		field: func(s *Settings) **effect.Duration { return &s.Caps.Timeout }, key: "caps.timeout",
		flag: "timeout", usage: "stop an attempt after `TIME`, such as 30m", parse: optional(parseDuration),
	},
	setting[[]string]{
		field: func(s *Settings) *[]string { return &s.Allow }, key: "allow",
		flag: "allow", usage: "grant a `LIST` of permissions (write, exec, shell, web) and rules, such as 'Bash(npm test)'", parse: parseList, choices: bindings.Permissions(),
		project: func(flag []string, p *Project) []string { return slices.Concat(p.File.Allow, flag) },
	},
	setting[bool]{
		field: func(s *Settings) *bool { return &s.Sandbox }, key: "sandbox",
		flag: "sandbox", usage: "confine bash and exec to the workspace, without secrets or network", parse: strconv.ParseBool,
		project: func(flag bool, p *Project) bool { return flag || p.File.Sandbox }, served: either,
	},
	setting[bool]{
		field: func(s *Settings) *bool { return &s.Batch }, key: "batch",
		flag: "batch", usage: "send requests through the providers' batch APIs: half the price, within a day", parse: strconv.ParseBool,
	},
	setting[CachePlace]{
		field: func(s *Settings) *CachePlace { return &s.Cache }, key: "cache",
		flag: "cache", usage: "share answers with all runs through a `PLACE`: a folder, an http(s):// URL or s3://bucket/prefix", parse: ParseCachePlace,
		implies: func(s *Settings) { s.NoCache = false },
		project: func(flag CachePlace, p *Project) CachePlace {
			return CachePlace(strings.TrimSpace(cmp.Or(string(flag), p.Getenv("BATON_CACHE"), p.File.Cache)))
		},
		served: func(stored, server CachePlace) CachePlace { return cmp.Or(server, stored) },
	},
	setting[bool]{
		field: func(s *Settings) *bool { return &s.CacheReadOnly }, key: "cacheReadOnly",
		flag: "cache-read-only", usage: "take answers from the cache, but add none", parse: strconv.ParseBool, served: either,
	},
	// It comes after the cache, so that a child process which is given both ignores the cache.
	setting[bool]{
		field: func(s *Settings) *bool { return &s.NoCache }, key: "noCache",
		flag: "no-cache", usage: "ignore the cache", parse: strconv.ParseBool, served: either,
	},
	setting[string]{
		field: func(s *Settings) *string { return &s.URL }, key: "url",
		flag: "url", usage: "link notices to the page of baton serve at `URL`", parse: parseServerURL,
		served: func(stored, server string) string { return cmp.Or(server, stored) },
	},
	// Each attempt records its own workspace.
	setting[string]{
		field: func(s *Settings) *string { return &s.Workspace },
		flag:  "workspace", usage: "work on the files of `DIR` with this project's settings and workflows; nothing in it is trusted", parse: parseFolder,
	},
	setting[string]{field: func(s *Settings) *string { return &s.Base }, key: "base"},
	setting[map[string]string]{
		field: func(s *Settings) *map[string]string { return &s.Remote }, key: "remote",
		// The run keeps these by itself, and a program without workers has no flags for them.
		served: func(_, _ map[string]string) map[string]string { return nil },
	},
	setting[map[string]string]{field: func(s *Settings) *map[string]string { return &s.Families }, key: "families", first: bindings.FirstFamilies},
}

func either(stored, server bool) bool { return stored || server }
