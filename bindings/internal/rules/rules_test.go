package rules

import (
	"strings"
	"testing"
)

var place = Place{Workspace: "/home/me/project", Root: "/home/me/project", Home: "/home/me"}

// setOf reads rules such as "deny Bash(rm *)", with " + " between them.
func setOf(t *testing.T, at Place, list string) Set {
	t.Helper()
	var all []Rule
	for line := range strings.SplitSeq(list, " + ") {
		kind, text, _ := strings.Cut(line, " ")
		rule := Rule{Kind: Kind(kind), Text: text, File: "baton.toml"}
		if err := rule.Check(); err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		all = append(all, rule)
	}
	return NewSet(at, all)
}

type subjects = []string

func TestDecisions(t *testing.T) {
	for _, test := range []struct {
		rules, tool      string
		deny, ask, allow subjects
	}{
		{
			rules: "deny Bash(git push *)", tool: "bash",
			deny: subjects{
				"git push", "git  push origin", "ls && git push", "ls\ngit push", "ls | git push &", "(git push)", "{ git push; }", "echo $(git push)",
				"echo \"`git push`\"", "cat <(git push)", "cat <<EOF\n$(git push)\nEOF", "if true; then git push; fi", "f() { git push; }", "A=1 git push",
				`g"it" 'push'`, `\git pu\sh`, `$'\x67it' push`, "git \\\n push", "/usr/bin/git push", "git -C sub -c a=b push", "env -u A B=1 git push",
				"timeout -k 1 5 nice -n 3 git push", "sudo -u me git push", "xargs -n 1 git push", "find . -exec git push ;", "time git push",
				"bash -lc 'git push'", `eval "git push"`, `sh -c "sh -c 'git push'"`, "trap 'git push' EXIT", "$GIT push", "git $VERB", "git {push,x}",
				"gi? push", "$HOME/git push", "git pu$X", "echo 'unclosed", "export A=$(git push)", "[[ -n $(git push) ]]", `bash -c "$LINE"`,
			},
			allow: subjects{
				"git pushy", "git status", "echo git push", `git commit -m "git push"`, "echo '$(git push)'", "# git push", "cat <<'EOF'\n$(git push)\nEOF",
				"git log $RANGE", "echo $X", "command -v git", "[ -f a ]", "ls *.go", "ls {a,b}", `"$HOME/bin/tool" x`,
			},
		},
		{rules: "deny Bash(rm:*) + deny Bash(ls*)", tool: "bash", deny: subjects{"rm", "rm -r a", "lsof"}, allow: subjects{"rmdir a"}},
		{rules: "deny Bash(git * --force*)", tool: "bash", deny: subjects{"git push --force-with-lease"}, allow: subjects{`git commit -m "$M"`}},
		{rules: "deny Bash(curl * | sh)", tool: "bash", deny: subjects{"curl x |  sh"}, allow: subjects{"curl x"}},
		{
			rules: "allow Bash(git diff *) + allow Bash(npm test) + allow Bash(cd web && make)", tool: "bash",
			allow: subjects{"git diff", "git diff $BASE 2>&1", "npm test >/dev/null && git diff", "timeout 60 npm test", "git diff $(git diff)", "cd web && make"},
			deny: subjects{
				"npm test x", "git diff; ls", "git diff $(ls)", "git diff > out", "PATH=. npm test", "PATH=.; npm test", "export PATH=.", "$X diff",
				"./git diff", "'git diff' x", "sudo npm test", "for PATH in .; do npm test; done", "git diff '", "timeout $X npm test", "> file",
			},
		},
		{rules: "allow Bash(* --version)", tool: "bash", allow: subjects{"go --version"}, deny: subjects{"$X --version", "* --version"}},
		{
			rules: "allow Bash(npm *) + ask Bash(npm publish *) + ask Bash(ls) + deny Bash(npm publish --force)", tool: "bash",
			allow: subjects{"npm test"}, ask: subjects{"npm publish", "npm test; npm publish x"}, deny: subjects{"npm publish --force", "ls", "npm publish; pwd"},
		},
		{
			rules: "deny Read(secrets/**) + deny Read(~/.ssh/**) + deny Edit(/db/migrations/**)", tool: "bash",
			deny: subjects{
				"cat secrets/a", "wc <secrets/a", "grep -r x secrets", "cat ./a/../secrets/*", "cat /home/me/project/secrets/a", "cat ~/.ssh/id", `cat "$HOME/.ssh/id"`,
				"echo >db/migrations/1", "cd db && rm migrations/1", "sed -i s/a/b/ db/migrations/1", "cp a db/migrations", "tool --key=secrets/a",
			},
			allow: subjects{"cat db/migrations/1", "echo secrets/a", "cp db/migrations/1 a", "sed s/a/b/ db/migrations/1", "echo 'unclosed"},
		},
		{
			rules: "deny Read(secrets/**) + deny Read(*.pem) + deny Read(/top.txt) + deny Read(a/b/*.txt) + deny Read(app/[id]/**) + deny Read(한글/)", tool: "grep",
			deny:  subjects{"secrets/a/b", "lib/secrets/a", "SECRETS/a", "x/y.pem", "top.txt", "a/b/c.txt", "app/[id]/page", "\u1112\u1161\u11ab\u1100\u1173\u11af/a"},
			allow: subjects{"secrets2/a", "x/top.txt", "a/b/c/d.txt", "x/a/b/c.txt", "."},
		},
		{rules: "deny Read(*.key) + deny Read(!public.key)", tool: "read", deny: subjects{"a.key"}, allow: subjects{"x/public.key"}},
		{rules: "deny Read(//home/me/project/a) + deny Read(~/project/b) + deny Read(/home/me/project/c) + deny Read(../project/d)", tool: "read", deny: subjects{"a", "b", "c", "d"}, allow: subjects{"e"}},
		{rules: "deny Edit(a) + deny Read(b) + deny Write(c) + ask Edit(d)", tool: "write", deny: subjects{"a", "b", "c"}, ask: subjects{"d"}, allow: subjects{"e"}},
		{rules: "deny Write + deny Read", tool: "edit", allow: subjects{"a"}},
		{rules: "deny Edit(a)", tool: "read", allow: subjects{"a"}},
		{rules: "allow Edit(docs/**) + allow Edit(./NOTES)", tool: "write", allow: subjects{"docs/a/b", "NOTES"}, deny: subjects{"x/docs/a", "DOCS/a", "x/NOTES", "docs/../a"}},
		{
			rules: "deny WebFetch(domain:example.com) + ask WebFetch(domain:*.example.org)", tool: "fetch",
			deny: subjects{"https://example.com/a", " http://me@EXAMPLE.com.:8080"}, ask: subjects{"https://a.b.example.org"},
			allow: subjects{"https://example.com.test", "https://example.org", "https://other.test/example.com"},
		},
		{rules: "deny mcp__tracker", tool: "mcp:tracker/close", deny: subjects{""}},
		{rules: "deny mcp__my_docs__a_b(*)", tool: "mcp:my.docs/a.b", deny: subjects{""}},
		{rules: "deny Skill(deploy *)", tool: "skill", deny: subjects{"deploy"}, allow: subjects{"deployed"}},
		{rules: "deny mcp__*", tool: "mcp:tracker/close", deny: subjects{""}},
		{rules: "ask mcp__tracker__cl* + deny mcp__track + deny mcp__tracker__open", tool: "mcp:tracker/close", ask: subjects{""}},
	} {
		set := setOf(t, place, test.rules)
		for want, list := range map[Kind]subjects{Deny: test.deny, Ask: test.ask, Allow: test.allow} {
			for _, subject := range list {
				if got := set.Decide(Call{Tool: test.tool, Subject: subject}); got.Kind != want {
					t.Errorf("%s: %s %q is %s (%s), want %s", test.rules, test.tool, subject, got.Kind, got.Reason, want)
				}
			}
		}
	}
}

func TestRootAndWorkspaceDiffer(t *testing.T) {
	const list = "deny Read(/web/keys/**) + deny Read(web/a/b) + deny Read(/c)"
	inside := setOf(t, Place{Workspace: "/p/web", Root: "/p"}, list)
	outside := setOf(t, Place{Workspace: "/other", Root: "/p"}, list)
	for name, want := range map[string][2]Kind{"keys/k": {Deny, Allow}, "a/b": {Deny, Allow}, "c": {Allow, Deny}, "web/keys/k": {Allow, Deny}} {
		if got := [2]Kind{inside.Decide(Call{Tool: "read", Subject: name}).Kind, outside.Decide(Call{Tool: "read", Subject: name}).Kind}; got != want {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}

func TestRulesThatCannotBeRead(t *testing.T) {
	for _, text := range []string{
		"", "(rm)", "Bash(rm *", "Bash rm", "Bash(rm) now", "Bash(rm *), Bash(ls)", "Bash（rm）", "Read([a)", `Read(secrets\keys)`, `Read(secrets\**)`,
		"WebFetch(example.com)", "WebFetch(domain:https://example.com)", "WebFetch(domain:example.com:80)", "mcp__a__b(c)",
	} {
		if (Rule{Kind: Deny, Text: text}).Check() == nil {
			t.Errorf("%q was read", text)
		}
	}
}

func FuzzDecide(f *testing.F) {
	f.Add("Bash(rm *)", "a=1 `rm {a,b}` <<E\n$x\nE")
	f.Add("Read(a/**)", "bash -c")
	f.Fuzz(func(t *testing.T, rule, subject string) {
		for _, tool := range []string{"bash", "read", "fetch"} {
			set := NewSet(place, []Rule{{Kind: Allow, Text: rule}, {Kind: Deny, Text: rule}, {Kind: Deny, Text: tool}})
			if set.Decide(Call{Tool: tool, Subject: subject}).Kind != Deny {
				t.Errorf("%s got past a rule for the whole tool", tool)
			}
		}
	})
}
