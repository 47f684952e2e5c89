package main

import (
	"crypto/tls"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
)

// A gateway puts TLS in front of the server, and can be made to fail.
type gateway struct {
	address, authority string

	mu          sync.Mutex
	down        bool
	connections []net.Conn
}

func newGateway(t *testing.T, server string) *gateway {
	lender := httptest.NewTLSServer(http.NotFoundHandler())
	lender.Close()
	listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: lender.TLS.Certificates, NextProtos: []string{"h2"}})
	if err != nil {
		t.Fatal(err)
	}
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw})
	g := &gateway{address: listener.Addr().String(), authority: string(authority)}
	t.Cleanup(func() {
		_ = listener.Close()
		g.setDown(true)
	})
	go func() {
		for front, err := listener.Accept(); err == nil; front, err = listener.Accept() {
			go g.forward(front, server)
		}
	}()
	return g
}

func (g *gateway) forward(front net.Conn, server string) {
	defer front.Close()
	g.mu.Lock()
	down := g.down
	g.connections = append(g.connections, front)
	g.mu.Unlock()
	if down {
		return
	}
	if back, err := net.Dial("tcp", server); err == nil {
		defer back.Close()
		go func() { _, _ = io.Copy(front, back) }()
		_, _ = io.Copy(back, front)
	}
}

func (g *gateway) setDown(down bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.down = down; down {
		for _, connection := range g.connections {
			_ = connection.Close()
		}
	}
}

func TestARunOverTLSOutlastsAnOutage(t *testing.T) {
	c := newCluster(t)
	g := newGateway(t, c.flags[1])
	c.Write("ca.pem", g.authority)
	c.script(`return agent('slow')`)
	cutOff := make(chan struct{})
	w := c.worker(func(request llmtest.Request) llmtest.Reply {
		hold(request, cutOff)
		return billedEcho(request)
	})
	c.useAddress(g.address)
	c.run("--tls").Exits(2).Says("certificate")

	run := c.start("--tls-ca-path", "ca.pem", "--json")
	w.awaitRequests(1)
	g.setDown(true)
	run.Expect("does not answer")
	close(cutOff)
	g.setDown(false)
	outcome := run.Wait().Outcome()
	expectResult(t, outcome, `"re: slow"`)
	expectBill(t, outcome, 1)
}

func TestAServerPassesTheFlagsOnToItsRuns(t *testing.T) {
	c := newCluster(t)
	c.script(`return agent('hello')`)
	c.worker(clitest.Echo)
	serve := c.Start(slices.Concat([]string{"serve", "--listen", "0"}, c.flags)...)
	serve.Expect("Serving")
	clitest.Eventually(t, "the link", func() bool { return strings.HasSuffix(serve.Stdout.String(), "\n") })
	base, token, _ := strings.Cut(strings.TrimSpace(serve.Stdout.String()), "#token=")
	request, err := http.NewRequest(http.MethodPost, base+"api/runs", strings.NewReader(`{"workflow":"w","wait":true}`))
	if err != nil {
		t.Fatal(err)
	}
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	clitest.Contains(t, string(body), `"re: hello"`)
}
