package main

import (
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
)

func TestAResumeKeepsTheFallbacksAnswerWhenTheFirstModelIsBack(t *testing.T) {
	var back atomic.Bool
	p := withModel(t, "return agent('which?', { model: 'strong' })", func(r modelRequest) modelReply {
		if r.Model == "m" && !back.Load() {
			return modelReply{Status: 402}
		}
		return modelReply{Text: r.Model}
	})
	p.Configure("[aliases]\nstrong = [\"mock/m\", \"mock/spare\"]")
	p.Run("run", "w", "--max-cost", "1").Exits(2).Says("mock/spare has no price")
	p.Run("run", "w").Returns("spare").Says("mock/m is out of quota, so mock/spare answers")
	back.Store(true)
	wantCalls(t, resumeLast(p), 0, 1)
	p.Run("show", "last", "1").Prints("reused, mock/spare")
}

func TestProviderSettings(t *testing.T) {
	p := withModel(t, "return [await agent('a'), (await exec(['sh', '-c', 'echo \"<$GATE_TOKEN>\"'])).stdout]", clitest.Echo)
	p.Write(".env", "GATE_TOKEN=a-dummy-gateway-token\n")
	p.Write("baton.toml", "model = [\"own/m\"]\nreply_tokens = 900\n[providers.own]\nbase_url = \""+p.Server.URL+"/v1\"\n"+
		"headers = { x-gate-token = \"$GATE_TOKEN\" }\nconcurrency = 4\ncontext = 8192\n")
	p.Run("run", "w", "--allow", "exec").Returns(`["re: a","<>\n"]`)
	sent := p.Server.Requests()[0]
	wantEqual(t, "header", sent.Header.Get("X-Gate-Token"), "a-dummy-gateway-token")
	clitest.Contains(t, string(sent.Body), `"max_tokens":900`)

	for settings, want := range map[string]string{
		"model = []": "model must be", "[aliases]\na = [1]": "aliases.a must be", "reply_tokens = -1": "reply_tokens must be",
		"[providers.a]\nheaders = \"x\"": "must be a [table]", "[providers.a]\ncontxt = 1": `did you mean "context"`,
	} {
		p.Write("baton.toml", settings)
		p.Run("run", "w").Exits(2).Says(want)
	}
}

func TestAnUnknownModelStopsTheRun(t *testing.T) {
	p := withModel(t, "return parallel(Array.from({ length: 60 }, (_, i) => () => agent('call ' + i)))", func(modelRequest) modelReply {
		return modelReply{Status: 404, ErrorMessage: "model 'm' not found"}
	})
	p.Run("run", "w", "--concurrency", "4").Exits(3).Says("model 'm' not found", "check its name")
	if sent := len(p.Server.Requests()); sent > 4 {
		t.Errorf("%d requests were sent", sent)
	}
}

func TestAnswersThatArriveWhileBatonIsSuspendedAreUsed(t *testing.T) {
	release := newLatch()
	p := withModel(t, "return parallel(['a', 'b', 'c'].map(name => () => agent(name, { stallMs: 2000 })))", func(r modelRequest) modelReply {
		release.wait(r)
		return clitest.Echo(r)
	})
	process := p.Start("run", "w")
	clitest.Eventually(t, "the requests", func() bool { return len(p.Server.Requests()) == 3 })
	process.Signal(syscall.SIGSTOP)
	release.open()
	time.Sleep(2500 * time.Millisecond)
	process.Signal(syscall.SIGCONT).Wait().Returns(`["re: a","re: b","re: c"]`)
}

// serveTLS starts a server with a certificate of its own, which the project's ca.pem holds.
func serveTLS(p *clitest.Project, handler http.Handler) *httptest.Server {
	server := httptest.NewTLSServer(handler)
	p.T.Cleanup(server.Close)
	p.Write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	return server
}

func TestProxyAndCertificatesFromDotEnv(t *testing.T) {
	p := withModel(t, "return agent('a')", clitest.Echo)
	p.Write("baton.toml", "model = \"own/m\"\n[providers.own]\nbase_url = \"http://models.invalid/v1\"\n")
	p.Write(".env", "HTTP_PROXY="+p.Server.URL+"\n")
	p.Run("run", "w").Returns("re: a")

	p.Write("baton.toml", "model = \"own/m\"\n[providers.own]\nbase_url = \""+serveTLS(p, llmtest.Handler(clitest.Echo)).URL+"/v1\"\n")
	p.Run("run", "w").Exits(1).Says("SSL_CERT_FILE")
	for _, name := range []string{"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"} {
		p.Write(".env", name+"="+p.Path("ca.pem")+"\n")
		p.Run("run", "w").Returns("re: a")
	}
}
