package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/baton/baton/bindings/internal/files"
	"github.com/baton/baton/bindings/internal/mcp"
	"github.com/baton/baton/bindings/internal/process"
	"github.com/baton/baton/runtime/effect"
)

// openMCP returns the tools that the canonical MCP names among these stand for, each once.
func (b *Box) openMCP(ctx context.Context, names []string, workspace *files.Workspace) ([]Tool, error) {
	var opened []Tool
	for _, name := range names {
		server, wanted, isMCP := splitMCP(name)
		if !isMCP {
			continue
		}
		offered, err := b.servers.Tools(ctx, server)
		if err != nil {
			return nil, err
		}
		if wanted != "" {
			if offered, err = pickTool(offered, server, wanted); err != nil {
				return nil, err
			}
		}
		for _, remote := range offered {
			tool := b.wrapMCP(server, remote, workspace)
			if !slices.ContainsFunc(opened, func(other Tool) bool { return other.Name == tool.Name }) {
				opened = append(opened, tool)
			}
		}
	}
	return opened, nil
}

func pickTool(offered []mcp.Tool, server, wanted string) ([]mcp.Tool, error) {
	names := make([]string, len(offered))
	for i, tool := range offered {
		names[i] = tool.Name
	}
	found, ok := findName(names, wanted)
	if !ok {
		return nil, fmt.Errorf("MCP server %q has no tool %q%s: it has %s", server, wanted, effect.Suggest(wanted, names), strings.Join(names, ", "))
	}
	return []mcp.Tool{offered[slices.Index(names, found)]}, nil
}

func (b *Box) wrapMCP(server string, remote mcp.Tool, workspace *files.Workspace) Tool {
	secrets := b.config.Secrets.Set
	return Tool{
		Name:        mcpToolName(server, remote.Name),
		Canonical:   mcpPrefix + server + "/" + remote.Name,
		Description: secrets.Blank(remote.Description),
		Schema:      secrets.BlankJSON(remote.Schema),
		Run: func(ctx context.Context, host effect.Host, input json.RawMessage) (string, error) {
			input, _, err := inputObject(input)
			if err != nil {
				return "", err
			}
			if !remote.ReadOnly {
				if err := checkMarker(workspace, string(input)); err != nil {
					return "", err
				}
				if err := host.BeginWrite(ctx, true); err != nil {
					return "", err
				}
			}
			host.Unchecked()
			count := 0
			text, err := b.servers.Call(ctx, remote, input, func(name string, content []byte) string {
				count++
				text, err := show(host, secrets, cmp.Or(name, fmt.Sprintf("file %d from %s", count, remote.Name)), content)
				if err != nil {
					text = "Left out: " + err.Error()
				}
				return "[" + text + "]"
			})
			if errors.Is(err, mcp.ErrLost) {
				host.Notice(err.Error())
			}
			if err != nil && len(err.Error()) > pageSize {
				err = errors.New(bounded(secrets.Blank(err.Error())))
			}
			return bounded(secrets.Blank(text)), err
		},
	}
}

// mcpToolName is Claude Code's name for a tool, which role files use in their prompts. Where an API would
// refuse that, a hash keeps the changed name distinct.
func mcpToolName(server, tool string) string {
	const longest, hashLength = 64, 8
	name := "mcp__" + server + "__" + tool
	fit := strings.Map(func(r rune) rune {
		if r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' {
			return r
		}
		return '_'
	}, name)
	if fit == name && len(name) <= longest && !strings.Contains(server, "__") {
		return name
	}
	return fit[:min(len(fit), longest-hashLength-1)] + "_" + effect.Hash([]byte(server + "/" + tool))[:hashLength]
}

func bounded(text string) string {
	excerpt := process.Excerpt{Head: pageSize * 3 / 4, Tail: pageSize / 4}
	_, _ = excerpt.Write([]byte(text))
	return excerpt.String()
}
