// Package agent serves agent(): everything between a script's call and a model.
//
// Resolving turns the call's options into a request whose fields decide the answer. Performing it holds a
// conversation with a model, runs a coding agent, or makes up an offline stand-in.
//
// # Turns, sessions and script tools
//
// A conversation is a list of entries: messages, replies, tool results and compactions. The agent loop journals each through
// effect.DurableHost, with what the call has read and spent since the one before, and builds every request by folding them
// (history.go). A call that goes on folds the same entries, and so sends the same bytes. replay/entries.go decides how many still
// hold.
//
// A call can follow another, and start from its entries. A session is a chain of such calls. So is an agent that uses the script's
// functions: one part ends when the model asks for a function, prelude/functions.js runs it, and the next part has the outcome in
// its request. Replay, reload and the caps therefore need no rules for callbacks. The views add an agent's parts up into one call.
//
// # Rules, approvals and hooks
//
// bindings/internal/policy reads the settings, rules decides without I/O, and hooks runs commands. gate.go puts every tool call
// through all three. Claude Code's calls reach the same gate through its control messages.
//
// The project's rules are in no key. A search records the rules that hid files from it, and a refusal is recorded as a search
// (sight.go). A call's own record is checked as it was made, and any other also under today's rules (reuse/restriction.go).
//
// An approval ends a part, and the prelude asks. A stale part starts again with the same answer in its request, so each approval is
// marked as used in .baton/approvals/ before its call runs.
//
// # Instructions and skills
//
// bindings/internal/guide finds them. What an agent starts with is in its request: the hashes in its fields, and the texts beside
// them, so that a worker needs no file and the journal has no copy for each call. What comes later is kept in a tool result's
// entry. Both are also searches, which a check repeats. So a new file counts like an edited one, and the run's own edit is excused.
package agent
