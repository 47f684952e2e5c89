package tools

import (
	"fmt"

	"github.com/baton/baton/bindings/internal/media"
	"github.com/baton/baton/bindings/llm"
	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/secret"
)

// A Viewer is a host that can show a model images and PDFs. Any other host gets only text from a tool.
type Viewer interface {
	// Show adds to the result of the tool call that is running. The host sets the CallID.
	Show(llm.Media)
}

// newMedia refuses an image or PDF that holds a secret, since blanking would damage the file.
func newMedia(secrets *secret.Set, name string, content []byte) (llm.Media, media.Info, error) {
	if secrets.Holds(content) {
		return llm.Media{}, media.Info{}, fmt.Errorf("%s holds a provider key or a secret, so it is not sent: take that out of the file", name)
	}
	return media.New(name, content)
}

// show adds an image or PDF to a tool's result, and returns the text that goes with it.
func show(host effect.Host, secrets *secret.Set, name string, content []byte) (string, error) {
	file, info, err := newMedia(secrets, name, content)
	if err != nil {
		return "", err
	}
	viewer, ok := host.(Viewer)
	if !ok {
		return "", fmt.Errorf("%s is %s, which cannot be shown here", name, info)
	}
	viewer.Show(file)
	return fmt.Sprintf("%s is %s.", name, info), nil
}
