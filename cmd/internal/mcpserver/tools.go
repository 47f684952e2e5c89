package mcpserver

import (
	"cmp"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/lazy"
)

const resumeToolName = "baton_resume"

// anyArgs is the one property of a tool whose workflow declares no arguments.
const anyArgs = "args"

type schema struct {
	Type                 string            `json:"type,omitempty"`
	Description          string            `json:"description,omitempty"`
	Default              json.RawMessage   `json:"default,omitempty"`
	Enum                 []json.RawMessage `json:"enum,omitempty"`
	Items                *schema           `json:"items,omitempty"`
	Properties           map[string]schema `json:"properties,omitzero"`
	Required             []string          `json:"required,omitempty"`
	AdditionalProperties *bool             `json:"additionalProperties,omitempty"`
}

func objectSchema() schema {
	return schema{Type: "object", Properties: map[string]schema{}, AdditionalProperties: new(false)}
}

func resumeTool() *mcp.Tool {
	input := objectSchema()
	input.Properties["run"], input.Required = schema{Type: "string", Description: "The id of the run"}, []string{"run"}
	return &mcp.Tool{
		Name: resumeToolName, Title: "Resume a run", InputSchema: input,
		Description: "Continues a workflow's run that waited, stopped or failed, paying only for what is missing, and returns its result. " +
			"For a run that is going or done, returns the result without starting anything.",
	}
}

func toolOf(name string, workflow *runtime.Workflow) *mcp.Tool {
	meta, input := workflow.Meta, objectSchema()
	if meta.Args == nil {
		input.Properties[anyArgs] = schema{Description: "The workflow's arguments, if it takes any: text or any JSON value"}
	}
	for _, arg := range meta.Args {
		property := schema{Type: arg.Type, Description: arg.Description, Default: arg.Default, Enum: arg.Enum}
		if arg.Type == "array" {
			// Some model APIs refuse an array that does not describe its items.
			property.Items = &schema{}
		}
		if input.Properties[arg.Name] = property; arg.Required && arg.Default == nil {
			input.Required = append(input.Required, arg.Name)
		}
	}
	description := cmp.Or(meta.Description, "Runs the workflow "+workflow.Name) + "\n\n" + meta.WhenToUse
	return &mcp.Tool{Name: name, Title: workflow.Name, Description: strings.TrimSpace(description), InputSchema: input}
}

var notInToolName = lazy.Regexp(`[^a-zA-Z0-9_-]+`)

// toolName returns a name that every client takes. One that had to change ends with a hash of the
// workflow's, so that no two meet and none depends on which other workflows there are.
func toolName(workflow string) string {
	const longest = 48
	name := notInToolName().ReplaceAllString(workflow, "_")
	if name == workflow && len(name) <= longest && name != resumeToolName {
		return name
	}
	name = cmp.Or(strings.Trim(name[:min(len(name), longest-7)], "_"), "workflow")
	return fmt.Sprintf("%s_%06x", name, crc32.ChecksumIEEE([]byte(workflow))>>8)
}
