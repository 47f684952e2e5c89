package files

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/baton/baton/bindings/internal/files/filestest"
	"github.com/baton/baton/runtime/effect"
)

// stale repeats a call's searches, as the journal does.
func stale(t testing.TB, w *Workspace, host *filestest.Host) bool {
	return slices.ContainsFunc(host.Searches, func(s effect.Search) bool { return w.Probes()[s.Probe](t.Context(), s.Input) != s.Hash })
}

func inScope(host *filestest.Host, name string) bool {
	return slices.ContainsFunc(host.Searches, func(s effect.Search) bool { return doublestar.MatchUnvalidated(s.Scope, name) })
}

func glob(t testing.TB, w *Workspace, pattern string) string {
	t.Helper()
	names, err := w.Glob(t.Context(), &filestest.Host{}, pattern)
	filestest.OK(t, err)
	return strings.Join(names, " ")
}

func emptyFiles(names string) map[string]string {
	files := map[string]string{}
	for name := range strings.FieldsSeq(names) {
		files[name] = ""
	}
	return files
}

func TestGlob(t *testing.T) {
	w := open(t, Config{Dir: filestest.Tree(t, emptyFiles("a.go a-b/x.go a/b.go a/b/c.go a/b/c.ts .github/ci.yml 문서/안내.md app/[id]/page.ts dir.go/x a,b.txt"))})
	for pattern, want := range map[string]string{
		"*.go":                           "a.go",
		"./**/*.go":                      "a-b/x.go a.go a/b.go a/b/c.go",
		"a//**/**/c.{go,ts}":             "a/b/c.go a/b/c.ts",
		"{a/**/*.go,a/b.go,./a.{go,rs}}": "a.go a/b.go a/b/c.go",
		"a/**":                           "a/b.go a/b/c.go a/b/c.ts",
		"**/*.yml":                       ".github/ci.yml",
		"문서/??.md":                       "문서/안내.md",
		"app/[id]/*":                     "app/[id]/page.ts",
		`app/\[id\]/*`:                   "app/[id]/page.ts",
		"[a-c],b.txt":                    "a,b.txt",
		filepath.Join(w.Dir(), "a/*.go"): "a/b.go",
		"a":                              "",
		".":                              "",
		"a.go/*":                         "",
		"none/**":                        "",
	} {
		if got := glob(t, w, pattern); got != want {
			t.Errorf("%s gave %q, want %q", pattern, got, want)
		}
	}
}

func TestIgnoreRulesFromAbove(t *testing.T) {
	tree := emptyFiles("app/a.go app/a.log app/keep.log app/gen/x.go app/local.txt app/dist/x.js app/lib/.git/HEAD app/lib/own.log scratch/a.log")
	tree[".gitignore"], tree[".git/info/exclude"] = "\uFEFF*.log\r\n/app/gen/\r\n\r\nscratch\r\n", "local.txt\n"
	tree["app/.gitignore"] = "!keep.log\ndist"
	tree["linked/.git"], tree["linked/local.txt"], tree[".git/worktrees/linked/commondir"] = "gitdir: ../.git/worktrees/linked\n", "", "../..\n"
	root := filestest.Tree(t, tree)
	app := open(t, Config{Dir: filepath.Join(root, "app")})
	filestest.Equal(t, glob(t, app, "**"), ".gitignore a.go keep.log lib/own.log")
	filestest.Equal(t, glob(t, open(t, Config{Dir: filepath.Join(root, "scratch")}), "**"), "a.log")
	filestest.Equal(t, glob(t, open(t, Config{Dir: filepath.Join(root, "linked")}), "**"), "")

	filestest.Equal(t, glob(t, app, "dist/*.js"), "dist/x.js")
	_, host := mustCall(t, app, "fs.glob", "**/*.js")
	filestest.Equal(t, host.Notices, []string{"glob **/*.js found nothing, because git ignores dist/x.js"})
	listed, err := app.List(t.Context(), host, ".")
	filestest.OK(t, err)
	filestest.Equal(t, listed, []string{".gitignore", "a.go", "keep.log", "lib/"})
}

func pick(random *rand.Rand, choices ...string) string { return choices[random.IntN(len(choices))] }

func randomName(random *rand.Rand) string {
	return pick(random, "", "a/", "b/", "a/b/", "b/a/", "a/b/a/", "{x}/") + pick(random, "x.go", "y.go", "x.log", "ab", "#c", "!d", "e f", "한.md")
}

func TestIgnoreRulesAgreeWithGit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	tree := map[string]string{}
	for range 150 {
		tree[randomName(random)] = ""
	}
	w := open(t, Config{Dir: filestest.Tree(t, tree)})
	filestest.Git(t, w.Dir(), "init", "--quiet")
	for round := range 150 {
		rules := map[string]string{}
		for _, file := range []string{".gitignore", "a/.gitignore", "a/b/.gitignore", ".git/info/exclude"} {
			for range random.IntN(4) {
				rules[file] += pick(random, "", "", "!") + pick(random, "", "", "/", "**/", "a/", "b/**/", "*/") +
					pick(random, "*", "**", "*.go", "a", "b", "a*", "?.log", "[xy].go", "[!x].go", "#c", `\#c`, `\!d`, `e\ f`, "{x}", "*.{go,md}", "한*") +
					pick(random, "", "", "/", "/**", "  ") + pick(random, "\n", "\r\n")
			}
			filestest.Put(t, w.Dir(), file, rules[file])
		}
		if name := randomName(random); round%10 == 9 && exists(w.absolute(name)) {
			filestest.Git(t, w.Dir(), "--literal-pathspecs", "add", "--force", name)
		}
		want := strings.FieldsFunc(filestest.Git(t, w.Dir(), "ls-files", "--cached", "--others", "--exclude-standard"), func(r rune) bool { return r == '\n' })
		slices.Sort(want)
		if got := glob(t, w, "**"); got != strings.Join(want, " ") {
			t.Fatalf("with %q\ngot  %s\nwant %s", rules, got, strings.Join(want, " "))
		}
	}
}

// The journal relies on two things: a probe's hash changes exactly when the outcome does, and only a write
// within the scope can change it.
func TestProbesAndScopesAreExact(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	observers := map[string]func(*Workspace, effect.Host) (any, error){}
	for _, pattern := range []string{"**/*.go", "a/*", "a/b/x.go", "*/a/**", "{a,b}/[xy].go", `\{x\}/*`} {
		observers["glob "+pattern] = func(w *Workspace, host effect.Host) (any, error) { return w.Glob(t.Context(), host, pattern) }
	}
	for _, path := range []string{".", "a/b", "{x}", "b/x.go"} {
		observers["exists "+path] = func(w *Workspace, host effect.Host) (any, error) { return w.Exists(host, path) }
		observers["list "+path] = func(w *Workspace, host effect.Host) (any, error) { return w.List(t.Context(), host, path) }
		observers["grep "+path] = func(w *Workspace, host effect.Host) (any, error) {
			return w.Grep(t.Context(), host, Query{Pattern: "needle", Path: path, Glob: "*.go", Limit: 3})
		}
	}
	changed := map[string]bool{}
	for range 8 {
		w := open(t, Config{Dir: filestest.Tree(t, nil)})
		for range 25 {
			hosts, before := map[string]*filestest.Host{}, map[string]string{}
			for title, observe := range observers {
				hosts[title] = &filestest.Host{}
				before[title] = fmt.Sprint(observe(w, hosts[title]))
			}
			name, content := randomName(random), pick(random, "needle", "hay\nneedle", "hay")
			if random.IntN(5) == 0 {
				name, content = pick(random, "", "a/", "a/b/")+".gitignore", pick(random, "x.go", "*.log", "")
			}
			filestest.Put(t, w.Dir(), name, content)
			for title, observe := range observers {
				after := fmt.Sprint(observe(w, &filestest.Host{}))
				differs, bothFailed := after != before[title], !strings.HasSuffix(after, "<nil>")
				if !bothFailed && stale(t, w, hosts[title]) != differs || differs && !inScope(hosts[title], name) {
					t.Fatalf("%s: writing %s turned %s into %s; reported %+v", title, name, before[title], after, hosts[title].Searches)
				}
				if differs {
					changed[title] = true
				}
			}
		}
	}
	if len(changed) < len(observers)-3 {
		t.Errorf("only these ever changed: %v", slices.Sorted(maps.Keys(changed)))
	}
}

func TestScopesAreNarrow(t *testing.T) {
	w := open(t, Config{Dir: filestest.Tree(t, emptyFiles("src/a.go"))})
	_, host := mustCall(t, w, "fs.glob", "src/**/*.go")
	_, err := w.Grep(t.Context(), host, Query{Pattern: "x", Path: "src", Glob: "*.go", Limit: 1})
	filestest.OK(t, err)
	_, err = w.Exists(host, "src")
	filestest.OK(t, err)
	filestest.Equal(t, []bool{inScope(host, "src/b/c.go"), inScope(host, "src/notes.md"), inScope(host, "main.go")}, []bool{true, false, false})
}

func TestGrepAgreesWithTheExpression(t *testing.T) {
	lines := []string{"func Alpha() {", "ΣΊΣΥΦΟΣ", "σίσυφος", "kelvin \u212a", "beta", "", "배포 준비", "a.b", "ALPHA beta"}
	w := open(t, Config{Dir: filestest.Tree(t, map[string]string{
		"clean": strings.Join(lines, "\n") + "\n", "windows": "\uFEFF" + strings.Join(lines, "\r\n"), "binary": "beta\x00",
	})})
	for _, pattern := range []string{"Alpha", `^func \w+`, "beta$", "alpha|준비", "(gamma)?beta", "x*", "^$", "σίσυφος", " k", `a\.b|[0-9]`, "(?i:alpha) beta", "(be)+ta"} {
		for prefix, ignoreCase := range map[string]bool{"": false, "(?i)": true} {
			var want []Match
			for _, name := range []string{"clean", "windows"} {
				for i, line := range lines {
					if regexp.MustCompile(prefix + pattern).MatchString(line) {
						want = append(want, Match{Name: name, Line: i + 1, Text: line})
					}
				}
			}
			page, err := w.Grep(t.Context(), &filestest.Host{}, Query{Pattern: pattern, IgnoreCase: ignoreCase, Limit: 100})
			filestest.OK(t, err)
			filestest.Equal(t, page.Matches, want)
		}
	}
}

func TestGrepPagesCoverEveryMatchOnce(t *testing.T) {
	tree, want := map[string]string{}, []string{}
	for i := range 600 {
		name := fmt.Sprintf("%d/%03d", i/100, i)
		tree[name] = strings.Repeat("x\n", i%3)
		for line := range i % 3 {
			want = append(want, fmt.Sprint(name, line+1))
		}
	}
	w := open(t, Config{Dir: filestest.Tree(t, tree)})
	var got []string
	for more := true; more; {
		page, err := w.Grep(t.Context(), &filestest.Host{}, Query{Pattern: "x", Offset: len(got), Limit: 75})
		filestest.OK(t, err)
		for _, match := range page.Matches {
			got = append(got, fmt.Sprint(match.Name, match.Line))
		}
		more = page.More
	}
	filestest.Equal(t, got, want)
}

// BenchmarkLargeTree searches 100,000 files of 1 KB in 2,000 folders, under 40 ignore rules.
func BenchmarkLargeTree(b *testing.B) {
	rules := ""
	for i := range 10 {
		rules += fmt.Sprintf("*.tmp%d\n/build%d/\ncache%d\n**/gen%d/*.js\n", i, i, i, i)
	}
	dir := filestest.Tree(b, map[string]string{".gitignore": rules})
	content := []byte(strings.Repeat("func handle(request Request) error {}\n", 27))
	for i := range 100_000 {
		folder := filepath.Join(dir, fmt.Sprintf("pkg%d/sub%d", i/2500, i/50%50))
		if i%50 == 0 {
			filestest.OK(b, os.MkdirAll(folder, 0o755))
		}
		filestest.OK(b, os.WriteFile(filepath.Join(folder, fmt.Sprintf("file%d.go", i)), content, 0o644))
	}
	w := open(b, Config{Dir: dir})
	for _, c := range []struct {
		name, pattern string
		files         int
	}{{"glob all", "**/*.go", 100_000}, {"glob one folder", "pkg7/sub7/*.go", 50}} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				names, _ := w.Glob(b.Context(), &filestest.Host{}, c.pattern)
				filestest.Equal(b, len(names), c.files)
			}
		})
	}
	for _, c := range []struct {
		name, pattern string
		matches       int
	}{{"grep without a match", `\w+Missing\(`, 0}, {"grep in any case", "(?i)todo|fixme", 0}, {"grep first page", "handle", 100}} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				page, err := w.Grep(b.Context(), &filestest.Host{}, Query{Pattern: c.pattern, Limit: 100})
				filestest.OK(b, err)
				filestest.Equal(b, len(page.Matches), c.matches)
			}
		})
	}
}

func TestAnIgnoredFolderIsEnteredWhereAPatternSpellsItOut(t *testing.T) {
	tree := emptyFiles("data/a.csv data/deep/b.csv data/c.js logs/a.log web/dist/x.js node_modules/p/dist/y.js app.js")
	tree[".gitignore"], tree[".git/HEAD"] = "data/\n*.log\ndist\nnode_modules\n", ""
	w := open(t, Config{Dir: filestest.Tree(t, tree)})
	for pattern, want := range map[string][2]string{
		"data/*.csv":           {"data/a.csv"},
		"data/**/*.csv":        {"data/a.csv data/deep/b.csv"},
		"{data/*.csv,**/*.js}": {"app.js data/a.csv"},
		"**/dist/*.js":         {"web/dist/x.js"},
		"logs/*.log":           {"", "logs/a.log"},
		"**/b.csv":             {"", "data/deep/b.csv"},
		"d*/*.csv":             {"", "data/a.csv"},
		"**/*.none":            {},
	} {
		filestest.Equal(t, glob(t, w, pattern), want[0])
		_, host := mustCall(t, w, "fs.glob", pattern)
		_, hidden, _ := strings.Cut(strings.Join(host.Notices, ""), "because git ignores ")
		filestest.Equal(t, hidden, want[1])
	}
	host := &filestest.Host{}
	_, err := w.Grep(t.Context(), host, Query{Pattern: "x", Glob: "*.log", Limit: 1})
	filestest.OK(t, err)
	filestest.Equal(t, host.Notices, []string{"grep in *.log found nothing, because git ignores logs/a.log"})
}
