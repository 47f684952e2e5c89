package tools

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/baton/baton/bindings/internal/files"
	"github.com/baton/baton/bindings/internal/media"
	"github.com/baton/baton/runtime/effect"
)

const (
	readDescription = "Read a text file, image or PDF in the workspace, or list a folder. Each line of text starts with its number and a tab, which are not part of the file. Long files come in pages."
	readSchema      = `{"type":"object","properties":{` +
		`"path":{"type":"string","description":"Relative to the workspace"},` +
		`"offset":{"type":"integer","description":"First line, from 1"},` +
		`"limit":{"type":"integer","description":"Most lines to return"},` +
		`"column":{"type":"integer","description":"Only to continue a line that was cut"}},` +
		`"required":["path"]}`

	maxLines = 2000
)

type readInput struct {
	Path   string `json:"path"`
	Offset int    `json:"offset"`
	Limit  int    `json:"limit"`
	Column int    `json:"column"`
}

func (s *seenFiles) read(ctx context.Context, host effect.Host, input readInput) (string, error) {
	file, err := s.workspace.Read(host, input.Path)
	if errors.Is(err, files.ErrFolder) {
		entries, err := s.workspace.List(ctx, host, input.Path)
		if err != nil {
			return "", err
		}
		first := max(input.Offset, 1)
		return namePage(entries, first-1, first, "The folder is empty."), nil
	}
	if file.Name != "" {
		s.hashes.Store(file.Name, file.Hash)
	}
	switch {
	case err != nil:
		return "", err
	case media.Type(file.Content) != "":
		return show(host, s.workspace.Secrets(), file.Name, file.Content)
	case files.IsBinary(file.Content):
		return "", fmt.Errorf("%s is a binary file of %d bytes, not text", file.Name, len(file.Content))
	}
	page, err := linePage(s.workspace.Secrets().Blank(effect.Text(file.Content)), input)
	if d, _ := parseDocument(file.Content); err == nil && !utf8.ValidString(d.text) {
		page = "[This file is not UTF-8. Each \uFFFD stands for bytes that cannot be shown, and is not in the file.]\n" + page
	}
	return page, err
}

func linePage(text string, input readInput) (string, error) {
	if text == "" {
		return "The file is empty.", nil
	}
	total := strings.Count(strings.TrimSuffix(text, "\n"), "\n") + 1
	first, limit := max(input.Offset, 1), maxLines
	if input.Limit > 0 {
		limit = min(input.Limit, maxLines)
	}
	if first > total {
		return "", fmt.Errorf("offset %d is past the end: the last line is %d", first, total)
	}
	var page strings.Builder
	number := 0
	for line := range strings.Lines(text) {
		if number++; number < first {
			continue
		}
		line = strings.TrimSuffix(line, "\n")
		if number == first {
			start := runeStart(line, input.Column)
			if line = line[start:]; len(line) > pageSize {
				end := runeStart(line, pageSize)
				return fmt.Sprintf("%d\t%s\n[Line %d of %d is cut. Continue with offset=%d and column=%d.]", number, line[:end], number, total, number, start+end), nil
			}
		} else if number-first == limit || page.Len()+len(line) > pageSize {
			fmt.Fprintf(&page, "[Lines %d-%d of %d. Continue with offset=%d.]", first, number-1, total, number)
			break
		}
		fmt.Fprintf(&page, "%d\t%s\n", number, line)
	}
	return page.String(), nil
}
