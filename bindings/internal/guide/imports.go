package guide

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/baton/baton/runtime/lazy"
)

const maxImportDepth = 4

var (
	mention  = lazy.Regexp(`(?:^|[\s*_(>])@((?:\\ |\S)+)`)
	codeSpan = lazy.Regexp("``.+?``|`[^`]+`")
	fence    = lazy.Regexp("^[ \t>]*(?:[-*] |\\d+\\. )?(`{3,}|~{3,})(.*)")
)

// An imported is an @path in a text.
type imported struct {
	written string
	line    int
}

// scan returns a text without the comments that stand on lines of their own, which are for people, and its
// imports. Code has neither.
func scan(text string) (kept string, imports []imported) {
	var out strings.Builder
	openFence := ""
	rest := text
	for number := 1; rest != ""; number++ {
		if start := strings.TrimLeft(rest, " "); openFence == "" && strings.HasPrefix(start, "<!--") {
			if comment, after, closed := strings.Cut(start, "-->"); closed {
				number += strings.Count(comment, "\n")
				rest = after
			}
		}
		var line string
		line, rest, _ = strings.Cut(rest, "\n")
		out.WriteString(line + "\n")
		marks := fence().FindStringSubmatch(line)
		switch {
		case openFence != "":
			if marks != nil && strings.HasPrefix(marks[1], openFence) && strings.TrimSpace(marks[2]) == "" {
				openFence = ""
			}
		case marks != nil && !strings.Contains(marks[2], "`"):
			openFence = marks[1]
		case strings.Contains(line, "@"):
			for _, match := range mention().FindAllStringSubmatch(codeSpan().ReplaceAllString(line, " "), -1) {
				imports = append(imports, imported{match[1], number})
			}
		}
	}
	return strings.TrimSpace(out.String()), imports
}

// add adds a file's text, which starts after some lines, and then what it imports. importers led to it.
func (c *collector) add(path, text string, linesBefore int, importers []string) error {
	text, imports := scan(text)
	if text == "" || c.followed[resolved(path)] {
		return nil
	}
	c.followed[resolved(path)] = true
	if !slices.ContainsFunc(c.files, func(file File) bool { return file.Text == text }) {
		c.files = append(c.files, File{c.name(path), text})
	}
	chain := append(slices.Clone(importers), resolved(path))
	for _, one := range imports {
		at := fmt.Sprintf("%s:%d", c.name(path), linesBefore+one.line)
		if err := c.follow(at, filepath.Dir(path), one.written, chain); err != nil {
			return err
		}
	}
	return nil
}

// follow adds the file that a mention in a folder names, if it names one. People also write @scope/package and @name.
func (c *collector) follow(at, folder, written string, chain []string) error {
	written, _, _ = strings.Cut(strings.ReplaceAll(written, `\ `, " "), "#")
	written = strings.TrimRight(written, ".,;:!?)*_\"'。")
	if strings.HasPrefix(written, "~/") {
		c.leaveOut("%s: @%s is left out: it is personal, and a team should get the same answers", at, written)
		return nil
	}
	path := filepath.FromSlash(strings.ReplaceAll(written, `\`, "/"))
	if !filepath.IsAbs(path) {
		path = filepath.Join(folder, path)
	}
	if !isFile(path) {
		if isBelow(c.Root, path) && written != "" {
			c.Sources = append(c.Sources, path)
		}
		if strings.Contains(strings.ToLower(written), ".md") {
			c.leaveOut("%s: @%s is left out: there is no such file; a path starts from the folder of the file that it is in", at, written)
		}
		return nil
	}
	const remedy = "remove the @, or put the name in backticks"
	switch why := c.refusal(path); {
	case why != "":
		return fmt.Errorf("%s: @%s %s, so it cannot be imported: %s", at, written, why, remedy)
	case slices.Contains(chain, resolved(path)):
		return fmt.Errorf("%s: the import of @%s loops back to this file: %s", at, written, remedy)
	case slices.Contains([]string{".png", ".jpg", ".jpeg", ".gif", ".webp", ".pdf"}, strings.ToLower(filepath.Ext(path))):
		c.leaveOut("%s: @%s is left out: only text is imported", at, written)
		return nil
	case len(chain) > maxImportDepth && !c.followed[resolved(path)]:
		c.leaveOut("%s: @%s is left out: imports go %d deep", at, written, maxImportDepth)
		return nil
	}
	text, err := c.read(path)
	if err != nil {
		return err
	}
	return c.add(path, text, 0, chain)
}
