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
	"github.com/baton/baton/runtime/effect"
)

// heartbeat is the longest silence during a call. Clients extend their time limit on each notification.
const heartbeat = 10 * time.Second

// start runs a workflow. If the same request was cut off before, it continues that run instead: a client
// that retries after its time limit must not pay twice.
func (s *server) start(ctx context.Context, call *mcp.CallToolRequest, workflow string, args json.RawMessage) (*mcp.CallToolResult, error) {
	key := request{workflow, effect.Hash(args)}
	s.mu.Lock()
	earlier := s.cutOff[key]
	delete(s.cutOff, key)
	s.mu.Unlock()

	run, err := s.startOrContinue(ctx, earlier, workflow, args)
	if err != nil {
		s.remember(key, earlier)
		return refusal(err), nil
	}
	outcome, err := s.await(ctx, call, run)
	if err != nil {
		s.remember(key, run)
		run.Stop()
		return nil, err
	}
	return s.resultOf(outcome), nil
}

func (s *server) startOrContinue(ctx context.Context, earlier *child.Run, workflow string, args json.RawMessage) (*child.Run, error) {
	if earlier != nil {
		earlier.Stop()
		// Once someone has resumed that run, its result has had a taker, and this request is a new one.
		if earlier.Begun() && s.runner.Place.History().Summary(earlier.ID()).Attempts == earlier.Attempt() {
			return s.runner.Resume(ctx, earlier.ID())
		}
	}
	return s.runner.Start(workflow, args)
}

func (s *server) remember(key request, run *child.Run) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if run != nil {
		s.cutOff[key] = run
	}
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
	if status := s.runner.Place.History().Summary(id).Status; status == effect.Running || status == effect.Done {
		follower := s.runner.Follow(id)
		if err := report(ctx, call, follower); err != nil {
			return refusal(err), nil
		}
		return s.resultOf(*follower.Outcome), nil
	}
	run, err := s.runner.Resume(ctx, id)
	if err != nil {
		return refusal(err), nil
	}
	outcome, err := s.await(ctx, call, run)
	if err != nil {
		run.Stop()
		return nil, err
	}
	return s.resultOf(outcome), nil
}

func (s *server) await(ctx context.Context, call *mcp.CallToolRequest, run *child.Run) (effect.Outcome, error) {
	if run.Begun() && call.Params.GetProgressToken() != nil {
		_ = report(ctx, call, s.runner.Follow(run.ID())) // The outcome says what went wrong.
	}
	return run.Wait(ctx)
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
