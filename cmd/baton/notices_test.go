package main

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/baton/baton/cmd/internal/clitest"
	"github.com/baton/baton/runtime/effect"
)

const (
	chatPath       = "/services/private-part-of-the-address"
	notifySettings = "[notify]\nurl = \"$CHAT_URL\"\n"
)

type post struct {
	effect.Outcome
	Text, Event, URL string
}

// A chat takes a project's notices, at $CHAT_URL.
type chat struct {
	t  testing.TB
	mu sync.Mutex
	// refusals are the statuses with which it answers the next posts.
	refusals []int
	posts    []post
}

func newChat(p *clitest.Project) *chat {
	c := &chat{t: p.T}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c.mu.Lock()
		defer c.mu.Unlock()
		var got post
		if err := json.NewDecoder(r.Body).Decode(&got); err != nil || r.URL.Path != chatPath {
			c.t.Errorf("a post to %s: %v", r.URL.Path, err)
		}
		if len(c.refusals) == 0 {
			c.posts = append(c.posts, got)
			return
		}
		w.WriteHeader(c.refusals[0])
		c.refusals = c.refusals[1:]
	}))
	p.T.Cleanup(server.Close)
	p.Env = append(p.Env, "CHAT_URL="+server.URL+chatPath)
	return c
}

func (c *chat) refuse(statuses ...int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.refusals = statuses
}

// take waits for the posts of some events, and wants no others.
func (c *chat) take(events ...string) (posts []post) {
	c.t.Helper()
	clitest.Eventually(c.t, "notices of "+strings.Join(events, ", "), func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		posts = append(posts, c.posts...)
		c.posts = nil
		return len(posts) >= len(events)
	})
	if !slices.EqualFunc(posts, events, func(got post, event string) bool { return got.Event == event }) {
		c.t.Fatalf("got %+v, want notices of %v", posts, events)
	}
	return posts
}

func TestEachEventIsPostedOnce(t *testing.T) {
	p := withModel(t, `await Promise.all([ask('Ship <!channel>?', { options: ['yes', 'no'] }), ask('Sure?')]); await ask('Last?'); fail('no luck')`, clitest.Echo)
	chat := newChat(p)
	p.Configure(notifySettings)
	p.Run("run", "w", "--dry-run")
	id := p.Run("run", "w", "--json").Exits(4).Outcome().Run
	first := chat.take("waiting")[0]
	clitest.Contains(t, first.Text, "w waits", id, "q1: Ship &lt;!channel&gt;?", "options: yes, no", "q2: Sure?", "baton answer "+id+" q1")
	wantEqual(t, "the question beside the text", first.Questions[0].Question, "Ship <!channel>?")
	p.Run("answer", id, "q1", "yes").Exits(0)
	p.Run("resume", id).Exits(4)
	chat.take()
	p.Run("answer", id, "q2", "yes").Exits(0)
	p.Run("resume", id, "--url", "https://baton.test/").Exits(4)
	clitest.Contains(t, chat.take("waiting")[0].Text, "q3: Last?", "https://baton.test/#/runs/"+id)
	p.Run("answer", id, "q3", "yes").Exits(0)
	p.Run("resume", id).Exits(1)
	clitest.Contains(t, chat.take("failed")[0].Text, "no luck")

	p.Workflow("w", `return parallel([() => agent('a'), () => agent('b'), () => { if (args) throw new Error('odd item') }])`)
	p.Run("run", "w").Exits(0)
	p.Run("run", "w", "--max-calls", "1").Exits(3)
	p.Run("run", "w", "--text", "throw").Exits(5)
	posts := chat.take("stopped", "incomplete")
	clitest.Contains(t, posts[0].Text+posts[1].Text, "cap of 1", "odd item")
	p.Configure(notifySettings + `on = ["done"]`)
	p.Run("run", "w", "--max-calls", "1").Exits(3)
	p.Run("run", "w", "--offline").Exits(0)
	clitest.Contains(t, chat.take("done")[0].Text, "offline")
	p.Configure(notifySettings + `on = ["fialed"]`)
	p.Run("run", "w").Exits(2).Says(`did you mean "failed"`)
}

func TestAQuestionIsPostedWhileOtherBranchesGoOn(t *testing.T) {
	held := newLatch()
	p := withModel(t, `return Promise.all([ask('Go?'), agent('slow')])`, held.holding("slow"))
	chat := newChat(p)
	p.Configure(notifySettings)
	run := p.Start("run", "w")
	wantEqual(t, "status", chat.take("waiting")[0].Status, effect.Running)
	held.open()
	run.Wait().Exits(4)
	chat.take()
}

func TestAFailedPostIsRetriedAndItsAddressStaysSecret(t *testing.T) {
	p := withModel(t, `log(await exec(['sh', '-c', 'echo "[$CHAT_URL]"; cat copy']).then(r => r.stdout)); fail('first')`, clitest.Echo)
	chat := newChat(p)
	p.Write("copy", p.Env[len(p.Env)-1])
	p.Configure("allow = ['exec']\n" + notifySettings)
	chat.refuse(500, 429)
	p.Run("run", "w").Exits(1).Says("[]", "CHAT_URL=")
	chat.take("failed")
	chat.refuse(404)
	result := p.Run("run", "w", "--json").Exits(1).Says("not posted yet", "404")
	if strings.Contains(result.Stderr+p.Read(".baton/runs/"+result.Outcome().Run+"/journal.jsonl"), chatPath) {
		t.Fatal("the address was shown or stored")
	}
	p.Workflow("w", `return 1`)
	p.Run("run", "w").Returns("1")
	wantEqual(t, "the run of the late notice", chat.take("failed")[0].Run, result.Outcome().Run)

	p.Configure("[notify]\nurl = '$UNSET'")
	p.Workflow("w", `return ask('Go?')`)
	p.Run("run", "w").Exits(4).Says("$UNSET is not set")
}
