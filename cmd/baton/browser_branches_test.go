package main

import "testing"

func TestBrowserShowsBranchesWithDiffsAndMerges(t *testing.T) {
	p := treeProject(inBrowser(t), mergingParts("write README <b>new</b>", "write 공유 x", "write 공유 y", "write b bad"))
	b := openPage(p)
	run := b.start("w")
	b.see("#status", "incomplete")
	b.see("#branches", "feature/x", "kept", "1 undone", "4 merges")
	b.clickText(".branch > summary", "4 merges")
	b.see("#branches .merges", "part 0", "merged", "part 2", "merged", "1 conflict resolved: 공유", "part 3", "undone", "verify failed")
	b.see("#branches .patch", "README", "+1", "−1", "-base", "+<b>new</b>", "공유", "+2", "new", "+x", "+y")
	b.checkKeyboard()
	b.photograph("branches", "#branches")
	b.click("#branches [name=download]")
	wantEqual(t, "the download", b.downloaded("feature-x.patch"), p.Git("-c", "core.quotePath=false", "diff-tree", "--patch", "main", "feature/x"))

	// The branch of a merged part has been deleted.
	b.clickText(".branch > summary", "4 merges")
	b.clickText(".branch > summary", "part 1")
	b.see(".branch[open]", "from feature/x", "merged into feature/x", "+x")
	b.see("#result .patch", "공유")
	b.click("#failures a[href]")
	b.see("#call", "merge part 3", "failure: merge")
	b.send(404, "GET /api/runs/"+run+"/diff?worktree=main", "")
}

func TestBrowserFollowsADiffWhileItGrows(t *testing.T) {
	p := treeProject(inBrowser(t), `const tree = await worktree({ name: 'draft' })
await tree.run(async () => {
  await fs.write('my notes.txt', 'first\n')
  await ask('Go on?', { options: ['yes'] })
  await fs.write('later.txt', 'second\n')
})`)
	b := openPage(p)
	b.start("w")
	b.see("#status", "waiting")
	b.click(".branch > summary")
	b.see("#branches .patch", "my notes.txt", "+first")
	b.click(".question [value=yes]")
	b.see("#branches .patch", "later.txt", "+second", "my notes.txt")
}
