package config

import (
	"errors"
	"os"
	"path/filepath"
)

func parseFolder(text string) (string, error) {
	if info, err := os.Stat(text); err != nil || !info.IsDir() {
		return "", errors.New("name a folder that exists")
	}
	return filepath.Abs(text)
}

// With returns the place in which a run with some settings works. It takes --workspace out of them, and leaves the
// Base that a resume needs.
func (p Place) With(settings *Settings) Place {
	if settings.Base != "" {
		p.Base = filepath.Join(p.Root, filepath.FromSlash(settings.Base))
	}
	if settings.Workspace == "" {
		return p
	}
	if p.Base == "" {
		p.Base = p.Workspace
	}
	p.Workspace = settings.Workspace
	base, _ := filepath.Rel(p.Root, p.Base) // Both are absolute.
	settings.Base = filepath.ToSlash(base)
	settings.Workspace = ""
	if p.Base == p.Workspace {
		p.Base = ""
		settings.Base = ""
	}
	return p
}

// With is [Place.With] for a project, whose settings are still its own.
func (p *Project) With(settings *Settings) *Project {
	moved := *p
	moved.Place = p.Place.With(settings)
	return &moved
}
