//go:build unix

package main

import "testing"

const publishTwice = `return agent(steps(bash('echo publish one >>log'), bash('echo publish two >>log')), { label: 'publisher' })`

func TestApprovalsInTheTerminal(t *testing.T) {
	p := ruledProject(t, askToPublish, `return agent(bash('echo publish one >>log'))`)
	l := liveStart(t, p, "run", "w")
	l.see("echo publish one >>log", "○")
	l.press("\x1b[B\r")
	l.ends(0).Prints("[exit code 0]")
	expectLog(t, p, "publish one")
}

func TestBrowserTakesApprovals(t *testing.T) {
	p := ruledProject(inBrowser(t), askToPublish, publishTwice)
	b := openPage(p)
	b.start("w")
	b.see("#question-q1", "publisher", "echo publish one >>log")
	b.choose("#question-q1 [value=run]")
	b.see("#question-q2", "echo publish two >>log")
	b.choose("#question-q2 [value=refuse]")
	b.see("#result", "the person refused")
	expectLog(t, p, "publish one")
}
