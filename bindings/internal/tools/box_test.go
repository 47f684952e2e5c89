package tools

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/baton/baton/bindings/internal/files"
	"github.com/baton/baton/bindings/internal/files/filestest"
	"github.com/baton/baton/bindings/internal/mcp"
)

var everything = []string{"write", "shell", "web"}

var apiName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

func newBox(t *testing.T, config Config, tree map[string]string) (box *Box, dir string) {
	t.Helper()
	dir = filestest.Tree(t, tree)
	var err error
	config.Workspace, err = files.New(files.Config{Dir: dir})
	filestest.OK(t, err)
	config.Env = append(filestest.Env(t), config.Env...)
	box, err = NewBox(config)
	filestest.OK(t, err)
	t.Cleanup(box.Close)
	return box, dir
}

type input = map[string]any

// An agent uses tools as a model would. Its host holds the reports of the last use.
type agent struct {
	t     *testing.T
	tools map[string]Tool
	host  *filestest.Host
}

func newAgent(t *testing.T, box *Box, names []string, dir string) *agent {
	t.Helper()
	opened, err := box.Open(t.Context(), names, dir, NewSeen(nil))
	filestest.OK(t, err)
	a := &agent{t: t, tools: map[string]Tool{}}
	for _, tool := range opened {
		if _, repeated := a.tools[tool.Name]; repeated || !apiName.MatchString(tool.Name) || !json.Valid(tool.Schema) {
			t.Fatalf("an API would refuse the tool %q with the schema %s", tool.Name, tool.Schema)
		}
		a.tools[tool.Name] = tool
	}
	return a
}

func (a *agent) try(tool string, given any) (string, error) {
	raw, _ := json.Marshal(given)
	a.host = &filestest.Host{}
	return a.tools[tool].Run(a.t.Context(), a.host, raw)
}

func (a *agent) use(tool string, given input) string {
	a.t.Helper()
	text, err := a.try(tool, given)
	filestest.OK(a.t, err)
	return text
}

func (a *agent) refused(tool string, given any, parts ...string) {
	a.t.Helper()
	_, err := a.try(tool, given)
	filestest.Fails(a.t, err, parts...)
}

func TestResolve(t *testing.T) {
	box, _ := newBox(t, Config{Allow: []string{"Shell, web"}, MCP: map[string]mcp.Server{"Docs": {Command: []string{"never-started"}}}}, nil)
	for _, c := range []struct{ names, want []string }{
		{nil, []string{"bash", "fetch", "glob", "grep", "read"}},
		{[]string{}, []string{}},
		{[]string{"WebFetch", " READ", "read", "Bash"}, []string{"bash", "fetch", "read"}},
		{[]string{"mcp__docs__find_Page", "MCP:docs", "mcp__Docs__*"}, []string{"mcp:Docs", "mcp:Docs/find_Page"}},
	} {
		got, err := box.Resolve(c.names)
		filestest.OK(t, err)
		filestest.Equal(t, got, c.want)
	}
	for name, want := range map[string]string{
		"Edit": "add --allow write", "grpe": `did you mean "grep"`, "shell": `did you mean "bash"`, "Edit(docs/**)": "add --allow write",
		"mcp:dcs": `add [mcp.dcs] to baton.toml (did you mean "Docs"?)`,
	} {
		_, err := box.Resolve([]string{name})
		filestest.Fails(t, err, want)
		_, err = box.Open(t.Context(), []string{name}, "", NewSeen(nil))
		filestest.Fails(t, err, want)
		filestest.Equal(t, box.Allowed(name), false)
	}
	filestest.Equal(t, []bool{box.Allowed("WebFetch"), box.Grants("exec"), box.Grants("write")}, []bool{true, true, false})
}

func TestUnknownPermissions(t *testing.T) {
	for typed, nearest := range map[string]string{"wirte": "write", "bash": "shell", "fetch": "web"} {
		_, err := NewBox(Config{Allow: []string{typed}})
		filestest.Fails(t, err, `unknown permission "`+typed+`" (did you mean "`+nearest+`"?)`)
	}
}

func TestBadInputChangesNothing(t *testing.T) {
	box, dir := newBox(t, Config{Allow: everything}, map[string]string{"a": "text"})
	a := newAgent(t, box, nil, "")
	a.refused("read", nil, `needs "path"`)
	a.refused("read", "a", "must be a JSON object")
	a.refused("read", input{"path": "a", "offset": "two"}, `"offset" must be of type integer, not string`)
	a.refused("write", input{"path": "a", "text": "x"}, `needs "content"`)
	a.refused("edit", input{"path": "a", "old_string": "text", "new_string": nil}, `needs "new_string"`)
	filestest.Equal(t, filestest.Content(dir, "a"), "text")
}

func TestAWorktreeConfinesAndReportsNoPaths(t *testing.T) {
	box, dir := newBox(t, Config{Allow: everything}, map[string]string{"a": "main"})
	worktree := filestest.Tree(t, map[string]string{"a": "copy"})
	a := newAgent(t, box, nil, worktree)
	for _, use := range []struct {
		tool  string
		given input
		want  string
	}{
		{"read", input{"path": "a"}, "copy"}, {"glob", input{"pattern": "*"}, "a"}, {"grep", input{"pattern": "co"}, "copy"},
		{"edit", input{"path": "a", "old_string": "copy", "new_string": "edited"}, "Edited"}, {"write", input{"path": "b", "content": ""}, "Created"},
	} {
		filestest.Holds(t, a.use(use.tool, use.given), use.want)
		filestest.Holds(t, strings.Join(a.host.Log, ","), "unchecked")
		filestest.Equal(t, len(a.host.Reads)+len(a.host.Searches)+len(a.host.Changes), 0)
	}
	a.refused("read", input{"path": dir + "/a"}, "outside")
	filestest.Equal(t, filestest.Content(dir, "a")+filestest.Content(worktree, "a"), "mainedited")
}
