package coding

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/bindings/internal/backend/wire"
)

// A claudeJudge has Claude Code ask [Task.Judge] about each tool call. It uses the control messages of the program's
// SDK, on its input and output, since those hooks hold while all that files configure is turned off.
type claudeJudge struct {
	task Task
	// input is the program's end of its input, and replies baton's.
	input, replies *os.File
	// prompt is sent once the program has taken the hooks.
	prompt  string
	sending sync.Mutex
}

const claudeGreeting = "baton"

// runJudged runs Claude Code on a prompt, with its tool calls put to the task's judge if it has one.
func runJudged(ctx context.Context, task Task, argv []string, prompt string, event func(gjson.Result) error) (exit string, err error) {
	if task.Judge == nil {
		return run(ctx, task, argv, strings.NewReader(prompt), event)
	}
	judge, err := newClaudeJudge(task, prompt)
	if err != nil {
		return "", err
	}
	defer judge.close()
	return run(ctx, task, append(argv, "--input-format=stream-json"), judge.input, func(line gjson.Result) error {
		if err := event(line); err != nil {
			return err
		}
		return judge.event(line)
	})
}

func newClaudeJudge(task Task, prompt string) (*claudeJudge, error) {
	input, replies, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	j := &claudeJudge{task: task, input: input, replies: replies, prompt: prompt}
	const day = 24 * 60 * 60
	callback := []any{map[string]any{"hookCallbackIds": []string{"baton"}, "timeout": day}}
	j.send(map[string]any{"type": "control_request", "request_id": claudeGreeting, "request": map[string]any{
		"subtype": "initialize", "hooks": map[string]any{"PreToolUse": callback, "PostToolUse": callback},
	}})
	return j, nil
}

// send does not wait, since the program may be writing and not reading.
func (j *claudeJudge) send(message any) {
	go func() {
		j.sending.Lock()
		defer j.sending.Unlock()
		_, _ = j.replies.Write(append(wire.Raw(message), '\n')) // A program that has gone is noticed by its exit.
	}()
}

func (j *claudeJudge) close() {
	_ = j.input.Close()
	_ = j.replies.Close()
}

// event serves the control messages among the lines that the program prints.
func (j *claudeJudge) event(line gjson.Result) error {
	switch line.Get("type").Str {
	case "control_response":
		if line.Get("response.subtype").Str != "success" {
			return errors.New("this version of Claude Code does not let baton apply its rules; update it")
		}
		j.send(map[string]any{"type": "user", "message": map[string]any{"role": "user", "content": j.prompt}})
	case "control_request":
		stop := j.keepAlive()
		output, err := j.task.Judge(line.Get("request.input"))
		stop()
		if err != nil {
			return err
		}
		j.send(map[string]any{"type": "control_response", "response": map[string]any{
			"subtype": "success", "request_id": line.Get("request_id").Str, "response": output,
		}})
	case "result":
		_ = j.replies.Close() // The program exits at the end of its input.
	}
	return nil
}

// keepAlive keeps a slow hook from counting as a stall of the program.
func (j *claudeJudge) keepAlive() (stop func()) {
	done := make(chan struct{})
	go func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(time.Second):
				j.task.Alive()
			}
		}
	}()
	return func() { close(done) }
}

var patternEscapes = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "(", `\(`, ")", `\)`)

// withHidden adds to some settings the rules that keep Claude Code's searches from some absolute paths.
func withHidden(settings json.RawMessage, hidden []string) json.RawMessage {
	if len(hidden) == 0 {
		return settings
	}
	var denied []string
	for _, path := range hidden {
		pattern := "//" + patternEscapes.Replace(strings.TrimPrefix(filepath.ToSlash(path), "/"))
		denied = append(denied, "Read("+pattern+")", "Read("+pattern+"/**)")
	}
	var all wire.Object
	all.Merge(gjson.ParseBytes(settings))
	all.Set("permissions", map[string]any{"deny": denied})
	return all.Raw()
}
