package main

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
)

// A site is a web server that keeps "METHOD URI BODY" for each request.
type site struct {
	*httptest.Server
	mu   sync.Mutex
	seen []string
}

func newSite(t *testing.T, handler http.HandlerFunc) *site {
	s := &site{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		s.seen = append(s.seen, strings.TrimSpace(fmt.Sprint(r.Method, " ", r.RequestURI, " ", string(body))))
		s.mu.Unlock()
		handler(w, r)
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *site) requests() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.seen)
}

func (s *site) log() string { return strings.Join(s.requests(), "; ") }

func allowHosts(p *clitest.Project, urls ...string) {
	p.Configure(`allow = ["web", "exec"]` + "\n[fetch]\nallow_hosts = [\"" + strings.Join(urls, `", "`) + `"]`)
}

func TestFetchGivesAResponse(t *testing.T) {
	p := withModel(t, `const get = (path, options) => fetch(args.url + path, options)
const why = promise => promise.then(() => 'no error', error => error.message.replace(args.url, ''))
const [data, gone] = [await get('/data?q=a 한'), await get('/gone')]
await fetch(new URL('/form', args.url), { method: 'post', body: new URLSearchParams({ a: '1 2' }) })
return [
  data.ok, data.headers.get('X-Kind'), await data.json(), gone.ok, gone.status, await (await get('/korean')).text(),
  (await get('/moved')).url.endsWith('/data'), (await get('/moved', { redirect: 'manual' })).status,
  await why(gone.json()), await why((await get('/binary')).text()), await why(get('/slow', { timeout: 50 })),
  await why(get('/', { body: 'x' })), await why(get('/', { method: 'POST', body: {} })), await why(fetch('file:///a')),
].join('\n')`, clitest.Echo)
	s := newSite(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/data":
			w.Header().Set("X-Kind", "list")
			fmt.Fprint(w, "\ufeff[7]")
		case "/korean":
			w.Header().Set("Content-Type", "text/plain; charset=euc-kr")
			fmt.Fprint(w, "\xc7\xd1")
		case "/moved":
			http.Redirect(w, r, "/data", http.StatusFound)
		case "/binary":
			fmt.Fprint(w, blankPNG(1, 1))
		case "/slow":
			<-r.Context().Done()
		default:
			http.NotFound(w, r)
		}
	})
	p.Run("run", "w", "url="+s.URL).Exits(1).Says("--allow web")
	p.Run("run", "w", "url="+s.URL, "--allow", "web").Exits(1).Says("allow_hosts")
	allowHosts(p, s.URL)
	p.Write("baton.toml", strings.Replace(p.Read("baton.toml"), `"web", `, "", 1))
	p.Run("graph", "w", "url="+s.URL).Exits(0)
	wantEqual(t, "requests without consent", s.log(), "")

	p.Run("run", "w", "url="+s.URL, "--allow", "web").Exits(0).Prints("true\nlist\n7\nfalse\n404\n한\ntrue\n302\n",
		"with status 404, is not JSON", "image/png, not text", "no whole response after 50ms", "GET takes no body", "JSON.stringify", "must start with http://")
	clitest.Contains(t, s.log(), "GET /data?q=a%20%ED%95%9C;", "POST /form a=1+2;")
}

func TestAChangedPageRunsWhatFollowsAgain(t *testing.T) {
	p := withModel(t, "return agent(await (await fetch(args.url)).text())", clitest.Echo)
	var s *site
	s = newSite(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "version ", 1+len(s.requests())/3) })
	allowHosts(p, s.URL)
	p.Run("run", "w", "url="+s.URL).Returns("re: version 1")
	wantCalls(t, p.Run("resume", "last", "--json").Outcome(), 0, 1)
	p.Run("resume", "last").Returns("re: version 2")
}

func TestAPostIsSentOnce(t *testing.T) {
	const source = `for (const body of ['a', 'b']) await fetch(args.url + '/hook', { method: 'POST', body })
return (await fetch(args.url + '/last', { method: 'POST', body: await agent('hold') })).status`
	model := newLatch()
	p := withModel(t, source, model.holding("hold"))
	s := newSite(t, func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/last" {
			<-r.Context().Done()
		}
	})
	allowHosts(p, s.URL)
	for _, mode := range []string{"--offline", "--dry-run"} {
		p.Run("run", "w", "url="+s.URL, mode).Exits(0).Says("skipped POST")
	}
	process := p.Start("run", "w", "url="+s.URL)
	awaitPrompt(t, p, "hold")
	process.Signal(os.Kill).Wait()
	model.open()
	process = p.Start("resume", "last")
	clitest.Eventually(t, "the last POST", func() bool { return len(s.requests()) == 3 })
	process.Signal(os.Kill).Wait()

	p.Run("resume", "last").Exits(4).Says("POST " + s.URL + "/last")
	p.Run("answer", "last", "q1", "skip").Exits(0)
	p.Run("resume", "last").Returns("200")
	p.Workflow("w", strings.Replace(source, "'b'", "'edited'", 1))
	p.Run("resume", "last").Exits(4).Says("POST " + s.URL + "/hook")
	wantEqual(t, "requests", s.log(), "POST /hook a; POST /hook b; POST /last re: hold")
}

func TestFetchTrustsTheCertificatesNamedInDotEnv(t *testing.T) {
	s := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "trusted") }))
	t.Cleanup(s.Close)
	p := withModel(t, "return [await agent('get', { tools: ['fetch'] }), await fetch(args.url).then(r => r.text(), e => e.message)]", func(r modelRequest) modelReply {
		if r.Turn == 1 {
			return llmtest.Call("fetch", `{"url":"`+s.URL+`"}`)
		}
		return modelReply{Text: r.Last}
	})
	allowHosts(p, s.URL)
	wantEqual(t, "refusals", strings.Count(p.Run("run", "w", "url="+s.URL).Stdout, "unknown authority"), 2)
	p.Write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw})))
	p.Write(".env", "NODE_EXTRA_CA_CERTS=ca.pem\n")
	p.Run("run", "w", "url="+s.URL).Returns(`["trusted","trusted"]`)
}

const hookToken = "t0k/en+for&tests"

func TestASecretThatIsEchoedIsKeptNowhere(t *testing.T) {
	const source = `export const meta = { secrets: ['HOOK_TOKEN'] }
const token = secret('HOOK_TOKEN')
const echoes = []
for (const url of [args.url + '/path/' + token, args.url + '/?key=' + token, args.url.replace('//', '//me:' + token + '@') + '/basic']) {
  const response = await fetch(url, { method: 'POST', headers: { 'X-Token': 'Bearer ' + token } })
  echoes.push(await response.text(), response.url, [...response.headers])
}
echoes.push(await exec(['sh', '-c', 'echo "given=$T inherited=$HOOK_TOKEN"; echo "$T" >&2'], { env: { T: token } }))
log(token, echoes)
await fs.write('echoes.json', JSON.stringify(echoes))
return [echoes, await agent('look', { context: echoes, tools: ['fetch'] })]`
	var s *site
	p := withModel(t, source, func(r modelRequest) modelReply {
		if r.Turn == 1 {
			return llmtest.Call("fetch", `{"url":"`+s.URL+`/leak"}`)
		}
		return modelReply{Text: r.Last}
	})
	var got []string
	s = newSite(t, func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		got = append(got, strings.TrimPrefix(r.URL.Path, "/path/"), r.URL.Query().Get("key"), password, r.Header.Get("X-Token"))
		w.Header().Set("X-Echo", hookToken)
		fmt.Fprint(w, "echo ", hookToken, " ", r.RequestURI, " ", r.Header)
	})
	allowHosts(p, s.URL)
	p.Run("run", "w", "url="+s.URL).Exits(2).Says("HOOK_TOKEN is not set")
	p.Run("check").Exits(0)
	p.Env = append(p.Env, "HOOK_TOKEN="+hookToken)
	result := p.Run("run", "w", "url="+s.URL, "--events", "events.jsonl", "--cache", "cache").Exits(0).Prints("given=[secret] inherited=\\n", "echo [secret]")
	wantEqual(t, "what the server got", fmt.Sprint(got[0], got[5], got[10], got[3]), strings.Repeat(hookToken, 3)+"Bearer "+hookToken)

	places := map[string]string{"output": result.Stdout + result.Stderr}
	for i, request := range p.Server.Requests() {
		places[fmt.Sprint("request ", i)] = string(request.Body)
	}
	_ = filepath.WalkDir(filepath.Dir(p.Dir), func(path string, _ fs.DirEntry, _ error) error {
		content, _ := os.ReadFile(path)
		places[path] = string(content)
		return nil
	})
	for place, text := range places {
		for _, form := range []string{"t0k", base64.StdEncoding.EncodeToString([]byte("me:" + hookToken))[4:20]} {
			if strings.Contains(text, form) {
				t.Errorf("%s holds %s", place, form)
			}
		}
	}

	// Keys hold only the name.
	p.Env = append(p.Env, "HOOK_TOKEN=another-value")
	wantCalls(t, p.Run("resume", "last", "--json").Exits(0).Outcome(), 0, 1)
	wantEqual(t, "requests", len(s.requests()), 4)
}

func TestASecretGoesOnlyWhereItWasSent(t *testing.T) {
	p := withModel(t, `export const meta = { secrets: ['HOOK_TOKEN'] }
const token = secret('HOOK_TOKEN')
const why = async run => { try { await run() } catch (error) { return error.message } }
await fetch(args.url + '/away', { headers: { 'X-Token': token } })
return [
  await why(() => fetch(args.url + '/away?key=' + token)),
  await why(() => agent('use ' + token)), await why(() => session()('x', { context: { token } })),
  await why(() => exec(['echo', token])), await why(() => fs.write('a', token)), await why(() => btoa(token)),
  await why(() => fetch(args.url, { method: 'POST', body: token })), await why(() => secret('HOOK_TOKNE')),
  await why(() => workflow('inner')),
].join('\n')`, clitest.Echo)
	other := newSite(t, func(_ http.ResponseWriter, r *http.Request) {
		if strings.Contains(fmt.Sprint(r.Header), "t0k") {
			t.Errorf("another origin got %v", r.Header)
		}
	})
	s := newSite(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, other.URL+r.RequestURI, http.StatusFound)
	})
	allowHosts(p, s.URL, other.URL)
	p.Write(".env", "HOOK_TOKEN="+hookToken+"\r\n")
	p.Workflow("inner", "export const meta = { secrets: ['OTHER'] }\nreturn 1")
	result := p.Run("run", "w", "url="+s.URL)
	clitest.Contains(t, result.Stdout+result.Stderr, "with a secret in the URL", "cannot be sent to a model", "exec: secret('HOOK_TOKEN') would go out",
		"fetch: secret('HOOK_TOKEN') would go out", "cannot be encoded", `did you mean "HOOK_TOKEN"`, "add OTHER to the meta.secrets")
	wantEqual(t, "at the other origin", other.log(), "GET /away")
	wantEqual(t, "model requests", len(p.Server.Requests()), 0)

	p.Workflow("w", "export const meta = { secrets: ['MOCK_KEY'] }\nreturn 1")
	p.Run("run", "w").Exits(2).Says("provider's key")
}

func TestASandboxedCommandGetsTheVariablesThatItIsGiven(t *testing.T) {
	clitest.Tool(t, "bwrap")
	p := withModel(t, `export const meta = { secrets: ['HOOK_TOKEN'] }
const { stdout } = await exec(['sh', '-c', 'echo $HOOK_TOKEN $MODE'], { env: { HOOK_TOKEN: secret('HOOK_TOKEN'), MODE: 'given' } })
return [stdout, await exec(['true'], { env: { LD_LIBRARY_PATH: '.' } }).catch(error => error.message)]`, clitest.Echo)
	p.Write(".env", "HOOK_TOKEN="+hookToken+"\nMODE=hidden\n")
	p.Run("run", "w", "--sandbox", "--allow", "exec").Exits(0).Prints(`[secret] given\n`, "env cannot set LD_LIBRARY_PATH")
}
