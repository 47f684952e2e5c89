package agent

import (
	"errors"
	"fmt"
	"strings"

	"github.com/baton/baton/bindings/internal/final"
	"github.com/baton/baton/bindings/llm"
	"github.com/baton/baton/runtime/effect"
)

var (
	errWrittenCall = errors.New("it holds a tool call written as text, which runs nothing")
	errEmpty       = errors.New("it was empty")
	// An answer given beside a tool call that then failed was given on false grounds.
	errBesideFailure = errors.New("it came with a tool call that failed")
)

// A checkProblem is what the script's check found.
type checkProblem string

func (p checkProblem) Error() string { return string(p) }

// answerText returns the answer as the model wrote it.
func (r *reply) answerText() string {
	if len(r.Calls) > 0 {
		return r.Calls[len(r.Calls)-1].Input
	}
	return r.Text
}

// readAnswer returns the answer in the open reply, or what is wrong with the text that was meant as one.
// A reply that only uses tools has neither.
func (c *conversation) readAnswer() (answer any, said string, problem error) {
	r := c.open
	switch {
	case len(r.Calls) > 0 || r.UsesTools:
		return c.readSubmissions()
	case r.Submitted && c.format.schema != nil:
		answer, problem = c.fromSubmission(r.Text)
	default:
		answer, problem = c.fromText(r.Text)
	}
	for _, unmeant := range []error{errWrittenCall, errEmpty} {
		if r.Unmeant == unmeant.Error() && (c.format.schema == nil || problem != nil) {
			problem = unmeant
		}
	}
	// The parsed fields of a contract leave out whatever came before the FINAL line.
	if (problem != nil || c.format.contract != nil) && c.openReplyIsNew() {
		c.record("assistant", r.Text)
	}
	if problem != nil {
		return nil, r.Text, problem
	}
	if answer == "" {
		c.host.Notice(fmt.Sprintf("%s gave an empty answer", c.model))
	}
	return answer, r.Text, nil
}

// readSubmissions returns the last valid answer among the open reply's calls, or else the last problem.
func (c *conversation) readSubmissions() (answer any, said string, problem error) {
	for _, call := range c.open.Calls {
		if !c.submits(call) {
			continue
		}
		if value, wrong := c.fromSubmission(call.Input); wrong == nil {
			answer = value
			said = call.Input
			problem = nil
		} else if answer == nil {
			said = call.Input
			problem = wrong
			if c.openReplyIsNew() {
				c.host.Record(effect.Step{Kind: "tool_call", Tool: submitTool, Text: call.Input})
			}
		}
	}
	return answer, said, problem
}

func (c *conversation) submits(call toolCall) bool {
	return c.format.schema != nil && c.meantTool(call.Name) == submitTool
}

// checkMeant finds a reply that was not meant as the answer.
func (c *conversation) checkMeant(response llm.Response, offered []llm.Tool) error {
	// An empty reply takes a few tokens. More were reasoning, or a tool call that Ollama could not parse.
	const emptyTokens = 8
	names := toolNames(offered)
	blank := strings.TrimSpace(response.Text) == ""
	reasoned := response.Reasoned || response.Thinking != ""
	switch {
	case len(names) > 0 && (final.WrittenToolCall(response.Text, names) || blank && final.WrittenToolCall(response.Thinking, names)):
		return errWrittenCall
	case blank && c.format.isText() && (reasoned && !c.askedAgain || !reasoned && response.Usage.Output > emptyTokens && c.model.SwallowsCalls()):
		return errEmpty
	}
	return nil
}

// correct tells the model what is wrong with the open reply. Past the limit the call fails, with the correction
// saved: a resume then asks once more, and does not fail again on the same reply.
func (c *conversation) correct(problem error, said string) error {
	var told correction
	_, byScript := errors.AsType[checkProblem](problem)
	switch {
	case byScript:
		told.Text = fmt.Sprintf("Your answer was not accepted: %s\nPut that right, then give the whole answer again.", problem)
	case errors.Is(problem, errBesideFailure):
		told.Text = "Not accepted, because another tool call failed. Deal with that, then submit again."
	case errors.Is(problem, errEmpty) || errors.Is(problem, errWrittenCall) && (c.corrections == 0 || c.format.schema == nil):
		told.Text = fmt.Sprintf("Your reply was not accepted: %s. To use a tool, make a real tool call. Otherwise give your answer.", problem)
	default:
		c.formOnly = true
		told = correction{c.format.correction(problem, c.answerTool()), true}
	}
	c.record("correction", told.Text)
	if err := c.save(entry{Correction: &told}); err != nil || c.corrections <= mostCorrections {
		return err
	}
	return formatFailure(problem, said)
}
