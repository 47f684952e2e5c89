package effect

import "github.com/tidwall/gjson"

// Rules numbers the changes between releases that would make a stored run pay again. A run keeps the rules that it
// began with, so code asks, for one, whether Call.Rules >= [RoleSearch]. Journals hold the numbers: add to the end.
type Rules int

// The rules, each named after what it changed.
const (
	// LiteralToolNames: a role file's lists hold plain names. These are the rules of the first release.
	LiteralToolNames Rules = iota + 1
	// ToolWildcards: in those lists, * and Bash(*) mean all of something.
	ToolWildcards
	// RoleSearch: WebSearch in those lists grants the search tool.
	RoleSearch
	// CheckUnfinished: an unfinished run repeats a read-only call unless it has written since.
	CheckUnfinished
	// ResponseParts: an answer depends only on the parts of a response that the script has read.
	ResponseParts
	// RetryRoles: a supervisor counts as a failure to retry if one of its roles failed.
	RetryRoles
	// NamedModels: outside .claude/, a model's name with no provider or alias is an error, and not the run's model.
	NamedModels
	// TreeReaders: an agent that only reads in a worktree does not have the tree's version in its key.
	TreeReaders
	// ProjectGuidance: agents get the project's instructions and skills, and are told of their last turn.
	ProjectGuidance
	// ToolRules: a role's lists hold rules about parts of tools, and disallowedTools and permissionMode take tools away.
	ToolRules
	// QuestionDeadlines: ask heeds timeout and default.
	QuestionDeadlines

	endOfRules
	// LatestRules are those of a new run.
	LatestRules = endOfRules - 1
)

// NextRules returns the rules of the attempt that follows this one. Before the first, they are the latest.
func (a *Attempt) NextRules() Rules {
	switch {
	case a.Number == 0:
		return LatestRules
	case a.Rules != 0:
		return a.Rules
	case a.Settings == nil:
		return RoleSearch
	}
	// Until attempts had the number, the command line kept it among its settings.
	return max(LiteralToolNames, Rules(gjson.GetBytes(a.Settings, "roleRules").Int()))
}
