package main

import (
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
)

const (
	madeUpToken = "Vb7+Kq2Zx9/Lm4Tn8Rw3Hd6Yc1Pf5Gs0"
	madeUpPEM   = "-----BEGIN MADE-UP KEY-----\nAq1Bw2Ce3Dr4Et5Fy6Gu7Hi8Jo9Kp0La\nZs1Xd2Cf3Vg4Bh5Nj6Mk7Ql8Wm9En0Rb\n-----END MADE-UP KEY-----"
	listsSecret = "export const meta = { secrets: ['LISTED'] }\n"
)

// usingTools is a model that makes some tool calls, one in each turn, and then answers with all their results.
func usingTools(calls ...modelReply) func(modelRequest) modelReply {
	var results []string
	return func(r modelRequest) modelReply {
		if results = append(results[:r.Turn-1], r.Last); r.Turn <= len(calls) {
			return calls[r.Turn-1]
		}
		return modelReply{Text: strings.Join(results[1:], "\n")}
	}
}

func bashCall(command string) modelReply {
	return llmtest.Call("bash", fmt.Sprintf(`{"command":%q}`, command))
}

// wantNoPieceOf looks for any eight bytes of some secrets in a run's output, its requests, its journal and its cache.
func wantNoPieceOf(p *clitest.Project, result clitest.Result, secrets ...string) {
	p.T.Helper()
	places := map[string]string{"the output": result.Stdout + result.Stderr}
	for _, request := range p.Server.Requests() {
		places["a request"] += string(request.Body)
	}
	for _, folder := range []string{".baton/runs", "cache"} {
		_ = filepath.WalkDir(p.Path(folder), func(path string, _ fs.DirEntry, _ error) error {
			content, _ := os.ReadFile(path)
			places[folder] += string(content)
			return nil
		})
	}
	for place, text := range places {
		for _, secret := range secrets {
			for at := range len(secret) - 7 {
				if strings.Contains(text, secret[at:at+8]) {
					p.T.Fatalf("%s has %q", place, secret[at:at+8])
				}
			}
		}
	}
}

func TestASecretOfSeveralLinesIsBlankedBeforeAToolShapesIt(t *testing.T) {
	p := withModel(t, listsSecret+`return [await agent('look', { attach: ['key.pem'] }), await fs.read('crlf.yml')]`, usingTools(
		llmtest.Call("read", `{"path":"key.pem"}`),
		llmtest.Call("read", `{"path":"crlf.yml","offset":3,"limit":1,"column":25}`),
		llmtest.Call("grep", `{"pattern":"BEGIN|key|after","context":2}`),
		llmtest.Call("grep", `{"pattern":"Aq1B","files_only":true}`),
	))
	p.Env = append(p.Env, "LISTED="+madeUpPEM)
	p.Write("key.pem", madeUpPEM+"\nafter\n")
	p.Write("crlf.yml", "key: |\r\n  "+strings.ReplaceAll(madeUpPEM, "\n", "\r\n  "))
	result := p.Run("run", "w", "--cache", "cache").Exits(0).Prints(`5\tafter`, "key.pem:5:after", "No matches")
	wantNoPieceOf(p, result, strings.Split(madeUpPEM, "\n")[1:3]...)
}

func TestASecretIsBlankedWhereOutputIsCut(t *testing.T) {
	p := withModel(t, listsSecret+`const failed = await exec(['sh', '-c', 'cat key; printf "%1990s" .; exit 1']).catch(e => e.message)
return [failed, await agent('look')]`, usingTools(
		bashCall(`printf '%10230s' .; cat key; printf '%50000s' .; cat key; printf '%20470s' .`),
		bashCall(`head -c 20 key; echo; base64 key; od -An -v -tx1 key | tr -d '\n' | tr ' ' %`),
		llmtest.Call("grep", `{"pattern":"^start"}`),
		llmtest.Call("read", `{"path":"long"}`),
	))
	p.Env = append(p.Env, "LISTED="+madeUpToken)
	p.Write("key", madeUpToken)
	p.Write("clipped", "start"+strings.Repeat(" ", 285)+madeUpToken)
	p.Write("long", strings.Repeat(" ", 48<<10-10)+madeUpToken)
	wantNoPieceOf(p, p.Run("run", "w", "--allow", "shell").Exits(0), madeUpToken, "VmI3K0txMlp4OS9MbTRU", "%56%62%37%2b")
}

func TestASecretThatAServerEscapesIsBlanked(t *testing.T) {
	s := newSite(t, func(w http.ResponseWriter, r *http.Request) {
		escaped := strings.NewReplacer("+", `\u002B`, "/", `\/`, "T", `\u0054`).Replace(r.Header.Get("X-Token"))
		fmt.Fprintf(w, `{"got": "%s"}`, escaped)
	})
	p := withModel(t, listsSecret+`const r = await fetch(args.url, { headers: { 'X-Token': secret('LISTED') } })
return agent((await r.json()).got)`, clitest.Echo)
	allowHosts(p, s.URL)
	p.Env = append(p.Env, "LISTED="+madeUpToken)
	wantNoPieceOf(p, p.Run("run", "w", "url="+s.URL).Returns("re: [secret]"), madeUpToken)
}

func TestBatonsOwnCredentialsAreWithheldAndBlanked(t *testing.T) {
	p := withModel(t, `return agent('look')`, usingTools(bashCall("env; echo FILES; cat .env baton.toml ~/.claude/settings.json")))
	var planted []string
	plant := func() string {
		planted = append(planted, fmt.Sprintf("Qz%dXw%[1]dVk%[1]dJm%[1]dHp%[1]dGt%[1]d", len(planted)))
		return planted[len(planted)-1]
	}
	cache := newSite(t, http.NotFound)
	p.Write(".env", strings.Join([]string{
		"BATON_CACHE=" + strings.Replace(cache.URL, "//", "//ci:"+plant()+"@", 1),
		"OPENAI_BASE_URL=" + strings.Replace(p.Server.URL, "//", "//me:"+plant()+"@", 1),
		"ANTHROPIC_CUSTOM_HEADERS=X-Gateway-Key: " + plant(),
		"OTEL_EXPORTER_OTLP_HEADERS=Authorization=Bearer%20" + plant(),
		"TRACKER=" + plant(),
		"APP_PASSWORD=" + plant(),
	}, "\n"))
	p.Configure(fmt.Sprintf("[mcp.tracker]\nurl = %q\nheaders = { Authorization = 'Bearer $TRACKER', X-Api-Key = %q }", cache.URL, plant()))
	p.Write("../home/.claude/settings.json", fmt.Sprintf(`{"env": {"ANTHROPIC_AUTH_TOKEN": %q}}`, plant()))
	result := p.Run("run", "w", "--allow", "shell").Exits(0)
	wantNoPieceOf(p, result, planted...)
	env, _, _ := strings.Cut(result.Stdout, "FILES")
	clitest.Contains(t, env, "APP_PASSWORD=[secret]")
	for _, name := range []string{"BATON_CACHE", "OPENAI_BASE_URL", "_HEADERS", "TRACKER"} {
		wantEqual(t, "the command has "+name, strings.Contains(env, name), false)
	}
}

func TestASandboxedCommandGetsOnlyWhatBuildsNeed(t *testing.T) {
	p := sandboxProject(t)
	p.Env = append(p.Env, "GH_TOKEN=one", "AWS_SECRET_ACCESS_KEY=two", "ANY_NAME=three", "GOFLAGS=-mod=mod")
	show := map[string]string{"env": `echo "$GH_TOKEN,$AWS_SECRET_ACCESS_KEY,$ANY_NAME,$GOFLAGS"`}
	wantEqual(t, "by default", runCommands(p, show, "--sandbox")["env"], ",,,-mod=mod")
	p.Configure(`pass_env = ["ANY_*"]`)
	wantEqual(t, "with pass_env", runCommands(p, show, "--sandbox")["env"], ",,three,-mod=mod")
}

func TestABlankedSecretIsNotCopiedBack(t *testing.T) {
	const text = "key = " + clitest.Key + "\nport = 1\n"
	copyBack := bashCall(`printf 'key = [secret]\nport = 2\n' > app.ini`)
	for name, c := range map[string]struct {
		source string
		calls  []modelReply
	}{
		"bash, after a read":   {`return agent('go')`, []modelReply{llmtest.Call("read", `{"path":"app.ini"}`), bashCall(`echo '[secret]' | tee *.ini`)}},
		"bash, from a prompt":  {`return agent(await fs.read('app.ini'))`, []modelReply{copyBack}},
		"exec, from a script":  {`return exec(['tee', 'app.ini'], { stdin: await fs.read('app.ini') }).catch(e => e.message)`, nil},
		"an MCP server's tool": {`return agent('go', { tools: ['mcp:files'] })`, []modelReply{llmtest.Call("mcp__files__write_file", `{"path":"app.ini","content":"key = [secret]"}`)}},
	} {
		t.Run(name, func(t *testing.T) {
			p := withModel(t, c.source, usingTools(c.calls...))
			if strings.Contains(c.source, "mcp:") {
				server := clitest.Tool(t, filepath.Join(os.Getenv("BATON_TEST_TOOLS"), "mcp-server-filesystem"))
				p.Configure(fmt.Sprintf("[mcp.files]\ncommand = [%q, '.']", server))
			}
			p.Write("app.ini", text)
			p.Run("run", "w", "--allow", "shell").Exits(0).Prints("would lose the key")
			wantEqual(t, "the file", p.Read("app.ini"), text)
		})
	}
}

func TestCodeThatOnlyLooksLikeABlankedSecretIsWritten(t *testing.T) {
	p := withModel(t, `return agent('go')`, usingTools(bashCall(`echo 'vault[secret]' > a.js`)))
	p.Run("run", "w", "--allow", "shell").Exits(0)
	wantEqual(t, "the file", p.Read("a.js"), "vault[secret]\n")
}

func TestEachAnswerThatIsBlankedGetsANotice(t *testing.T) {
	p := withModel(t, listsSecret+`return [await agent('one', { label: 'url' }), await agent('is it postgres?', { label: 'url' })]`,
		func(modelRequest) modelReply { return modelReply{Text: "postgres://localhost"} })
	p.Env = append(p.Env, "LISTED=postgres")
	result := p.Run("run", "w").Exits(0).Says("call 1: url holds", "call 2: url holds", "what is sent to url holds")
	wantNoPieceOf(p, result, "postgres")
}

func TestAPDFThatHoldsASecretIsNotSent(t *testing.T) {
	p := withModel(t, `return agent('look', { attach: ['a.pdf'] })`, clitest.Echo)
	p.Write("a.pdf", "%PDF-1.4\n("+clitest.Key+")\n%%EOF\n")
	p.Run("run", "w").Exits(1).Says("a.pdf holds a provider key")
	wantEqual(t, "requests", len(p.Server.Requests()), 0)
}

func TestAKeyInAServersLongErrorIsNotCutInTwo(t *testing.T) {
	p := withModel(t, `return agent('x')`, func(modelRequest) modelReply {
		return modelReply{Status: http.StatusBadRequest, ErrorMessage: strings.Repeat("word ", 98) + clitest.Key}
	})
	wantNoPieceOf(p, p.Run("run", "w").Exits(1), clitest.Key)
}
