package eval

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/bindings"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

const (
	agentOp, execOp, askOp = "agent", "exec", "ask"
	// replyField carries a call's reply from where it is chosen, in the script's order, to where it is given.
	replyField = "scriptedReply"
)

// A script gives one run of a case its replies.
type script struct {
	// standIns keep the conversations of sessions, and of agents that use the script's functions.
	standIns *bindings.Standard
	scripted bool

	mu      sync.Mutex
	entries []entry
	// names are the labels and roles that were looked up.
	names []string
	// mistake is the first fault found in the replies themselves.
	mistake error
	// asking is the label of the latest question, and labels those of all, by their IDs.
	asking string
	labels map[string]string
}

func newScript(c Case, standIns *bindings.Standard) *script {
	return &script{standIns: standIns, scripted: c.scripted, entries: slices.Clone(c.replies), labels: map[string]string{}}
}

func (s *script) take(label, role string) (gjson.Result, error) {
	s.mu.Lock()
	s.names = append(s.names, label, role)
	reply, err := take(s.entries, label, role)
	s.mu.Unlock()
	return reply, s.fault(err)
}

// fault keeps a mistake in the replies, and returns it as a stop, so that the workflow cannot catch it.
func (s *script) fault(err error) error {
	if err == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.mistake = cmp.Or(s.mistake, err)
	return effect.Stopf(effect.KindConfig, "%v", err)
}

// answer has the replies stand in for agents and commands.
func (s *script) answer(handlers map[string]effect.Handler) {
	handlers[agentOp] = s.wrap(handlers[agentOp], s.answerAgent)
	handlers[execOp] = s.wrap(handlers[execOp], s.answerCommand)
}

type answerer func(context.Context, effect.Host, effect.Request, gjson.Result) (any, error)

func (s *script) wrap(inner effect.Handler, answer answerer) effect.Handler {
	return effect.Handler{
		Resolve: func(call effect.Call) (effect.Request, error) {
			request, err := inner.Resolve(call)
			if err != nil {
				return request, err
			}
			request.Label = cmp.Or(call.Label, request.Label)
			reply, err := s.take(request.Label, cmp.Or(call.Role, request.Role))
			if reply = replyForItem(request, reply); reply.Exists() {
				request.Fields[replyField] = json.RawMessage(reply.Raw)
			}
			return request, err
		},
		Perform: func(ctx context.Context, host effect.Host, request effect.Request) (any, error) {
			if reply, scripted := request.Fields[replyField]; scripted {
				return answer(ctx, host, request, gjson.ParseBytes(reply))
			}
			return inner.Perform(ctx, host, request)
		},
	}
}

func (s *script) answerAgent(ctx context.Context, host effect.Host, request effect.Request, reply gjson.Result) (any, error) {
	settle, err := host.Reserve(ctx, effect.Usage{})
	if err != nil {
		return nil, err
	}
	settle(effect.Usage{})
	if failure := failureOf(reply); failure != nil {
		return nil, failure
	}
	var outcome bindings.Part
	if calls := reply.Map()[callsKey]; !calls.Exists() {
		outcome.Answer, err = answerOf(request, reply)
	} else if json.Unmarshal([]byte(calls.Raw), &outcome.Calls) != nil || len(outcome.Calls) == 0 {
		err = s.fault(fmt.Errorf(`%s, in the replies to %q, must be a list such as [{"name": "lookup", "input": {"id": 1}}]`, callsKey, request.Label))
	}
	if err != nil {
		return nil, err
	}
	return s.standIns.Give(ctx, host, request, outcome)
}

func answerOf(request effect.Request, reply gjson.Result) (any, error) {
	text := reply.String()
	if request.Fields["final"] != nil && reply.IsObject() {
		text = "FINAL: " + strings.ReplaceAll(reply.Raw, "<", `\u003c`)
	} else if reply.Type != gjson.String {
		text = reply.Raw
	}
	// Where a schema takes a string, a string is the value, not JSON to be read.
	if reply.Type == gjson.String && request.Fields["schema"] != nil {
		if value, err := bindings.ReadAnswer(request, reply.Raw); err == nil {
			return value, nil
		}
	}
	value, err := bindings.ReadAnswer(request, text)
	if err != nil {
		return nil, &effect.Failure{Kind: effect.KindFormat, Message: "the scripted answer does not fit: " + err.Error(), Text: text}
	}
	return value, nil
}

func (s *script) answerCommand(_ context.Context, _ effect.Host, request effect.Request, reply gjson.Result) (any, error) {
	if failure := failureOf(reply); failure != nil {
		return nil, failure
	}
	var result struct {
		Code   int    `json:"code"`
		Stdout string `json:"stdout"`
		Stderr string `json:"stderr"`
	}
	decoder := json.NewDecoder(strings.NewReader(reply.Raw))
	decoder.DisallowUnknownFields()
	if reply.Type == gjson.String {
		result.Stdout = reply.Str
	} else if decoder.Decode(&result) != nil {
		return nil, s.fault(fmt.Errorf(`%q is a command, so its reply is its output, or {"code": 1, "stdout": "...", "stderr": "..."}`, request.Label))
	}
	if result.Code != 0 && string(request.Fields["check"]) == "true" {
		failure := effect.Failf(kindExit, "%s exited with code %d", request.Label, result.Code)
		failure.Details = map[string]any{"code": result.Code, "stdout": result.Stdout, "stderr": result.Stderr}
		return nil, failure
	}
	return result, nil
}

// follow learns the label of each question, which the question itself does not carry.
func (s *script) follow(event effect.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if event.Type == effect.EventQueued && event.Op == askOp {
		s.asking = event.Label
	} else if event.Type == effect.EventAsked {
		s.labels[event.Question.ID] = s.asking
	}
}

// ask answers as a person would. A question without a reply waits.
func (s *script) ask(_ context.Context, question effect.Question) (string, error) {
	s.mu.Lock()
	label := s.labels[question.ID]
	s.mu.Unlock()
	reply, err := s.take(label, askOp)
	if err != nil || !reply.Exists() {
		return "", cmp.Or(err, errors.New("nobody is there"))
	}
	answer, err := runtime.CheckAnswer(question, reply.String())
	if err != nil {
		err = s.fault(fmt.Errorf("the reply to %q: %w", label, err))
	}
	return answer, err
}

// inOneLane queues file operations with the other calls. With one slot, results then arrive in the order of
// the calls, so a script takes the same path every time and a list of replies is handed out the same way.
func inOneLane(handlers map[string]effect.Handler) {
	for op, handler := range handlers {
		resolve := handler.Resolve
		if resolve == nil {
			continue
		}
		handler.Resolve = func(call effect.Call) (effect.Request, error) {
			request, err := resolve(call)
			if request.Class == effect.File {
				request.Class = effect.Task
			}
			return request, err
		}
		handlers[op] = handler
	}
}
