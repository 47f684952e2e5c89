package tree

import "testing"

func TestVersions(t *testing.T) {
	run(t, []scenario{
		{"an unchanged script reuses every result without a look at the disk", `
			begin; run t/a t/b
			begin; run t/a t/b -> reuse t/a, reuse t/b`},
		{"the first live call sets the tree to where the script has brought it", `
			begin; run t/a t/b
			begin; run t/a; request t/c -> reuse t/a, start t/c, restore t to [a]
			finish t/c; request t/d -> start t/d`},
		{"an edit makes what follows it run again, in that tree alone", `
			begin; run t/a t/b u/c
			begin; run t/edited
			request t/b u/c -> reuse u/c, start t/b`},
		{"a write of ignored files counts for later work, but not for a commit", `
			begin; run t/a t/ignored t/commit t/b
			begin; run t/a t/other-ignored
			request t/commit; request t/b -> reuse t/commit, start t/b`},
		{"a tree that has only been managed is untouched", `
			begin; run t/commit
			begin; run t/commit; request t/a -> reuse t/commit, start t/a, restore t to [] untouched`},
		{"a command that only fails again leaves what came after it standing", `
			begin; request t/test; write t/test; fail t/test; run t/a
			begin; request t/test; write t/test; fail t/test
			run t/a -> reuse t/a`},
		{"one that now succeeds does not", `
			begin; request t/test; write t/test; fail t/test; run t/a
			begin; run t/test
			request t/a -> start t/a`},
		{"a call in the workspace is none of this", `
			begin; run a -> start a
			request b; detach b; keep b; cancel b; leave -> start b, true, map[] false`},
		{"an attempt leaves each tree as its script has it, and the next one cannot trust the disk", `
			begin; run t/a; request u/b
			leave -> map[t:a] true
			reload; run t/a; request t/c -> reuse t/a, start t/c, restore t to [a]`},
	})
}

func TestCallsThatOverlap(t *testing.T) {
	run(t, []scenario{
		{"their results stand while the script makes them all", `
			begin; request t/a t/b; write t/a t/b; finish t/a t/b
			begin; request t/a t/b -> reuse t/a, reuse t/b`},
		{"a result falls with a write that it may have seen", `
			begin; request t/a t/b; write t/a t/b; finish t/a t/b
			begin; request t/a -> start t/a as a write beside it in its worktree changed, restore t to [] untouched`},
		{"and with one that finished before it", `
			begin; request t/a t/b; write t/a t/b; finish t/a t/b
			begin; request t/b -> start t/b as another write in its worktree changed, restore t to [] untouched`},
		{"a recorded write is done again if the checkout is in use without it", `
			begin; run t/a
			begin; request t/b
			request t/a -> start t/a as a write beside it in its worktree changed`},
	})
}

func TestKeptTurns(t *testing.T) {
	run(t, []scenario{
		{"an agent goes on from its last entry, without the write that was cut off", `
			begin; request t/a; write t/a; keep t/a; write t/a
			begin; request t/a -> go on with t/a, restore t to [a]`},
		{"two go on from the later of their snapshots, in either order", `
			begin; request t/a t/b; write t/a; keep t/a; write t/b; keep t/b
			begin; request t/a t/b -> go on with t/a, go on with t/b, restore t to [a b]
			begin; request t/b t/a -> go on with t/b, go on with t/a, restore t to [a b]`},
		{"turns fall with a neighbour that the script no longer makes", `
			begin; request t/a t/b; write t/a; keep t/a; write t/b; keep t/b
			begin; request t/b -> start t/b as a write beside it in its worktree changed, restore t to [] untouched`},
		{"and with a version that the script no longer comes to", `
			begin; request t/a t/b; write t/a; finish t/a; write t/b; keep t/b
			begin; request t/b -> start t/b as a write beside it in its worktree changed, restore t to [] untouched`},
		{"and if the checkout is in use without their writes", `
			begin; request t/a; write t/a; keep t/a
			begin; request t/b
			request t/a -> start t/a as a write beside it in its worktree changed`},
		{"an agent that has only read goes on wherever the tree is", `
			begin; request t/a; keep t/a
			begin; request t/b
			request t/a -> go on with t/a`},
		{"a delegate's work is reused only while its supervisor's conversation goes on", `
			begin; request t/lead; keep t/lead; delegate t/lead t/a; write t/a; finish t/a
			begin; request t/lead; delegate t/lead t/a -> go on with t/lead, restore t to [a], reuse t/a
			begin; request t/other; delegate t/other t/a -> start t/other, restore t to [] untouched, start t/a`},
	})
}

func TestSnapshotsAndTheGuard(t *testing.T) {
	run(t, []scenario{
		{"a call that only reads needs neither", `
			begin; request t/a
			keep t/a; finish t/a ->`},
		{"a write is guarded before it begins, and recorded with the next entry", `
			begin; request t/a
			write t/a -> guard
			keep t/a; keep t/a -> snapshot
			finish t/a -> guard, snapshot`},
		{"nothing is guarded while a write is under way", `
			begin; request t/a t/b; write t/a
			write t/b; finish t/b -> snapshot
			finish t/a; request t/c; write t/c -> snapshot, start t/c, guard`},
		{"a supervisor's entry records its delegate's write", `
			begin; request t/lead; delegate t/lead t/a; write t/a; finish t/a
			keep t/lead -> guard, snapshot`},
	})
}

func TestReloads(t *testing.T) {
	run(t, []scenario{
		{"a call may go on if it has seen no write that the next script might not make", `
			begin; request t/a t/b
			detach t/a -> true
			write t/b; detach t/a -> guard, false
			finish t/b; detach t/a -> snapshot, false`},
		{"the disk is trusted if it has the script's version", `
			begin; run t/a
			reload; run t/a; request t/b -> reuse t/a, start t/b`},
		{"but not after a write that has no result", `
			begin; run t/a; request t/b; write t/b; cancel t/b
			reload; run t/a; request t/b -> reuse t/a, start t/b, restore t to [a]`},
		{"an adopted call keeps its tree from being set back", `
			begin; request t/a
			reload; adopt t/a; write t/a
			request t/b -> start t/b`},
	})
}
