package runtime

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/runner"
	"github.com/baton/baton/runtime/internal/script"
	"github.com/baton/baton/runtime/internal/vm"
)

// Meta is what a workflow declares about itself. docs/workflows.md describes each field.
type Meta = script.Meta

// An Arg is one declared argument of a workflow.
type Arg = script.Arg

// A Workflow is a script as it was when it was loaded.
type Workflow struct {
	Name string
	// Path is relative to the workspace for a file in the project, and starts with "bundled:" for one in
	// the binary. [Engine.Load] takes it.
	Path string
	Meta Meta
	// Files are the absolute paths whose change or appearance would change the workflow.
	Files []string

	engine  *Engine
	program *vm.Program
}

// Load finds a workflow by name or path and compiles it. The error is an [effect.Problem]. If the file was
// found but is broken, the workflow comes with the error: it has a Name, Path and Files, and cannot be run.
func (e *Engine) Load(reference string) (*Workflow, error) {
	file, err := e.loader.Find(reference, func(file string) string {
		workflow, _ := e.compile(file)
		return workflow.Meta.Name
	})
	if err != nil {
		return nil, err
	}
	return e.compile(file)
}

// On returns the workflow as it was loaded, to be run by another engine.
func (w *Workflow) On(engine *Engine) *Workflow {
	moved := *w
	moved.engine = engine
	return &moved
}

// Defaults returns what the workflow gives to its calls. One that did not load gives nothing.
func (w *Workflow) Defaults() effect.Defaults {
	if w.program == nil {
		return effect.Defaults{}
	}
	return w.program.Defaults()
}

// Hash changes when any file of the script does.
func (w *Workflow) Hash() string { return w.program.Bundle.Hash() }

func (e *Engine) compile(file string) (*Workflow, error) {
	workflow := &Workflow{Name: e.nameOf(file), Path: e.loader.Name(file), engine: e}
	bundle, err := e.loader.Bundle(file)
	workflow.Files = slices.DeleteFunc(bundle.Watch, func(path string) bool { return !filepath.IsAbs(path) })
	if err != nil {
		return workflow, err
	}
	if workflow.program, err = vm.Compile(bundle); err != nil {
		return workflow, err
	}
	workflow.Meta = workflow.program.Meta
	return workflow, nil
}

func (e *Engine) nameOf(file string) string {
	name := filepath.Base(file)
	for _, folder := range e.loader.Folders() {
		if folder != script.BundledPrefix {
			folder += string(filepath.Separator)
		}
		if inFolder, ok := strings.CutPrefix(file, folder); ok {
			name = filepath.ToSlash(inFolder)
			break
		}
	}
	return strings.TrimSuffix(name, filepath.Ext(name))
}

// A Listing is one workflow file that can be seen from the workspace.
type Listing struct {
	*Workflow
	// Err says why the file does not load.
	Err error
	// HiddenBy is the Path of the workflow that wins this one's name, if another does.
	HiddenBy string
}

// List loads every workflow, in the order of lookup.
func (e *Engine) List() []Listing {
	var listings []Listing
	winners := map[string]string{}
	for _, folder := range e.loader.Folders() {
		first := len(listings)
		for _, entry := range e.loader.Entries(folder) {
			workflow, err := e.compile(entry.Path)
			listings = append(listings, Listing{Workflow: workflow, Err: err, HiddenBy: winners[entry.Name]})
			if winners[entry.Name] == "" {
				winners[entry.Name] = workflow.Path
			}
		}
		for _, listing := range listings[first:] {
			if name := listing.Meta.Name; name != "" && winners[name] == "" {
				winners[name] = listing.Path
			}
		}
	}
	return listings
}

// admit checks that a workflow may run with some arguments, and returns those as the script will see them.
func (w *Workflow) admit(args json.RawMessage) (json.RawMessage, error) {
	if w.program == nil {
		return nil, effect.Stopf(effect.KindConfig, "%s did not load", w.Path)
	}
	bound, err := w.Meta.BindArgs(args)
	if admit := w.engine.config.Admit; err == nil && admit != nil {
		err = admit(w)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", w.Name, err)
	}
	return bound, nil
}

// forRunner may be called on nil, which stands for a workflow that was not found.
func (w *Workflow) forRunner() runner.Workflow {
	if w == nil {
		return runner.Workflow{}
	}
	return runner.Workflow{Name: w.Name, Path: w.Path, Files: w.Files, Program: w.program, Admit: w.admit}
}

// differsFrom reports whether a file of the workflow has another text among some stored ones, by path.
func (w *Workflow) differsFrom(stored map[string]string) bool {
	return w.program != nil && slices.ContainsFunc(w.program.Bundle.Sources, func(source script.Source) bool {
		text, ok := stored[source.Path]
		return ok && text != source.Text
	})
}
