package tools

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"github.com/baton/baton/bindings/internal/files"
	"github.com/baton/baton/runtime/effect"
)

const (
	globDescription = "List the files whose paths match a pattern, sorted. Git-ignored files are left out."
	globSchema      = `{"type":"object","properties":{` +
		`"pattern":{"type":"string","description":"Such as src/**/*.{ts,tsx}. * stays in one folder and ** crosses folders"},` +
		`"path":{"type":"string","description":"Folder that the pattern starts from. Default: the workspace"},` +
		`"offset":{"type":"integer","description":"Files to skip"}},` +
		`"required":["pattern"]}`

	grepDescription = "Find the lines that match a regular expression (RE2), as path:line:text. Binary and git-ignored files are left out."
	grepSchema      = `{"type":"object","properties":{` +
		`"pattern":{"type":"string"},` +
		`"path":{"type":"string","description":"File or folder. Default: the workspace"},` +
		`"glob":{"type":"string","description":"Only files that match, such as *.go"},` +
		`"ignore_case":{"type":"boolean"},` +
		`"files_only":{"type":"boolean","description":"List files instead of lines"},` +
		`"context":{"type":"integer","description":"Lines around each match, up to 10"},` +
		`"offset":{"type":"integer","description":"Matches to skip"}},` +
		`"required":["pattern"]}`

	maxNames   = 500
	maxMatches = 100
	maxContext = 10
)

type globInput struct {
	Pattern string `json:"pattern"`
	Path    string `json:"path"`
	Offset  int    `json:"offset"`
}

func (s *seenFiles) glob(ctx context.Context, host effect.Host, input globInput) (string, error) {
	if input.Path != "" && input.Pattern != "" && !filepath.IsAbs(input.Pattern) {
		input.Pattern = path.Join(filepath.ToSlash(input.Path), input.Pattern)
	}
	names, err := s.workspace.Glob(ctx, host, input.Pattern)
	if err != nil {
		return "", err
	}
	skip := max(input.Offset, 0)
	return namePage(names, skip, skip, "No files match."), nil
}

// namePage lists names after skipping some. Offset is what the model passed to skip those.
func namePage(names []string, skip, offset int, none string) string {
	if len(names) == 0 {
		return none
	}
	if skip >= len(names) {
		return fmt.Sprintf("The offset is past the end: there are %d.", len(names))
	}
	var page strings.Builder
	for shown, name := range names[skip:] {
		if shown == maxNames || page.Len() > pageSize {
			fmt.Fprintf(&page, "[%d-%d of %d. Continue with offset=%d.]", skip+1, skip+shown, len(names), offset+shown)
			break
		}
		page.WriteString(name + "\n")
	}
	return page.String()
}

type grepInput struct {
	Pattern    string `json:"pattern"`
	Path       string `json:"path"`
	Glob       string `json:"glob"`
	IgnoreCase bool   `json:"ignore_case"`
	FilesOnly  bool   `json:"files_only"`
	Context    int    `json:"context"`
	Offset     int    `json:"offset"`
}

func (s *seenFiles) grep(ctx context.Context, host effect.Host, input grepInput) (string, error) {
	const maxOffset = 100_000
	if input.Offset > maxOffset {
		return "", fmt.Errorf("the offset can be at most %d: narrow the search instead", maxOffset)
	}
	query := files.Query{
		Pattern: input.Pattern, Path: input.Path, Glob: input.Glob, IgnoreCase: input.IgnoreCase, FilesOnly: input.FilesOnly,
		Context: min(max(input.Context, 0), maxContext), Offset: max(input.Offset, 0), Limit: maxMatches,
	}
	if query.FilesOnly {
		query.Limit = maxNames
	}
	found, err := s.workspace.Grep(ctx, host, query)
	if err != nil {
		return "", err
	}
	var page strings.Builder
	shown := 0
	for ; shown < len(found.Matches) && page.Len() <= pageSize; shown++ {
		writeMatch(&page, found.Matches[shown], query)
	}
	if shown == 0 {
		page.WriteString("No matches.\n")
	}
	if len(found.TooLarge) > 0 {
		fmt.Fprintf(&page, "[%d files over %d MB were not searched, such as %s.]\n", len(found.TooLarge), files.MaxFileSize>>20, found.TooLarge[0])
	}
	if found.More || shown < len(found.Matches) {
		fmt.Fprintf(&page, "[There are more. Narrow the search, or continue with offset=%d.]", query.Offset+shown)
	}
	return page.String(), nil
}

func writeMatch(page *strings.Builder, match files.Match, query files.Query) {
	if query.FilesOnly {
		page.WriteString(match.Name + "\n")
		return
	}
	for i, text := range match.Before {
		fmt.Fprintf(page, "%d-%s\n", match.Line-len(match.Before)+i, text)
	}
	fmt.Fprintf(page, "%s:%d:%s\n", match.Name, match.Line, match.Text)
	for i, text := range match.After {
		fmt.Fprintf(page, "%d-%s\n", match.Line+1+i, text)
	}
	if query.Context > 0 {
		page.WriteString("--\n")
	}
}
