// Package replay holds the rules that decide which recorded results an attempt may use. It does no I/O.
// docs/resume.md states the rules.
//
// # Why reuse is sound
//
// A script is a function of the results that it is given, in order. Its clock, random numbers and budget are derived from those.
// Recorded results have lower orders than live ones and go first, so an unchanged script makes the same calls again. Keys alone
// would not do: in a pipeline whose items share a prompt, they give one item another's answer.
//
// A call finds its record by place: its key, the call being handled when it was made, and its rank among identical requests since.
// An unfinished record keeps its place, so that its call does not take a neighbour's answer. After an edit, a call with no place
// takes any spare record with its key. A result that is copied from another run names the call that first got it, so two identical
// requests never share one through different runs.
//
// A cache hit is a live result that took no time. The cache is asked where the call would otherwise start. Its answers are checked
// like another run's records, and the one that passes is copied into the journal and ranked there. A resume therefore needs no
// cache, and a slow store holds up no recorded result.
//
// A read is compared with the file as the script has written it so far. The disk holds the last version of any attempt, so a read
// of a removed write would still match that. Where a command or an agent left the difference, it cannot be undone, and versions.go
// finds the results to name in a notice.
//
// A file that differs is stale unless the run changed it. The ledger keeps each of the run's changes as a pair of hashes. To check
// a read, it walks back from the file's present hash through the changes that the script had not yet seen finish when it made the
// call. A command cannot say what it changed, so baton hashes the files that the run knows before and after it, and adds the states
// that other calls see meanwhile. After a crash, only the changes that are no newer than the run's alive file count as the
// command's.
//
// A search has no such chain, so it is repeated once after the run's writes. A later difference is someone else's, and a match is
// served but counted as unchecked.
//
// An edit that keeps an answer changes the key all the same. A call that finds no record tries the keys that it would have with the
// maxTokens, fallbacks and tools of earlier calls with its label, and its handler judges each.
//
// An answer is reused only if the script got the same results before asking. Otherwise an old approval could approve different
// work.
//
// runtime/soundness_test.go checks all this on random scripts with writes, commands, searches, delegation, questions and nested
// workflows. It changes, adds, removes and moves steps, edits files, kills, reloads, and reuses. Its oracle knows none of the
// rules: each result must be that of a clean run or a notice must name the file, and no finished request may be sent again unless
// what it read has changed. runtime/guarantees_test.go adds races and crashes at any byte, and cmd/baton/turns_property_test.go
// kills, edits and reloads the real binary inside conversations. cmd/baton/worktrees_property_test.go kills and edits it among
// trees and merges. These two count every repeated turn.
package replay
