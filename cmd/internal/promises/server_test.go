package promises

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
)

// A server is the model, its batch API and a webhook. Its logs have only what was sent with ownKey.
type server struct {
	*llmtest.Server
	api     string
	batches *llmtest.BatchAPI

	mu sync.Mutex
	// posts is the webhook's log, of the names of steps.
	posts []string
	// Once untilHeld more requests have come, the last is described on held, and waits for release.
	untilHeld int
	held      chan heldRequest
	release   chan struct{}
}

// A heldRequest has the lane that is waiting for it, such as "lane0", or "" if that is unknown.
type heldRequest struct{ lane string }

func newServer(t *testing.T, api string) *server {
	s := &server{api: api}
	s.Server = llmtest.NewServer(s.reply)
	t.Cleanup(s.Close)
	s.batches = s.ServeBatches()
	s.batches.Intercept(func(w http.ResponseWriter, r *http.Request, batchAPI http.Handler) {
		name, isPost := strings.CutPrefix(r.URL.Path, "/hook/")
		if !isPost {
			batchAPI.ServeHTTP(w, r)
		} else if isOwn(r.Header) {
			s.mu.Lock()
			s.posts = append(s.posts, name)
			s.mu.Unlock()
		}
		s.holdIfDue(r.Context().Done(), heldRequest{})
	})
	return s
}

func (s *server) settings() string {
	url := s.URL
	if s.api != llmtest.Anthropic {
		url += "/v1"
	}
	return askRule + "\n" + denyRule + "\n" + fmt.Sprintf(`model = "mock/m"
allow = ["write", "shell", "web"]
reply_tokens = 100
fetch.allow_hosts = [%q]
providers.mock = { base_url = %q, api = %q, key_env = "MOCK_KEY" }
prices."mock/m" = { input = 1, output = 1 }
`, strings.TrimPrefix(s.URL, "http://"), url, s.api)
}

func isOwn(header http.Header) bool {
	return strings.HasSuffix(header.Get("Authorization")+header.Get("X-Api-Key"), ownKey)
}

// hold makes the nth request from now wait until release is called. With 0, none waits.
func (s *server) hold(nth int) (held <-chan heldRequest, release func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.untilHeld = nth
	s.held = make(chan heldRequest, 1)
	released := make(chan struct{})
	s.release = released
	return s.held, sync.OnceFunc(func() { close(released) })
}

func (s *server) holdIfDue(hungUp <-chan struct{}, request heldRequest) {
	s.mu.Lock()
	s.untilHeld--
	due, held, release := s.untilHeld == 0, s.held, s.release
	s.mu.Unlock()
	if due {
		held <- request
		select {
		case <-release:
		case <-hungUp:
		}
	}
}

var (
	tokenPattern = regexp.MustCompile(`~\w+:\d+~`)
	taskPattern  = regexp.MustCompile(`DO ([^"]*?) END`)
	lanePattern  = regexp.MustCompile(`\blane\d\b`)
)

// reply is a function of the conversation alone. It makes the tool calls that the latest message lists between DO and
// END, one in each turn, and then answers with all the tokens that it has seen.
func (s *server) reply(r llmtest.Request) llmtest.Reply {
	if r.Batch == "" {
		s.holdIfDue(r.Context.Done(), heldRequest{lanePattern.FindString(r.Prompt)})
	}
	body := string(r.Body)
	tokens := strings.Join(slices.Compact(slices.Sorted(slices.Values(tokenPattern.FindAllString(body, -1)))), "")
	// Nobody can count the output of a request that a kill cut off, so it is billed next to nothing.
	reply := llmtest.Reply{InputTokens: tokensOf(r) - 1, OutputTokens: 1}

	// An item's answer has nothing of the others in its pack, which depend on what was reused.
	if items := r.Items(); items != nil {
		task, _, _ := strings.Cut(r.Prompt, "<items")
		reply.Text = r.AnswerEach(func(item llmtest.Item) string {
			if item.Text == "only alone" && len(items) > 1 {
				return ""
			}
			return `"` + strings.Join(slices.Compact(slices.Sorted(slices.Values(tokenPattern.FindAllString(task+item.Text, -1)))), "") + `"`
		}).Text
		return reply
	}

	var words []string
	tasks := taskPattern.FindAllStringSubmatch(body, -1)
	if file, isDelegate := strings.CutPrefix(r.Prompt, "Please read "); isDelegate {
		words = []string{"read:" + file}
	} else if name, isErrand := strings.CutPrefix(r.Prompt, "Please publish "); isErrand {
		words = []string{"asked:" + name}
	} else if tasks != nil {
		words = strings.Fields(tasks[len(tasks)-1][1])
	}
	for _, word := range words {
		id := fmt.Sprintf("call_%d_%08x", len(tasks), crc32.ChecksumIEEE([]byte(word)))
		if !strings.Contains(body, id) {
			reply.ToolCalls = []llmtest.ToolCall{toolCall(id, word, tokens)}
			return reply
		}
	}
	reply.Text = "seen " + tokens
	return reply
}

func toolCall(id, word, tokens string) llmtest.ToolCall {
	name, subject, _ := strings.Cut(word, ":")
	input := map[string]string{}
	switch name {
	case "read":
		input["path"] = subject
	case "grep":
		input["path"] = subject
		input["pattern"] = "[0-9]"
	case "write":
		input["path"] = subject
		input["content"] = tokens + "\n"
	case "bash":
		input["command"] = subject
	case "asked", "denied":
		input["command"] = "true && sh " + name + ".sh " + subject
		name = "bash"
	case "errand":
		name = "helper"
		input["task"] = "Please publish " + subject
	case "call":
		name = subject
	case "delegate":
		name = "helper"
		input["task"] = "Please read " + subject
	}
	encoded, _ := json.Marshal(input) // Strings always encode.
	return llmtest.ToolCall{ID: id, Name: name, Input: string(encoded)}
}

func tokensOf(r llmtest.Request) int { return len(r.Body) / 4 }

// billed returns the model requests that the trial's run must pay for. One in a batch counts from its submission.
func (s *server) billed() []llmtest.Request {
	requests := slices.DeleteFunc(s.Requests(), func(r llmtest.Request) bool { return r.Batch != "" })
	for _, batch := range s.batches.Batches() {
		requests = append(requests, batch.Requests...)
	}
	return slices.DeleteFunc(requests, func(r llmtest.Request) bool { return !isOwn(r.Header) })
}

func (s *server) postsSoFar() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.posts)
}
