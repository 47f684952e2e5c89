// Package rules decides whether a model's call of a tool may run. Rules and a call go in, and a decision comes out: it
// reads no file and runs nothing. The syntax of a rule is Claude Code's.
package rules

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/baton/baton/bindings/internal/tools"
	"github.com/baton/baton/runtime/lazy"
)

// A Kind is the list that a rule stands in. It is also a decision's outcome.
type Kind string

// The kinds, from the weakest.
const (
	Allow Kind = "allow"
	Ask   Kind = "ask"
	Deny  Kind = "deny"
)

// A Rule is a tool's name, alone or with a pattern in parentheses: Bash(git push *).
type Rule struct {
	Kind Kind   `json:"kind"`
	Text string `json:"text"`
	// File and Line say where it is written. File may also name an option or a flag, and Line is then 0.
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
}

// Source returns the rule's place, for a message.
func (r Rule) Source() string {
	if r.Line == 0 {
		return r.File
	}
	return fmt.Sprintf("%s:%d", r.File, r.Line)
}

var leadingName = lazy.Regexp(`^[\w*:/.-]*`)

// Tool returns the canonical name of the rule's tool, even if the rest cannot be read.
func (r Rule) Tool() string {
	return tools.Canonical(leadingName().FindString(strings.TrimSpace(r.Text)))
}

// IsPartial reports whether the rule is about some calls of its tool, and not all.
func (r Rule) IsPartial() bool {
	read, err := parse(r)
	return err != nil || read.pattern != ""
}

// Check returns why the rule cannot be read.
func (r Rule) Check() error {
	_, err := parse(r)
	return err
}

// Covers reports whether the rule is about the tool with a canonical name. A rule about Read also covers the tools that
// search, and one about Edit or Write covers both, except that Write alone means only itself.
func (r Rule) Covers(tool string) bool {
	read, _ := parse(r)
	return read.covers(tool)
}

// Bears reports whether the rule can decide a call of a tool, which may be a whole MCP server. Besides the tools that it
// covers, a rule that restricts some paths bears on those that change files.
func (r Rule) Bears(tool string) bool {
	own := r.Tool()
	isInServer := strings.HasPrefix(tool, "mcp:") && (strings.HasPrefix(plainMCP(own), plainMCP(tool)+"/") || strings.HasPrefix(own, "mcp:*"))
	restrictsPaths := r.Kind != Allow && r.IsPartial() && tools.Lookup(own).Subject.Kind == tools.Path
	return r.Covers(tool) || isInServer || restrictsPaths && tools.Lookup(tool).Changes
}

// A parsed rule is ready to match.
type parsed struct {
	Rule
	tool string
	// pattern is empty for the whole tool.
	pattern string
	// excepts says that the pattern started with !, and takes paths out of the rules before it in the same file.
	excepts bool
	// anyDepth lets a relative path pattern start in any folder.
	anyDepth bool
	// words matches the subjects other than paths.
	words *regexp.Regexp
	// names matches the tools of a rule whose name has a wildcard.
	names *regexp.Regexp
}

func parse(rule Rule) (parsed, error) {
	text := strings.TrimSpace(rule.Text)
	name := leadingName().FindString(text)
	read := parsed{Rule: rule, tool: tools.Canonical(name)}
	if strings.Contains(read.tool, "*") {
		read.names = regexp.MustCompile("(?i)^" + wildcards(strings.ReplaceAll(read.tool, "mcp__", "mcp:")) + "$")
	}
	rest := strings.TrimSpace(text[len(name):])
	switch {
	case name == "":
		return read, errors.New("a rule starts with a tool's name, as in Bash(git push *)")
	case rest == "":
		return read, nil
	case !strings.HasPrefix(rest, "("):
		return read, fmt.Errorf("write one tool, with its pattern in parentheses, as in %s(…)", name)
	case !strings.HasSuffix(rest, ")"):
		return read, errors.New("it must end with the ) that closes its pattern")
	case strings.HasPrefix(read.tool, "mcp:") && rest != "(*)":
		return read, errors.New("a rule about an MCP tool takes no pattern: write mcp__SERVER or mcp__SERVER__TOOL")
	}
	read.pattern = strings.TrimSpace(rest[1 : len(rest)-1])
	if joinedRules().MatchString(read.pattern) {
		return read, errors.New("this is two rules: give each its own quotes")
	}
	if read.pattern == "" || read.pattern == "*" {
		read.pattern = ""
		return read, nil
	}
	err := read.compile()
	return read, err
}

var (
	joinedRules   = lazy.Regexp(`^[^(]*\)[\s,;]*(Bash|Read|Edit|Write|WebFetch)\(`)
	escapedParens = strings.NewReplacer(`\(`, "(", `\)`, ")")
	hostPattern   = lazy.Regexp(`^[^\s/@?#]+$`)
)

func (p *parsed) compile() error {
	switch tools.Lookup(p.tool).Subject.Kind {
	case tools.Path:
		p.pattern, p.excepts = strings.CutPrefix(p.pattern, "!")
		return checkPathPattern(p.pattern)
	case tools.Command:
		return p.compileCommand()
	case tools.Host:
		host, found := strings.CutPrefix(strings.ToLower(p.pattern), "domain:")
		host = strings.TrimSpace(host)
		if !found || !hostPattern().MatchString(host) || plainHost(host) != strings.TrimSuffix(host, ".") && strings.Contains(host, ":") {
			return errors.New("write a host without a scheme, port or path, as in WebFetch(domain:example.com)")
		}
		p.words = regexp.MustCompile("^" + wildcards(plainHost(host)) + "$")
	default:
		// As in Skill(deploy *), the arguments may be missing.
		name := strings.TrimSuffix(strings.TrimSuffix(p.pattern, ":*"), " *")
		p.words = regexp.MustCompile("(?is)^(" + wildcards(name) + "|" + wildcards(p.pattern) + ")$")
	}
	return nil
}

func (p *parsed) compileCommand() error {
	pattern := escapedParens.Replace(p.pattern)
	if prefix, found := strings.CutSuffix(pattern, ":*"); found {
		pattern = prefix + " *"
	}
	p.pattern = strings.Join(strings.Fields(pattern), " ")
	if p.pattern == "*" {
		p.pattern = ""
		return nil
	}
	// "ls *" also matches ls alone, but not lsof.
	expression := wildcards(p.pattern)
	if prefix, found := strings.CutSuffix(p.pattern, " *"); found {
		expression = wildcards(prefix) + "( .*)?"
	}
	p.words = regexp.MustCompile("(?s)^" + expression + "$")
	return nil
}

// wildcards returns the regular expression for a pattern in which * is any text, and \* a star.
func wildcards(pattern string) string {
	parts := strings.Split(strings.ToValidUTF8(pattern, "\uFFFD"), `\*`)
	for i, part := range parts {
		parts[i] = strings.ReplaceAll(regexp.QuoteMeta(part), `\*`, ".*")
	}
	return strings.Join(parts, `\*`)
}

func (p parsed) covers(tool string) bool {
	own, other := tools.Lookup(p.tool), tools.Lookup(tool)
	switch {
	case strings.EqualFold(p.tool, tool):
		return true
	case p.names != nil:
		return p.names.MatchString(tool)
	case strings.HasPrefix(p.tool, "mcp:"):
		return strings.HasPrefix(plainMCP(tool)+"/", plainMCP(p.tool)+"/")
	case p.tool == readTool:
		return other.OnlyReads()
	case own.OnlyWritesFiles():
		return other.OnlyWritesFiles() && (p.tool == editTool || p.pattern != "")
	}
	return false
}

var notInMCPName = lazy.Regexp(`[^\w:/-]`)

// plainMCP returns one spelling for an MCP name as its server has it and as Claude Code does, which puts _ for a dot or a space.
func plainMCP(name string) string { return notInMCPName().ReplaceAllString(strings.ToLower(name), "_") }

// SkillTool loads the skill that is its subject. It is no row of the table of tools, since no list of tools names it.
const SkillTool = "skill"

// The tools whose rules stand for reading and for changing a file in any way.
const (
	readTool = "read"
	editTool = "edit"
)

// Split cuts a list of names and rules at the commas and spaces that are outside parentheses.
func Split(list string) []string {
	depth := 0
	var items []string
	for item := range strings.FieldsFuncSeq(list, func(r rune) bool {
		switch r {
		case '(':
			depth++
		case ')':
			depth--
		}
		return depth <= 0 && (r == ',' || r == ' ')
	}) {
		if strings.HasPrefix(item, "(") && len(items) > 0 {
			items[len(items)-1] += item
		} else {
			items = append(items, item)
		}
	}
	return slices.Clip(items)
}
