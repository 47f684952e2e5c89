package tools

import (
	"context"
	"errors"
	"fmt"

	"github.com/baton/baton/bindings/internal/files"
	"github.com/baton/baton/runtime/effect"
)

const (
	writeDescription = "Create a file in the workspace, with its folders, or replace all of one. To change part of a file, use edit."
	writeSchema      = `{"type":"object","properties":{` +
		`"path":{"type":"string","description":"Relative to the workspace"},` +
		`"content":{"type":"string"}},` +
		`"required":["path","content"]}`

	editDescription = "Replace exact text in a file. old_string must occur once, unless replace_all is set. Leave out the line numbers that read shows."
	editSchema      = `{"type":"object","properties":{` +
		`"path":{"type":"string","description":"Relative to the workspace"},` +
		`"old_string":{"type":"string","description":"With its exact spaces and tabs"},` +
		`"new_string":{"type":"string"},` +
		`"replace_all":{"type":"boolean"}},` +
		`"required":["path","old_string","new_string"]}`
)

// seenFiles serves the file tools of one agent. It remembers which version of each file the agent has read, so that
// a write cannot undo a change that the agent never saw.
type seenFiles struct {
	workspace *files.Workspace
	hashes    *Seen
}

func (s *seenFiles) changedSinceSeen(file files.File) bool {
	hash, seen := s.hashes.Load(file.Name)
	return seen && hash != file.Hash
}

type writeInput struct {
	Path    string `json:"path"`
	Content string `json:"content"`
}

func (s *seenFiles) write(ctx context.Context, host effect.Host, input writeInput) (string, error) {
	return s.change(ctx, host, s.workspace.Write, input.Path, func(before files.File) ([]byte, string, error) {
		if !before.Exists() {
			return []byte(input.Content), fmt.Sprintf("Created %s.", before.Name), nil
		}
		if s.changedSinceSeen(before) {
			return nil, "", fmt.Errorf("%s has changed since you read it, so nothing was written: read it again, and keep those changes", before.Name)
		}
		content, err := rewrite(before.Content, input.Content)
		return content, fmt.Sprintf("Replaced %s.", before.Name), err
	})
}

type editInput struct {
	Path       string `json:"path"`
	Old        string `json:"old_string"`
	New        string `json:"new_string"`
	ReplaceAll bool   `json:"replace_all"`
}

func (s *seenFiles) edit(ctx context.Context, host effect.Host, input editInput) (string, error) {
	if input.Old == "" {
		return "", errors.New("old_string is empty: to create a file or fill an empty one, use write")
	}
	if withLF(input.Old) == withLF(input.New) {
		return "", errors.New("old_string and new_string are the same, so there is nothing to change")
	}
	return s.change(ctx, host, s.workspace.Edit, input.Path, func(before files.File) ([]byte, string, error) {
		content, replaced, err := replace(before.Content, input)
		if err != nil {
			return nil, "", fmt.Errorf("%s was not changed: %w", before.Name, err)
		} else if replaced > 1 {
			return content, fmt.Sprintf("Edited %s in %d places.", before.Name, replaced), nil
		}
		return content, fmt.Sprintf("Edited %s.", before.Name), nil
	})
}
