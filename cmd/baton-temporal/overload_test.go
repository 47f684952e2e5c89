package main

import (
	"io"
	"net"
	"sync"
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
)

// A slowLink passes connections on to the server, and holds back what is sent to it while it is locked.
type slowLink struct {
	sync.RWMutex
	address string
}

type heldWriter struct {
	link *slowLink
	to   io.Writer
}

func (w heldWriter) Write(data []byte) (int, error) {
	w.link.RLock()
	defer w.link.RUnlock()
	return w.to.Write(data)
}

func newSlowLink(t *testing.T, server string) *slowLink {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	link := &slowLink{address: listener.Addr().String()}
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", server)
			if err != nil {
				return
			}
			go func() { _, _ = io.Copy(near, far); _ = near.Close() }()
			go func() { _, _ = io.Copy(heldWriter{link, far}, near); _ = far.Close() }()
		}
	}()
	return link
}

// An overloaded server gets to a living worker's heartbeats and reports only after it has timed the activities out.
func TestALivingWorkerThatTimesOutIsNotPaidTwice(t *testing.T) {
	c := newCluster(t)
	c.script(`return Promise.all(['ends unheard', 'goes on'].map(prompt => agent(prompt)))`)
	direct := c.flags[1]
	link, unheard, heard := newSlowLink(t, direct), make(chan struct{}), make(chan struct{})
	c.useAddress(link.address)
	w := c.worker(func(request llmtest.Request) llmtest.Reply {
		if hold(request, unheard); request.Prompt == "goes on" && request.Turn == 1 {
			hold(request, heard)
			return anotherTurn()
		}
		return billedEcho(request)
	})
	c.useAddress(direct)
	run := c.start("--json")
	w.awaitRequests(2)

	link.Lock()
	close(unheard)
	w.process.Expect("done: ends unheard")
	c.awaitStatus("TimedOut", 2)
	link.Unlock()
	close(heard)

	outcome := run.Wait().Outcome()
	expectResult(t, outcome, `["re: ends unheard","re: goes on"]`)
	if sent := len(w.Server.Requests()); sent != 3 {
		t.Fatalf("%d requests were sent, want 3: %q", sent, w.Prompts())
	}
	expectBill(t, outcome, 3)
}
