package mcpserver

import (
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/baton/baton/cmd/internal/plain"
	"github.com/baton/baton/cmd/internal/progress"
	"github.com/baton/baton/cmd/internal/view"
	"github.com/baton/baton/runtime/effect"
)

func refusal(err error) *mcp.CallToolResult {
	var result mcp.CallToolResult
	result.SetError(err)
	return &result
}

// stillGoing is an error result, so that no caller takes it for the workflow's.
func stillGoing(run *view.Run) *mcp.CallToolResult {
	id := run.Attempt.Run
	result := refusal(fmt.Errorf("there is no result yet (%s). The run is still going: to wait for it, call %s with {\"run\": %q}", progressOf(run), resumeToolName, id))
	result.Meta = mcp.Meta{"baton/run": id, "baton/status": effect.Running}
	return result
}

// resultOf gives the result alone for a run that is done. Any other is an error that says what to do.
func (s *server) resultOf(outcome effect.Outcome) *mcp.CallToolResult {
	result := &mcp.CallToolResult{
		IsError: outcome.Status != effect.Done,
		Meta:    mcp.Meta{"baton/run": outcome.Run, "baton/status": outcome.Status, "baton/usage": outcome.Usage},
	}
	say := func(text string) { result.Content = append(result.Content, &mcp.TextContent{Text: text}) }
	if result.IsError {
		say(s.explain(outcome))
	}
	if len(outcome.Result) > 0 && string(outcome.Result) != "null" {
		say(plain.Value(outcome.Result))
	} else if !result.IsError {
		say("The workflow is done, and returned nothing.")
	}
	if outcome.Offline && outcome.Status != effect.Invalid {
		say("This run was offline: every answer in it is a stand-in, and no model was called.")
	}
	return result
}

func (s *server) explain(outcome effect.Outcome) string {
	const shownFailures = 5
	if outcome.Run == "" {
		return "Nothing was run: " + plain.Problem(outcome.Error)
	}
	var out strings.Builder
	fmt.Fprintf(&out, "Run %s of %s is not done; its status is %s.\n", outcome.Run, outcome.Workflow, outcome.Status)
	if outcome.Error != nil {
		out.WriteString(plain.Problem(outcome.Error))
	}
	for _, failure := range outcome.Failures[:min(len(outcome.Failures), shownFailures)] {
		fmt.Fprintf(&out, "Failed: %s: %s: %s\n", plain.Line(failure.Label, 80), failure.Kind, plain.Line(failure.Message, 200))
	}
	if more := len(outcome.Failures) - shownFailures; more > 0 {
		fmt.Fprintf(&out, "And %s more; `%s show %s --failed` lists them.\n", plain.Number(more), s.command, outcome.Run)
	}
	resume := fmt.Sprintf("call %s with {\"run\": %q}", resumeToolName, outcome.Run)
	switch {
	case outcome.Status == effect.Waiting:
		for _, question := range outcome.Questions {
			fmt.Fprintf(&out, "\n%sRecord the answer with: %s answer %s %s TEXT\n", progress.Question(question), s.command, outcome.Run, question.ID)
		}
		fmt.Fprintf(&out, "\nPut this to the user; do not answer it yourself. Once the answer is recorded, %s.", resume)
	case outcome.AtCap():
		fmt.Fprintf(&out, "What has finished is kept. Only the user can raise a cap: ask them to run `%s resume %s` with a higher one, then %s for the result.", s.command, outcome.Run, resume)
	case outcome.Status == effect.Incomplete:
		fmt.Fprintf(&out, "The result below has null in place of what failed. To retry only that, %s.", resume)
	default:
		fmt.Fprintf(&out, "What has finished is kept. Once the cause is mended, %s.", resume)
	}
	return out.String()
}
