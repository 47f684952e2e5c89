package tools

import (
	"context"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/baton/baton/bindings/internal/files"
	"github.com/baton/baton/bindings/internal/media"
	"github.com/baton/baton/bindings/llm"
	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/lazy"
	"github.com/baton/baton/runtime/secret"
)

// The limits for the attachments of one call.
const (
	maxAttachments   = 600
	maxAttachedBytes = 50 << 20
	// maxAttachedText is about a million tokens, the largest context window.
	maxAttachedText = 4 << 20
)

// An Attachment is a text file between its tags, or else an image or PDF.
type Attachment struct {
	// Index is the place of its path in the call's list.
	Index int
	Text  string
	Media *llm.Media
}

// Attach reads the files that a call sends with its prompt, and reports them to host as reads. It reads in dir
// as [Box.Open] does. A file that is named twice counts once. An error starts with "attach: " and names the file.
func (b *Box) Attach(ctx context.Context, host effect.Host, dir string, paths []string) ([]Attachment, error) {
	var all attachments
	workspace, err := b.WorkspaceFor(ctx, dir)
	if err == nil {
		err = all.read(workspace, host, paths)
	}
	if err != nil {
		return nil, fmt.Errorf("attach: %w", err)
	}
	return all.list, nil
}

type attachments struct {
	list            []Attachment
	bytes, textSize int
}

func (a *attachments) read(workspace *files.Workspace, host effect.Host, paths []string) error {
	if len(paths) > maxAttachments {
		return fmt.Errorf("there are %d files, and the limit for one call is %d: send them in several calls", len(paths), maxAttachments)
	}
	added := map[string]bool{}
	for index, path := range paths {
		file, err := workspace.Read(host, path)
		if err != nil {
			return withGlobHint(path, err)
		}
		if added[file.Name] {
			continue
		}
		added[file.Name] = true
		if err := a.add(index, file, workspace.Secrets()); err != nil {
			return err
		}
	}
	return nil
}

func withGlobHint(path string, err error) error {
	switch {
	case strings.Contains(path, "://"):
		return fmt.Errorf("%s is a URL: save the file in the workspace, and attach its path", path)
	case strings.Contains(path, "*"), strings.HasSuffix(err.Error(), files.ErrFolder.Error()):
		return fmt.Errorf("%w: to attach several files, list them with fs.glob", err)
	}
	return err
}

func (a *attachments) add(index int, file files.File, secrets *secret.Set) error {
	if a.bytes += len(file.Content); a.bytes > maxAttachedBytes {
		return fmt.Errorf("with %s the files pass the limit of %s for one call: send them in several calls", file.Name, media.Size(maxAttachedBytes))
	}
	if media.Type(file.Content) != "" {
		shown, _, err := newMedia(secrets, file.Name, file.Content)
		a.list = append(a.list, Attachment{Index: index, Media: &shown})
		return err
	}
	switch {
	case len(file.Content) == 0 && mediaName().MatchString(file.Name):
		return fmt.Errorf("%s is empty: save it again", file.Name)
	case files.IsBinary(file.Content):
		return fmt.Errorf("%s is not a PNG, JPEG, GIF, WebP, PDF or text file: convert it to one of those", file.Name)
	}
	if a.textSize += len(file.Content); a.textSize > maxAttachedText {
		return fmt.Errorf("with %s the text passes the limit of %s for one call: split it, or let the agent use its read tool", file.Name, media.Size(maxAttachedText))
	}
	if d, err := parseDocument(file.Content); err != nil || !utf8.ValidString(d.text) {
		return fmt.Errorf("%s is not UTF-8: convert it, or read it with fs.read(path, { encoding }) and pass the text as context", file.Name)
	}
	a.list = append(a.list, Attachment{Index: index, Text: fileSection(file.Name, secrets.Blank(effect.Text(file.Content)))})
	return nil
}

var (
	mediaName = lazy.Regexp(`(?i)\.(png|jpe?g|gif|webp|pdf)$`)
	// attachmentTag also matches the spellings that a model might take for the tag.
	attachmentTag = lazy.Regexp(`<[\s/\\]*(?i:attachment)`)
)

// fileSection delimits a text file with tags that it does not contain, so that it cannot close its own section.
func fileSection(name, text string) string {
	text = strings.TrimSuffix(text, "\n")
	tag := "attachment"
	if attachmentTag().MatchString(text) {
		tag += "-" + effect.Hash([]byte(text))
	}
	name = strings.NewReplacer("<", "&lt;", ">", "&gt;").Replace(name)
	return fmt.Sprintf("<%s name=%q>\n%s\n</%s>", tag, name, text, tag)
}
