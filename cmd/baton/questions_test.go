package main

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/cmd/internal/clitest"
)

func TestAQuestionTakesOneAnswerAndRecordsWhoGaveIt(t *testing.T) {
	p := withModel(t, `return ask('Ship?', { options: ['yes', 'no'] })`, clitest.Echo)
	id := p.Run("run", "w", "--json").Exits(4).Outcome().Run
	wantEqual(t, "the journal has a deadline", strings.Contains(p.Read(".baton/runs/"+id+"/journal.jsonl"), "deadline"), false)
	var rivals []*clitest.Process
	for i := range 6 {
		rivals = append(rivals, p.Start("answer", "last", "q1", []string{"yes", "no"}[i%2], "--by", fmt.Sprint("person ", i)))
	}
	winner := -1
	for i, rival := range rivals {
		if rival.Wait().Code == 0 {
			wantEqual(t, "an earlier winner", winner, -1)
			winner = i
		}
	}
	first := fmt.Sprint("by person ", winner)
	for i, rival := range rivals {
		if i != winner {
			rival.Wait().Exits(2).Says(first)
		}
	}
	p.Run("resume", "last").Returns([]string{"yes", "no"}[winner%2])
	p.Run("answer", "last", "Q1", "yes").Exits(2).Says(first)
	p.Run("resume", "last").Exits(0)
	p.Run("show", "last").Prints("answered " + first)

	s := serveProject(p)
	answer := "POST /api/runs/" + s.outcome(202, "POST /api/runs", `{"workflow": "w", "wait": true}`).Run + "/answer"
	s.send(400, answer, `{"question": "q1", "answer": "no", "by": "`+strings.Repeat("x", 101)+`"}`)
	s.send(200, answer, `{"question": "q1", "answer": "no", "by": "당직", "wait": true}`)
	clitest.Contains(t, s.send(409, answer, `{"question": "q1", "answer": "yes"}`), "by 당직")
	clitest.Contains(t, s.send(200, "GET /api/runs/last", ""), `"answer":{"by":"당직"}`)
}

func TestPastItsDeadlineAQuestionGetsItsDefaultOrFails(t *testing.T) {
	p := withModel(t, `return Promise.all([
  ask('A?', { options: ['yes', 'no'], timeout: '2s', default: 'NO' }),
  ask('B?', { timeout: 2000, default: null }),
  ask('C?', { timeout: '2s' }).catch(error => error.kind),
  ask('D?', { timeout: '2d', default: 'late' }),
])`, clitest.Echo)
	asked := p.Run("run", "w", "--json").Exits(4).Says(`then the answer is "no"`).Outcome().Questions
	time.Sleep(time.Until(asked[2].Deadline))
	p.Run("answer", "last", "q1", "yes").Exits(2).Says("time to answer q1 is up")
	left := p.Run("resume", "last", "--json").Exits(4).Outcome().Questions
	wantEqual(t, "open questions", len(left), 1)
	wantEqual(t, "the deadline after a resume", left[0].Deadline, asked[3].Deadline)
	p.Run("answer", "last", left[0].ID, "in time").Exits(0)
	p.Run("resume", "last").Returns(`["no",null,"timeout","in time"]`)
	p.Run("show", "last").Prints("not answered in time")
}

func TestADeadlinePassesWhileOtherWorkGoesOn(t *testing.T) {
	held := newLatch()
	p := withModel(t, `const slow = agent('slow'); await agent(await ask('A?', { timeout: 50, default: 'nobody' })); return slow`, held.holding("slow"))
	run := p.Start("run", "w")
	awaitPrompt(t, p, "nobody")
	held.open()
	run.Wait().Returns("re: slow")

	for details, message := range map[string]string{
		`{ default: 'a' }`:    "needs a timeout",
		`{ timeout: 'soon' }`: "not a duration",
		`{ timeout: 0 }`:      "no time to answer",
		`{ timeout: '1h', options: ['a'], default: 'b' }`: "not an option",
	} {
		p.Workflow("w", "return ask('A?', "+details+")")
		p.Run("run", "w").Exits(1).Says(message)
	}
}

func TestAScriptCanNameItsRun(t *testing.T) {
	p := withModel(t, `return workflow('inner')`, clitest.Echo)
	p.Workflow("inner", `return currentRun`)
	outcome := p.Run("run", "w", "--json").Exits(0).Outcome()
	wantEqual(t, "currentRun", string(outcome.Result), `{"id":"`+outcome.Run+`","workflow":"w","url":null}`)
	p.Workflow("w", `const currentRun = 'mine'; return currentRun`)
	p.Run("run", "w").Returns("mine")
}
