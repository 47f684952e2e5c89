package main

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/baton/baton/cmd/internal/clitest"
)

// withReceiver returns a project whose script can call post(text, options), and the site that it posts to.
func withReceiver(t *testing.T, handler http.HandlerFunc) (_ *clitest.Project, _ *site, write func(source string)) {
	p, receiver := withModel(t, "", clitest.Echo), newSite(t, handler)
	allowHosts(p, receiver.URL)
	return p, receiver, func(source string) {
		p.Workflow("w", fmt.Sprintf("const url = %q\nconst post = (body, options) => fetch(url, { method: 'POST', body, ...options })\n%s", receiver.URL, source))
	}
}

func accept(http.ResponseWriter, *http.Request) {}

func TestADeedWhoseArgumentChangesGoesToAPerson(t *testing.T) {
	const source = "const draft = await agent(%q)\nawait exec(['sh', '-c', 'echo $0 >> posted', draft], { once: true })"
	p := withModel(t, fmt.Sprintf(source, "first"), clitest.Echo)
	p.Run("run", "w", "--allow", "exec").Exits(0)
	p.Workflow("w", "\n"+fmt.Sprintf(source, "second"))
	p.Run("resume", "last").Exits(4).Says("re: first", "re: second")
	p.Run("answer", "last", "q1", "skip").Exits(0)
	p.Run("resume", "last").Exits(0)
	p.Workflow("w", fmt.Sprintf(source, "third"))
	p.Run("resume", "last").Exits(4)
	p.Run("answer", "last", "q2", "run").Exits(0)
	p.Run("resume", "last").Exits(0)
	p.Run("resume", "last").Exits(0)
	wantEqual(t, "posted", p.Read("posted"), "re: first\nre: third\n")
}

func TestAnIdenticalRequestIsNeverSentAgain(t *testing.T) {
	p, receiver, write := withReceiver(t, accept)
	write(`for (const item of ['b', 'c']) await post('item ' + item)`)
	p.Run("run", "w").Exits(0)
	write(`for (const item of ['a', 'b', 'c']) { await fs.write('last', item); await post('item ' + item) }`)
	p.Run("resume", "last").Exits(4).Says("item a", "item b")
	p.Run("answer", "last", "q1", "run").Exits(0)
	p.Run("resume", "last").Exits(0)
	p.Run("resume", "last").Exits(0)
	wantEqual(t, "requests", receiver.log(), "POST / item b; POST / item c; POST / item a")
}

func TestAnIdenticalCommandIsNotRunAgainForAnotherDeed(t *testing.T) {
	const source = `for (const item of [...%q]) await exec(['sh', '-c', 'printf $0 >> posted', item], { once: 'post ' + item })`
	p := withModel(t, fmt.Sprintf(source, "bc"), clitest.Echo)
	p.Run("run", "w", "--allow", "exec").Exits(0)
	p.Workflow("w", fmt.Sprintf(source, "abc"))
	p.Run("resume", "last").Exits(0)
	p.Run("resume", "last").Exits(0)
	wantEqual(t, "posted", p.Read("posted"), "bca")
}

func TestARefusedRequestCanBeSentAgain(t *testing.T) {
	var requests atomic.Int32
	p, receiver, write := withReceiver(t, func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1)%2 == 1 {
			w.WriteHeader(http.StatusTooManyRequests)
		}
	})
	write(`if (!(await post('text')).ok) fail('refused')`)
	p.Run("run", "w").Exits(1)
	p.Run("resume", "last").Exits(4)
	p.Run("answer", "last", "q1", "run").Exits(0)
	p.Run("resume", "last").Exits(0)
	wantEqual(t, "requests", len(receiver.requests()), 2)

	write(`if (!(await post('text')).ok) await post('text'); fail('for another reason')`)
	p.Run("run", "w").Exits(1)
	p.Run("resume", "last").Exits(1)
	wantEqual(t, "requests, with a script that tries again by itself", len(receiver.requests()), 4)
}

func TestOnlyWhatTheScriptReadsOfAResponseCounts(t *testing.T) {
	var requests, version atomic.Int32
	p, _, write := withReceiver(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-Request-Id", fmt.Sprint(requests.Add(1)))
		w.Header().Set("Etag", fmt.Sprint(version.Load()/2))
		fmt.Fprint(w, version.Load()%2)
	})
	write(`const page = await fetch(url); await page.text(); page.headers.get('ETag'); return ask('Fine?')`)
	p.Run("run", "w").Exits(4)
	for question, next := range []int32{1, 3} {
		p.Run("answer", "last", fmt.Sprint("q", question+1), "yes").Exits(0)
		p.Run("resume", "last").Returns("yes")
		p.Run("resume", "last").Returns("yes")
		version.Store(next)
		p.Run("resume", "last").Exits(4)
	}
}
