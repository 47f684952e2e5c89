// Package trees gives every checkout of a run one lifecycle, whether worktree() or an isolated agent has asked for it:
// it is made, recorded after each write, set back to a state in the journal, committed, and put away. It also serves
// the worktree global.
//
// Package runtime/internal/tree decides: core tells it each step of a call, and its reply may be a task to restore, guard or
// snapshot. Package checkout does the work on one folder.
//
// # Reuse
//
// A tree has a version: a git snapshot of its files, and a hash of the writes that have finished in it, which stands for ignored
// files. A call in a tree has the version in its key, and each write records the version that it left. So reuse never looks at the
// disk, an edit changes the keys of what follows it in that tree alone, and the first live call sets the checkout to the version
// that the script has reached. An isolated agent keeps its snapshots among its own entries.
//
// # Revisions
//
// An agent at a commit, or one that only reads in a tree, has no commit or version in its key. Each thing that it observes is a
// search (files/revision.go), which a check repeats at the revision of the call that wants the answer: the commit, or the tree's
// snapshot. What a snapshot cannot show, such as an ignored file, ties the answer to that one version.
//
// # The lifecycle
//
// Each tree has a file under .git/baton/RUN/, written before its branch or checkout exists. The end of an attempt and baton clean
// go through those files, so they find a tree however its call ended.
//
// # The guard
//
// A checkout remembers its last snapshot and the time of it. Before a reset or a removal, and before a write while no other is
// under way, whatever differs is copied to .baton/kept/. Ignored files are judged by that time. The copies are files and not
// commits, because clean does not know a run's secrets.
//
// # Snapshots
//
// Snapshots follow every write, so on Linux a checkout is watched, and a snapshot is the last one with the changed paths put in.
// Elsewhere, with submodules, or after a change of .gitignore, git looks at every file. A file that has gained a secret is left out
// before git reads it.
//
// # Merges
//
// A commit's time comes from its parents and not from the clock, so the same work gives the same commit. A merge's key has the two
// trees' states, and is reused when a part that ran again ends with the same files. A merge is three calls, between which
// prelude/ondemand/worktrees.js runs resolve and verify on a detached HEAD. Only the last moves the branch.
//
// # In the journal
//
// The ops, each with its request and its result:
//
//   - worktree.base: revision; base (its commit) and time.
//   - worktree.open: id, label, branch, setup, base, and parent if the base is another tree; id and branch.
//   - worktree.commit: message, reword and close; head and made.
//   - worktree.begin: from (a label) and commit, which are merged; head and conflicts.
//   - worktree.resolved: the same, and conflicts; problem if a conflict remains.
//   - worktree.merge: the same, and problem if the merge is to be undone; head and conflicts.
//   - worktree.diff: base and commit, which are compared; the patch.
//   - worktree.changes: the same; path and status for each file.
//
// A call in a tree has no reads. Its request has worktree, a hash of the tree's version, and its entry and finished events have a
// mark. mark.state is JSON text with the tree's branch, label, base, head and files (a git tree), and during a merge before, the
// commit that the branch stays at. unresolved lists the conflicts that nothing has touched, and withheld the files that files
// leaves out because they hold a secret.
package trees
