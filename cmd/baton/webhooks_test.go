//go:build unix

package main

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/baton/baton/cmd/internal/clitest"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

const (
	hookKey         = "a key for signing deliveries"
	webhookSettings = "[[webhook]]\nname = 'issues'\nworkflow = 'w'\nsecret = '$HOOK_KEY'\n"
)

var hookSecret = "whsec_" + base64.StdEncoding.EncodeToString([]byte(hookKey))

func macOf(key, content string) []byte {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(content))
	return mac.Sum(nil)
}

// fromGitHub returns pairs of headers.
func fromGitHub(id, body string) []string {
	return []string{"Authorization", "", "X-GitHub-Event", "issues", "X-GitHub-Delivery", id, "X-Hub-Signature-256", fmt.Sprintf("sha256=%x", macOf(hookSecret, body))}
}

func fromStandard(id, body string, at time.Time) []string {
	signature := base64.StdEncoding.EncodeToString(macOf(hookKey, fmt.Sprint(id, ".", at.Unix(), ".", body)))
	return []string{"Authorization", "", "webhook-id", id, "webhook-timestamp", fmt.Sprint(at.Unix()), "webhook-signature", "v1,b2xk v1," + signature}
}

func withWebhook(p *clitest.Project, settings string) {
	p.Write(".env", "HOOK_KEY="+hookSecret+"\n")
	p.Configure(settings + webhookSettings)
}

func (s *servedProject) deliver(body string, headers []string) (run string) {
	s.T.Helper()
	var reply struct{ Run string }
	if err := json.Unmarshal([]byte(s.send(202, "POST /hooks/issues", body, headers...)), &reply); err != nil {
		s.T.Fatal(err)
	}
	return reply.Run
}

func (s *servedProject) ended(run string) effect.Outcome {
	s.T.Helper()
	return s.outcome(200, "GET /api/runs/"+run+"?wait=true", "")
}

func storedRuns(p *clitest.Project) (runs []runtime.Summary) {
	p.T.Helper()
	p.Run("runs", "--json").Exits(0).Decode(&runs)
	return runs
}

func TestAWebhookStartsOneRunForEachSignedDelivery(t *testing.T) {
	p := withModel(t, `return [args, (await exec(['sh', '-c', 'printf %s "$HOOK_KEY"'])).stdout]`, clitest.Echo)
	withWebhook(p, "")
	s := serveProject(p, "--allow", "exec")
	stored := func() (names string) {
		_ = filepath.WalkDir(p.Path(".baton"), func(path string, _ fs.DirEntry, _ error) error {
			names += path + "\n"
			return nil
		})
		return names
	}
	const body = `{"type":"opened","workflow":"other","args":"--allow=shell","title":"가"}`
	before := stored()
	s.send(401, "POST /hooks/issues", body)
	s.send(401, "POST /hooks/issues", body+" ", fromGitHub("1", body)...)
	s.send(401, "POST /hooks/issues", body, append(fromStandard("1", body, time.Now()), "webhook-id", "2")...)
	s.send(401, "POST /hooks/issues", body, fromStandard("1", body, time.Now().Add(-6*time.Minute))...)
	s.send(401, "POST /hooks/issues", body, fromStandard("1", body, time.Now().Add(time.Hour))...)
	s.send(400, "POST /hooks/issues", "plain words", fromGitHub("1", "plain words")...)
	s.send(404, "POST /hooks/other", body, fromGitHub("1", body)...)
	s.send(404, "GET /hooks/issues", body, fromGitHub("1", body)...)
	large := `"` + strings.Repeat("x", 8<<20) + `"`
	s.send(413, "POST /hooks/issues", large, append(fromGitHub("1", large), "Expect", "100-continue")...)
	wantEqual(t, "files after refusals", stored(), before)

	first := s.deliver(body, fromGitHub("1", body))
	wantEqual(t, "result", string(s.ended(first).Result), `[{"event":"issues","payload":`+body+`},""]`)
	wantEqual(t, "the run of a repeat", s.deliver(body, fromGitHub("1", body)), first)
	standard := s.deliver(body, append(fromStandard("../2", body, time.Now()), "Host", "tunnel.test"))
	clitest.Contains(t, string(s.ended(standard).Result), `"event":"opened"`)
	clitest.Contains(t, string(s.ended(s.deliver("[]", fromStandard("4", "[]", time.Now()))).Result), `{"event":"","payload":[]}`)
	form := "payload=" + url.QueryEscape(body)
	clitest.Contains(t, string(s.ended(s.deliver(form, fromGitHub("3", form))).Result), body)
	wantEqual(t, "runs", len(storedRuns(p)), 4)

	p.Run("clean", "--all").Exits(0)
	wantEqual(t, "the run of a repeat after clean", s.deliver(body, fromGitHub("1", body)), first)
	wantEqual(t, "runs", len(storedRuns(p)), 0)
}

func TestADeliveryThatCannotStartIsToldOfAndKept(t *testing.T) {
	p := withModel(t, `return args.payload`, clitest.Echo)
	chat := newChat(p)
	withWebhook(p, notifySettings)
	s := serveProject(p)
	p.Workflow("w", `return (`)
	redelivered, resumed := s.deliver("1", fromGitHub("a", "1")), s.deliver("2", fromGitHub("b", "2"))
	clitest.Contains(t, chat.take("failed", "failed")[0].Text, "w.js:1")
	wantEqual(t, "status", s.ended(redelivered).Status, effect.Invalid)
	p.Run("show", resumed).Exits(2).Says("w.js:1")
	p.Workflow("w", `return args.payload`)
	wantEqual(t, "result", string(s.ended(s.deliver("1", fromGitHub("a", "1"))).Result), "1")
	wantEqual(t, "result", string(s.outcome(200, "POST /api/runs/"+resumed+"/resume", `{"wait": true}`).Result), "2")
}

// Every other kill takes the server's runs with it. A sender repeats a delivery until it is acknowledged.
func TestNoKillOfTheServerLosesOrDoublesADelivery(t *testing.T) {
	deliveries, kills := sized(45, 1000), sized(4, 10)
	ids := deliveries * 2 / 3
	p := withModel(t, `return agent('second ' + await agent('first ' + args.payload))`, func(r modelRequest) modelReply {
		return modelReply{Text: strings.Fields(r.Prompt)[1], Delay: 10 * time.Millisecond}
	})
	withWebhook(p, "")
	var address atomic.Pointer[string]
	start := func() *clitest.Process {
		command := p.Command("serve", "--listen", "0")
		command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		process := p.StartCommand(command)
		t.Cleanup(func() { _ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL) })
		clitest.Eventually(t, "the link", func() bool { return strings.Contains(process.Stdout.String(), "#") })
		address.Store(new(strings.Split(process.Stdout.String(), "#")[0] + "hooks/issues"))
		return process
	}
	server := start()

	var runOf sync.Map
	var senders sync.WaitGroup
	random, toSend := rand.New(rand.NewPCG(1, 2)), make(chan string)
	for range 6 {
		senders.Go(func() {
			for id := range toSend {
				run := ""
				for ; run == "" && t.Context().Err() == nil; time.Sleep(5 * time.Millisecond) {
					run = tryDelivery(*address.Load(), id)
				}
				if first, _ := runOf.LoadOrStore(id, run); first != run {
					t.Errorf("delivery %s has the runs %s and %s", id, first, run)
				}
			}
		})
	}
	for sent, number := range random.Perm(deliveries) {
		toSend <- fmt.Sprint(number % ids)
		if every := deliveries / kills; sent%every == every/2 {
			requests := len(p.Server.Requests())
			for waited := 0; len(p.Server.Requests()) == requests && waited < 500; waited++ {
				time.Sleep(2 * time.Millisecond)
			}
			_ = syscall.Kill(server.Cmd.Process.Pid*[]int{1, -1}[sent/every%2], syscall.SIGKILL)
			server.Wait()
			server = start()
		}
	}
	close(toSend)
	senders.Wait()
	for left := ids; left > 0; {
		before := left
		clitest.Eventually(t, "a run to end", func() bool {
			jobs, _ := filepath.Glob(p.Path(".baton/serve/jobs/??????????.??????????"))
			left = len(jobs)
			return left < before
		})
	}

	history, runs, resumed := runtime.History{Root: p.Dir}, storedRuns(p), 0
	wantEqual(t, "runs", len(runs), ids)
	sent := map[string]int{}
	for _, prompt := range p.Prompts() {
		sent[prompt]++
	}
	for id := range ids {
		run, _ := runOf.Load(fmt.Sprint(id))
		wantEqual(t, "status", history.Summary(run.(string)).Status, effect.Done)
		resumed += history.Summary(run.(string)).Attempts - 1
		// A request may come again only if its answer never reached the journal.
		labels, announced, answered := map[int]string{}, map[string]int{}, map[string]bool{}
		_, _ = history.Events(run.(string), 0, nil, func(event effect.Event) error {
			label := labels[event.Call]
			switch {
			case event.Type == effect.EventQueued:
				labels[event.Call] = event.Label
			case event.Type == effect.EventReserved && answered[label]:
				t.Errorf("%s was sent after it had its answer", label)
			case event.Type == effect.EventReserved:
				announced[label]++
			case event.Type == effect.EventFinished:
				answered[label] = true
			}
			return nil
		})
		for _, prompt := range []string{fmt.Sprint("first ", id), fmt.Sprint("second ", id)} {
			if !answered[prompt] || sent[prompt] == 0 || sent[prompt] > announced[prompt] {
				t.Errorf("%s was sent %d times, and its run knows of %d", prompt, sent[prompt], announced[prompt])
			}
		}
	}
	repeated := len(p.Prompts()) - 2*ids
	t.Logf("%d deliveries of %d ids, %d kills: %d resumes, %d requests that a kill cut off were sent again", deliveries, ids, kills, resumed, repeated)
	if repeated > resumed || resumed > 4*kills {
		t.Error("more was repeated than the kills can have cut off")
	}
	server.Signal(os.Interrupt).Wait().Exits(0)
}

// tryDelivery returns "" unless the delivery is acknowledged.
func tryDelivery(address, id string) (run string) {
	request, _ := http.NewRequest(http.MethodPost, address, strings.NewReader(id))
	for headers := fromGitHub(id, id); len(headers) > 0; headers = headers[2:] {
		request.Header.Set(headers[0], headers[1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	var reply struct{ Run string }
	_ = json.NewDecoder(response.Body).Decode(&reply)
	return reply.Run
}
