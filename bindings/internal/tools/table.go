package tools

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/baton/baton/bindings/internal/files"
	"github.com/baton/baton/runtime/effect"
)

// A Builtin is all that baton knows about one of its own tools.
type Builtin struct {
	Name string
	// Aliases are taken for the name, in any letter case, as Claude is. Mistakes are only corrected to it.
	Aliases, Mistakes []string
	// Permission is empty for a tool that is always allowed.
	Permission string
	// OnlyByName keeps it from an agent that lists no tools.
	OnlyByName bool
	// Changes says that it can change files.
	Changes bool
	Subject Subject
	// Claude is Claude Code's tool for it, and Codex the means by which Codex does its work.
	Claude, Codex string

	// description and schema are sent to models.
	description string
	schema      json.RawMessage
	open        func(*kit) runner
}

// A Subject is what a call of a tool acts on, and so what a rule about the call matches.
type Subject struct {
	Kind SubjectKind
	// Field is the member of the input that holds it.
	Field string
}

// A SubjectKind says how to read a subject.
type SubjectKind int

// The kinds of subject.
const (
	// Path is a file or folder of the workspace.
	Path SubjectKind = iota + 1
	// Command is a line for a shell.
	Command
	// Host is that of a URL.
	Host
	// Query is words for a search engine.
	Query
)

// Codex has no tool for each of baton's. It has these two.
const (
	CodexShell  = "shell"
	CodexSearch = "web_search"
)

// builtins is sorted by name.
var builtins = []Builtin{
	{
		Name: "bash", Mistakes: []string{"shell", "exec"}, Permission: "shell", Changes: true, Subject: Subject{Command, "command"},
		Claude: "Bash", Codex: CodexShell, description: bashDescription, schema: []byte(bashSchema),
		open: func(k *kit) runner { return typed(shell{k.workspace, k.env, k.box.config.Sandbox}.run) },
	},
	{
		Name: "edit", Aliases: []string{"MultiEdit"}, Permission: "write", Changes: true, Subject: Subject{Path, "path"},
		Claude: "Edit", Codex: CodexShell, description: editDescription, schema: []byte(editSchema),
		open: func(k *kit) runner { return typed(k.seen.edit) },
	},
	{
		Name: "fetch", Mistakes: []string{"web"}, Permission: "web", Subject: Subject{Host, "url"},
		Claude: "WebFetch", Codex: CodexSearch, description: fetchDescription, schema: []byte(fetchSchema),
		open: func(k *kit) runner { return typed((&browser{client: k.box.web(), secrets: k.box.Secrets().Set}).fetch) },
	},
	{
		Name: "glob", Aliases: []string{"LS"}, Subject: Subject{Path, "path"},
		Claude: "Glob", Codex: CodexShell, description: globDescription, schema: []byte(globSchema),
		open: func(k *kit) runner { return typed(k.seen.glob) },
	},
	{
		Name: "grep", Subject: Subject{Path, "path"},
		Claude: "Grep", Codex: CodexShell, description: grepDescription, schema: []byte(grepSchema),
		open: func(k *kit) runner { return typed(k.seen.grep) },
	},
	{
		Name: "read", Subject: Subject{Path, "path"},
		Claude: "Read", Codex: CodexShell, description: readDescription, schema: []byte(readSchema),
		open: func(k *kit) runner { return typed(k.seen.read) },
	},
	{
		Name: Search, Permission: "web", OnlyByName: true, Subject: Subject{Query, "query"},
		Claude: "WebSearch", Codex: CodexSearch, description: searchDescription, schema: []byte(searchSchema),
		open: func(k *kit) runner { return typed(k.box.search) },
	},
	{
		Name: "write", Permission: "write", Changes: true, Subject: Subject{Path, "path"},
		Claude: "Write", Codex: CodexShell, description: writeDescription, schema: []byte(writeSchema),
		open: func(k *kit) runner { return typed(k.seen.write) },
	},
}

// A kit is what the tools of one agent work with.
type kit struct {
	box       *Box
	workspace *files.Workspace
	env       []string
	seen      *seenFiles
}

// A runner is [Tool.Run] for an input that has yet to be checked against a schema.
type runner func(ctx context.Context, host effect.Host, schema, input json.RawMessage) (string, error)

// typed returns a runner that checks a model's input against the schema's required names, and decodes it.
func typed[Input any](run func(context.Context, effect.Host, Input) (string, error)) runner {
	return func(ctx context.Context, host effect.Host, schema, raw json.RawMessage) (string, error) {
		var input Input
		if err := decodeInput(raw, schema, &input); err != nil {
			return "", err
		}
		return run(ctx, host, input)
	}
}

func (b Builtin) toolWith(k *kit) Tool {
	run := b.open(k)
	schema := b.schema
	return Tool{
		Name: b.Name, Description: b.description, Schema: schema,
		Run: func(ctx context.Context, host effect.Host, input json.RawMessage) (string, error) {
			return run(ctx, host, schema, input)
		},
	}
}

// Lookup returns the tool with a canonical name. It is the zero value for any other, such as one of an MCP server.
func Lookup(name string) Builtin {
	for i := range builtins {
		if builtins[i].Name == name {
			return builtins[i]
		}
	}
	return Builtin{}
}

// Builtins returns the built-in tools among some canonical names.
func Builtins(names []string) []Builtin {
	found := make([]Builtin, 0, len(names))
	for _, name := range names {
		if tool := Lookup(name); tool.Name != "" {
			found = append(found, tool)
		}
	}
	return found
}

// Any reports whether a test holds of a tool with one of some canonical names.
func Any(names []string, test func(Builtin) bool) bool {
	return slices.ContainsFunc(names, func(name string) bool { return test(Lookup(name)) })
}

// Names returns the sorted names of the tools of which a test holds.
func Names(test func(Builtin) bool) (names []string) {
	for _, tool := range builtins {
		if test(tool) {
			names = append(names, tool.Name)
		}
	}
	return names
}

// ChangesFiles is Changes, as a test.
func (b Builtin) ChangesFiles() bool { return b.Changes }

// RunsCommands reports whether the tool is a shell.
func (b Builtin) RunsCommands() bool { return b.Subject.Kind == Command }

// SeesFiles reports whether the tool can see the workspace.
func (b Builtin) SeesFiles() bool { return b.Subject.Kind == Path || b.RunsCommands() }

// OnlyReads reports whether the tool does nothing but read the workspace.
func (b Builtin) OnlyReads() bool { return b.Subject.Kind == Path && !b.Changes }

// OnlyWritesFiles reports whether all that the tool changes is in the workspace, where it can be set back.
func (b Builtin) OnlyWritesFiles() bool { return b.Subject.Kind == Path && b.Changes }
