package rules

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/idna"

	"github.com/baton/baton/bindings/internal/tools"
)

// A Set is rules that hold together. Deny beats ask, and ask beats allow. A tool for which the set has allow rules may
// do only what one of them matches. The zero value allows everything.
type Set struct {
	place Place
	rules []parsed
}

// NewSet leaves out the rules that cannot be read, so check them first.
func NewSet(place Place, rules []Rule) Set {
	set := Set{place: place}
	for _, rule := range rules {
		if read, err := parse(rule); err == nil {
			set.rules = append(set.rules, read)
		}
	}
	return set
}

// A Call is one use of a tool.
type Call struct {
	// Tool is the canonical name.
	Tool string
	// Subject is the command, the URL, the query, or the path from the workspace.
	Subject string
	// Spellings, if not nil, gives all the absolute paths of a file, such as a link's and its target's. Each is judged.
	Spellings func(file string) []string
}

func (c Call) spellingsOf(file string) []string {
	if c.Spellings == nil {
		return []string{file}
	}
	return c.Spellings(file)
}

// A Decision is a set's verdict on a call.
type Decision struct {
	Kind Kind
	// Rule is the one that denies or asks. It is zero for a call that only lacks an allow rule.
	Rule Rule
	// Reason is a sentence for the model and the user. It is empty for Allow.
	Reason string
}

// Stricter returns the first of two decisions, unless the second beats it.
func Stricter(first, second Decision) Decision {
	order := []Kind{Ask, Deny}
	if slices.Index(order, second.Kind) > slices.Index(order, first.Kind) {
		return second
	}
	return first
}

var allowed = Decision{Kind: Allow}

// Decide judges a call.
func (s Set) Decide(call Call) Decision {
	if len(s.rules) == 0 {
		return allowed
	}
	tool := tools.Lookup(call.Tool)
	switch tool.Subject.Kind {
	case tools.Command:
		return s.decideLine(call)
	case tools.Path:
		decision := s.decidePath(call, tool.Searches())
		// A search leaves out the files that a person would be asked about.
		if tool.Searches() && decision.Kind == Ask && decision.Rule.IsPartial() {
			return s.restrict(call.Tool, call.Subject, func(parsed) bool { return false })
		}
		return decision
	case tools.Host:
		call.Subject = hostOf(call.Subject)
	default:
	}
	matches := func(rule parsed) bool { return rule.words.MatchString(call.Subject) }
	return Stricter(s.restrict(call.Tool, call.Subject, matches), s.requireAllowed(call.Tool, call.Subject, matches))
}

// decidePath does not hold a folder to the allow rules: they hide its files.
func (s Set) decidePath(call Call, isFolder bool) Decision {
	decision := allowed
	for _, file := range call.spellingsOf(s.place.absolute(s.place.Workspace, call.Subject)) {
		decision = Stricter(decision, s.restrictPath(call.Tool, file))
		if tools.Lookup(call.Tool).Changes {
			// An edit would show the model what a file holds.
			decision = Stricter(decision, s.restrictPartOf(readTool, file))
		}
		if !isFolder {
			decision = Stricter(decision, s.requireAllowed(call.Tool, s.shown(file), func(rule parsed) bool { return rule.matchesPath(s.place, file) }))
		}
	}
	return decision
}

// Hides reports whether a listing or a search by a tool leaves out a name of the workspace. An allow rule hides no
// folder, since a file in it may match.
func (s Set) Hides(tool, name string, isFolder bool) bool {
	return s.decidePath(Call{Tool: tool, Subject: "./" + name}, isFolder).Kind != Allow
}

// ForSearch returns the set as Claude Code applies it to a search: a pattern that restricts holds at any depth, and
// has no exceptions.
func (s Set) ForSearch() Set {
	s.rules = slices.DeleteFunc(slices.Clone(s.rules), func(rule parsed) bool { return rule.excepts && rule.Kind != Allow })
	for i := range s.rules {
		s.rules[i].anyDepth = true
	}
	return s
}

// Rules returns all that the set has.
func (s Set) Rules() []Rule {
	all := make([]Rule, len(s.rules))
	for i, rule := range s.rules {
		all[i] = rule.Rule
	}
	return all
}

// About returns the rules that cover a tool.
func (s Set) About(tool string) (found []Rule) {
	for _, rule := range s.rules {
		if rule.covers(tool) {
			found = append(found, rule.Rule)
		}
	}
	return found
}

func (s Set) restrictPath(tool, file string) Decision {
	return s.restrict(tool, s.shown(file), func(rule parsed) bool { return rule.matchesPath(s.place, file) })
}

// restrictPartOf is restrictPath without the rules that only take a tool away.
func (s Set) restrictPartOf(tool, file string) Decision {
	s.rules = slices.DeleteFunc(slices.Clone(s.rules), func(rule parsed) bool { return rule.pattern == "" })
	return s.restrictPath(tool, file)
}

func (s Set) shown(file string) string {
	if name, inside := below(s.place.Workspace, file); inside {
		return name
	}
	return file
}

// restrict applies the deny and ask rules. matches is called only for those with a pattern.
func (s Set) restrict(tool, subject string, matches func(parsed) bool) Decision {
	decision := allowed
	for i, rule := range s.rules {
		if rule.Kind == Allow || rule.excepts || !rule.covers(tool) || rule.pattern != "" && !matches(rule) {
			continue
		}
		excepts := func(later parsed) bool {
			return later.excepts && later.Kind == rule.Kind && later.File == rule.File && later.tool == rule.tool && matches(later)
		}
		if rule.pattern == "" || !slices.ContainsFunc(s.rules[i+1:], excepts) {
			decision = Stricter(decision, rule.decision(subject))
		}
	}
	return decision
}

func (p parsed) decision(subject string) Decision {
	what := "this tool"
	if p.pattern != "" {
		what = quoted(subject)
	}
	verb := "denies"
	if p.Kind == Ask {
		verb = "asks a person about"
	}
	return Decision{Kind: p.Kind, Rule: p.Rule, Reason: fmt.Sprintf("the rule %s of %s %s %s", p.Text, p.File, verb, what)}
}

// requireAllowed applies the allow rules, if the tool has any.
func (s Set) requireAllowed(tool, subject string, matches func(parsed) bool) Decision {
	var listed []string
	for _, rule := range s.rules {
		if rule.Kind != Allow || !rule.covers(tool) {
			continue
		}
		if rule.pattern == "" || !rule.excepts && matches(rule) {
			return allowed
		}
		listed = append(listed, rule.Text)
	}
	if listed == nil {
		return allowed
	}
	return Decision{Kind: Deny, Reason: fmt.Sprintf("no rule allows %s; these are allowed: %s", quoted(subject), strings.Join(listed, ", "))}
}

func quoted(subject string) string {
	const longest = 200
	return fmt.Sprintf("`%.*s`", longest, subject)
}

func hostOf(address string) string {
	parsed, err := url.Parse(strings.TrimSpace(address))
	if err != nil {
		return address
	}
	return plainHost(parsed.Host)
}

// plainHost returns one spelling for all those of a host, without its port.
func plainHost(host string) string {
	host = strings.TrimSuffix(strings.ToLower((&url.URL{Host: host}).Hostname()), ".")
	if ascii, err := idna.Lookup.ToASCII(host); err == nil {
		return ascii
	}
	return host
}
