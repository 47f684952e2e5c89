package agent

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/baton/baton/bindings/internal/tools"
	"github.com/baton/baton/bindings/llm"
)

// A function is a tool that the script runs.
type function struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Schema      json.RawMessage `json:"schema"`
}

// A functionResult is what one gave, for the [FunctionCall] with that index.
type functionResult struct {
	Index int    `json:"index"`
	Text  string `json:"text"`
	Error bool   `json:"error,omitempty"`
}

// checkFunctions finds the mistakes in a call's script tools before anything is paid for.
func (r *resolver) checkFunctions(o *options) error {
	taken := append(slices.Clone(o.Tools), submitTool)
	for _, role := range o.Agents {
		taken = append(taken, role.Name)
	}
	for _, f := range o.Functions {
		if slices.ContainsFunc(taken, func(name string) bool { return strings.EqualFold(name, f.Name) }) || strings.HasPrefix(tools.Canonical(f.Name), "mcp:") {
			return fmt.Errorf("two tools are named %q; give the script's tool another name", f.Name)
		}
		compiled, err := r.compile(f.Schema)
		if err != nil {
			return fmt.Errorf("the schema of the tool %s: %w", f.Name, err)
		} else if compiled.Warning != "" {
			r.warnings = append(r.warnings, fmt.Sprintf("agent: the schema of the tool %s: %s", f.Name, compiled.Warning))
		}
		taken = append(taken, f.Name)
	}
	return nil
}

func (c *conversation) offerFunctions() error {
	for _, f := range c.Functions {
		compiled, err := c.service.compile(f.Schema)
		if err != nil {
			return err
		}
		c.offered = append(c.offered, llm.Tool{Name: f.Name, Description: f.Description, Schema: compiled.ToolInput()})
	}
	return nil
}

var errNoSuchFunction = errors.New("the agent has no script tool of that name")

// functionInput checks what a model wrote against a script tool's schema. Its error is written for the model.
func (c *conversation) functionInput(name, written string) (json.RawMessage, error) {
	at := slices.IndexFunc(c.Functions, func(f function) bool { return f.Name == name })
	if at < 0 {
		return nil, errNoSuchFunction
	}
	compiled, err := c.service.compile(c.Functions[at].Schema)
	if err != nil {
		return nil, err
	}
	input, err := compiled.FromToolInput(cmp.Or(strings.TrimSpace(written), "{}"))
	if unmatched := c.inputForLibrary(name, err); unmatched != nil {
		return unmatched, nil
	}
	if err != nil {
		return nil, fmt.Errorf("the input of %s was not accepted: %w", name, err)
	}
	return input, nil
}
