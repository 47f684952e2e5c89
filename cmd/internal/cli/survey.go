package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/bindings"
	"github.com/baton/baton/cmd/internal/config"
	"github.com/baton/baton/cmd/internal/plain"
	"github.com/baton/baton/runtime/effect"
)

// A survey says, a line for each thing, what a project has for its agents, what binds them, and what baton leaves out.
type survey struct {
	Instructions []string `json:"instructions,omitempty"`
	Skills       []string `json:"skills,omitempty"`
	Commands     []string `json:"commands,omitempty"`
	Rules        []string `json:"rules,omitempty"`
	Hooks        []string `json:"hooks,omitempty"`
	LeftOut      []string `json:"leftOut,omitempty"`

	hasShell bool
}

func surveyOf(ctx context.Context, project *config.Project, engine *config.Engine) (s survey, err error) {
	found, err := engine.Globals.Survey(ctx)
	if err != nil {
		return s, err
	}
	tokens := func(text string) string { return plain.Count(bindings.EstimateTokens(text), "token") }
	for _, file := range found.Start {
		s.Instructions = append(s.Instructions, file.Path+", "+tokens(file.Text))
	}
	for _, file := range found.Later {
		s.Instructions = append(s.Instructions, file.Path+", "+tokens(file.Text)+", with "+strings.Join(file.When, ", "))
	}
	for _, skill := range found.Skills {
		if !skill.Listed {
			skill.Name += " (only when named)"
		}
		s.Skills = append(s.Skills, skill.Name)
	}
	for _, command := range found.Commands {
		s.Commands = append(s.Commands, "/"+command.Name)
	}
	s.LeftOut = found.LeftOut
	if _, err := os.Stat(filepath.Join(project.Root, ".mcp.json")); err == nil && !project.File.MCPJSON {
		s.LeftOut = append(s.LeftOut, ".mcp.json is left out: set mcp_json = true in baton.toml to use its servers")
	}
	s.addPolicy(engine.Globals.Policy(), project.File.Allow)
	return s, nil
}

// addPolicy lists the rules and the hooks. allow is what baton.toml grants.
func (s *survey) addPolicy(policy bindings.Policy, allow []string) {
	s.hasShell = bindings.Grants(allow, "shell")
	for _, rule := range policy.Rules {
		s.Rules = append(s.Rules, fmt.Sprintf("%s %s (%s)", rule.Kind, rule.Text, rule.Source()))
		s.hasShell = s.hasShell || rule.Kind == "allow" && rule.Tool() == "bash"
	}
	for _, hook := range policy.Hooks {
		s.Hooks = append(s.Hooks, fmt.Sprintf("%s %s: %s (%s:%d)", hook.Event, cmp.Or(hook.Matcher, "*"), hook.Command, hook.File, hook.Line))
	}
	if len(policy.Hooks) > 0 && !bindings.Grants(allow, "exec") {
		s.Hooks = append(s.Hooks, "These need --allow exec. Without it, a run whose agents have a guarded tool that can change something exits 2.")
	}
	s.LeftOut = slices.Concat(s.LeftOut, policy.LeftOut)
}

// agentsOf says what a workflow's agents get, unless a call or a role says otherwise.
func (s survey) agentsOf(defaults effect.Defaults) (lines []string) {
	if len(s.Instructions) > 0 {
		who := "agents with a file tool or bash get"
		switch {
		case defaults.Instructions != nil && *defaults.Instructions:
			who = "all agents get"
		case defaults.Instructions != nil:
			who = "only agents that ask for them get"
		case defaults.Dialect:
			who = "all agents but Explore and Plan get"
		}
		lines = append(lines, who+" the instructions")
	}
	skills := gjson.ParseBytes(defaults.Skills)
	if skills.IsArray() {
		lines = append(lines, "agents start with the skills "+skills.Raw)
	}
	if len(s.Skills) > 0 && (skills.Type == gjson.True || defaults.Dialect && skills.Type != gjson.False) {
		lines = append(lines, "agents can load skills")
	}
	if defaults.Dialect && defaults.Tools == nil && !s.hasShell {
		lines = append(lines, bindings.NoShell)
	}
	return lines
}

func (s survey) print() {
	inOneLine := func(names []string) []string {
		if len(names) == 0 {
			return nil
		}
		return []string{strings.Join(names, ", ")}
	}
	for _, part := range []struct {
		title string
		lines []string
	}{
		{"Instructions", s.Instructions}, {"Skills", inOneLine(s.Skills)}, {"Commands", inOneLine(s.Commands)},
		{"Rules", s.Rules}, {"Hooks", s.Hooks}, {"Left out", s.LeftOut},
	} {
		if len(part.lines) > 0 {
			fmt.Println("\n" + part.title)
		}
		for _, line := range part.lines {
			fmt.Println("  " + plain.Line(line, 4000))
		}
	}
}
