package mcpserver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/baton/baton/cmd/internal/child"
	"github.com/baton/baton/cmd/internal/plain"
	"github.com/baton/baton/cmd/internal/view"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

// heartbeat is the longest silence during a call.
const heartbeat = 10 * time.Second

// start runs a workflow. If the same request has not had its outcome, it takes up that run instead: a client
// that retries must not pay twice.
func (s *server) start(ctx context.Context, call *mcp.CallToolRequest, workflow string, args json.RawMessage) (*mcp.CallToolResult, error) {
	key := request{workflow, effect.Hash(args)}
	s.mu.Lock()
	earlier := s.unanswered[key]
	delete(s.unanswered, key)
	s.mu.Unlock()

	run, err := s.startOrContinue(ctx, earlier, workflow, args)
	if err != nil {
		s.remember(key, earlier)
		return refusal(err), nil
	}
	return s.await(ctx, call, run, func(cancelled bool) { s.remember(key, unansweredRun{run, cancelled}) })
}

func (s *server) startOrContinue(ctx context.Context, earlier unansweredRun, workflow string, args json.RawMessage) (*child.Run, error) {
	if earlier.cancelled {
		earlier.Stop()
	}
	// Once someone has resumed that run, its result has had a taker, and this request is a new one.
	if earlier.Run == nil || !earlier.Begun() || s.runner.Place.History().Summary(earlier.ID()).Attempts != earlier.Attempt() {
		return s.runner.Start(workflow, args)
	}
	if earlier.cancelled {
		return s.runner.Resume(ctx, earlier.ID(), runtime.Caps{})
	}
	return earlier.Run, nil
}

func (s *server) remember(key request, run unansweredRun) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if run.Run != nil {
		s.unanswered[key] = run
	}
}

// takeUnanswered returns the run with an ID that was left going, if there is one, and the request that it is for.
func (s *server) takeUnanswered(id string) (request, *child.Run) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, run := range s.unanswered {
		if run.ID() == id && !run.cancelled {
			delete(s.unanswered, key)
			if s.runner.Place.History().Summary(id).Attempts == run.Attempt() {
				return key, run.Run
			}
		}
	}
	return request{}, nil
}

func (s *server) resume(ctx context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	var input struct{ Run string }
	_ = json.Unmarshal(call.Params.Arguments, &input) // Any other shape leaves it empty.
	if input.Run == "" {
		return refusal(errors.New(`give the id of the run as text, in "run"`)), nil
	}
	id, err := s.runner.Find(input.Run)
	if err != nil {
		return refusal(err), nil
	}
	// A run that failed while nobody waited must report that, not be tried again.
	key, run := s.takeUnanswered(id)
	if run == nil {
		if status := s.runner.Place.History().Summary(id).Status; status == effect.Running || status == effect.Done {
			return s.follow(ctx, call, id), nil
		}
		if run, err = s.runner.Resume(ctx, id, runtime.Caps{}); err != nil {
			return refusal(err), nil
		}
		key = request{workflow: resumeToolName, args: id}
	}
	return s.await(ctx, call, run, func(cancelled bool) { s.remember(key, unansweredRun{run, cancelled}) })
}

// follow waits for a run that is not this call's to stop.
func (s *server) follow(ctx context.Context, call *mcp.CallToolRequest, id string) *mcp.CallToolResult {
	waiting, cancel := context.WithTimeout(ctx, s.longestWait)
	defer cancel()
	follower := s.runner.Follow(id)
	switch err := report(waiting, call, follower); {
	case errors.Is(err, context.DeadlineExceeded):
		return stillGoing(&follower.Run)
	case err != nil:
		return refusal(err)
	}
	return s.resultOf(*follower.Outcome)
}

// await gives a run's outcome, or says that the run is still going. If the caller cancels, it stops the run. In
// both of those cases it first calls keep.
func (s *server) await(ctx context.Context, call *mcp.CallToolRequest, run *child.Run, keep func(cancelled bool)) (*mcp.CallToolResult, error) {
	waiting, cancel := context.WithTimeout(ctx, s.longestWait)
	defer cancel()
	follower := s.runner.Follow(run.ID())
	if run.Begun() && call.Params.GetProgressToken() != nil {
		_ = report(waiting, call, follower) // The outcome says what went wrong.
	}
	outcome, err := run.Wait(waiting)
	if err == nil {
		return s.resultOf(outcome), nil
	}
	cancelled := ctx.Err() != nil
	if keep(cancelled); cancelled {
		run.Stop()
		return nil, err
	}
	if _, err := follower.Poll(); err != nil {
		return refusal(err), nil
	}
	return stillGoing(&follower.Run), nil
}

// report follows an attempt to its end, and tells the client of its progress if it has asked.
// The protocol wants a figure that always rises, and how many calls a script will make is not known, so
// the figure counts notifications and the message counts calls.
func report(ctx context.Context, call *mcp.CallToolRequest, follower *view.Follower) error {
	last := mcp.ProgressNotificationParams{ProgressToken: call.Params.GetProgressToken()}
	var sent time.Time
	return follower.Until(ctx, func(bool) bool {
		if message := progressOf(&follower.Run); last.ProgressToken != nil && (message != last.Message || time.Since(sent) > heartbeat) {
			last.Message, last.Progress, sent = message, last.Progress+1, time.Now()
			_ = call.Session.NotifyProgress(ctx, new(last)) // A client that has left ends the context.
		}
		return follower.Outcome != nil
	})
}

func progressOf(run *view.Run) string {
	all, _ := run.Tallies()
	message := "run " + run.Attempt.Run
	if run.Phase != "" {
		message += ", " + plain.Line(run.Phase, 60)
	}
	message += fmt.Sprintf(": %s of %s", plain.Number(all.Ended()), plain.Count(all.Total, "call"))
	if all.Failed > 0 {
		message += fmt.Sprintf(", %s failed", plain.Number(all.Failed))
	}
	if cost := run.Spent.Bill().CostUSD; cost != nil && *cost > 0 {
		message += ", " + plain.Cost(cost)
	}
	return message
}
