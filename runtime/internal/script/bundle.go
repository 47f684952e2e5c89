package script

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/baton/baton/runtime/effect"
)

// MainFunction is the second parameter of a bundle. Its last statement returns
// MainFunction(defaultExport, meta).
const MainFunction = "__baton_main__"

// KindSyntax is the kind of a problem that keeps a script from compiling.
const KindSyntax = "syntax"

const namespace = "script"

// A Bundle is a script and its imports as one async function of (args, MainFunction).
type Bundle struct {
	Entry Source
	// Sources holds the entry and all that it imports from outside node_modules, sorted by name.
	Sources []Source
	Code    string
	// SourceMap names each source by its escaped Name.
	SourceMap []byte
	// Watch lists the files whose change or appearance would change the bundle.
	Watch []string
	// Notices are about what compiles, but will not do what its author expects.
	Notices []string

	returns returnMarker
	// hasPackages says that Code holds more than Sources.
	hasPackages bool
	// compiled is the entry as esbuild saw it.
	compiled string
}

// Bundle reads a script and its imports. After an error, only the bundle's Watch is of use.
func (l Loader) Bundle(file string) (*Bundle, error) {
	bundle := &Bundle{Watch: []string{file}}
	entry, err := l.read(file)
	if err != nil {
		return bundle, &effect.Problem{Kind: effect.KindConfig, Message: err.Error()}
	}
	bundle.Entry = entry
	bundle.returns = newReturnMarker(entry.Text)
	bundle.compiled = asModule(entry.Text)

	result := l.build(bundle)
	if marked, found := bundle.returns.mark(bundle.compiled, entry.Name, result.Errors); found {
		bundle.compiled = marked
		result = l.build(bundle)
	}
	if len(result.Errors) > 0 {
		return bundle, bundle.buildProblem(result.Errors[0])
	}
	for _, warning := range result.Warnings {
		if at := bundle.buildProblem(warning).Position; warning.ID == "empty-import-meta" && bundle.SourceLine(at) != "" {
			bundle.Notices = append(bundle.Notices, fmt.Sprintf("%s:%d: import.meta is empty in a workflow; "+
				"export the main function as the default, and write paths relative to the workspace", at.File, at.Line))
		}
	}
	for _, output := range result.OutputFiles {
		if strings.HasSuffix(output.Path, ".map") {
			bundle.SourceMap, err = renameSources(output.Contents)
		} else {
			bundle.Code = bundle.returns.restore(string(output.Contents))
		}
	}
	return bundle, err
}

func (l Loader) build(bundle *Bundle) api.BuildResult {
	imports := &importer{loader: l, bundle: bundle, sources: map[string]Source{bundle.Entry.Name: bundle.Entry}}
	result := api.Build(api.BuildOptions{
		Stdin: &api.StdinOptions{
			Contents: fmt.Sprintf("import * as m from %q; %s, %s(m.default, m.meta)", entryImport, bundle.returns, MainFunction),
		},
		AbsWorkingDir: l.Workspace,
		Bundle:        true,
		Outfile:       "bundle.js",
		Format:        api.FormatESModule,
		Target:        api.ES2022,
		Supported:     map[string]bool{"async-generator": false, "for-await": false, "import-meta": false, "dynamic-import": false},
		// A workflow has no page, as a web worker has none. Naming a condition turns off esbuild's own, which is module.
		Conditions:     []string{"worker", "module"},
		Define:         map[string]string{"self": "globalThis"},
		TreeShaking:    api.TreeShakingFalse,
		LegalComments:  api.LegalCommentsNone,
		Sourcemap:      api.SourceMapExternal,
		SourcesContent: api.SourcesContentExclude,
		Banner:         map[string]string{"js": `(async function (args, ` + MainFunction + `) { "use strict";`},
		Footer:         map[string]string{"js": "})"},
		Plugins:        []api.Plugin{{Name: "imports", Setup: imports.setup}},
	})
	bundle.Sources = slices.SortedFunc(maps.Values(imports.sources), func(a, b Source) int { return strings.Compare(a.Name, b.Name) })
	return result
}

// renameSources gives a source map the names that Locate takes.
func renameSources(sourceMap []byte) ([]byte, error) {
	var parsed struct {
		Version  int      `json:"version"`
		Sources  []string `json:"sources"`
		Names    []string `json:"names"`
		Mappings string   `json:"mappings"`
	}
	if err := json.Unmarshal(sourceMap, &parsed); err != nil {
		return nil, err
	}
	for i, source := range parsed.Sources {
		parsed.Sources[i] = (&url.URL{Path: strings.TrimPrefix(source, namespace+":")}).String()
	}
	return json.Marshal(parsed)
}

func (b *Bundle) compiledText(source Source) string {
	if source.Name == b.Entry.Name {
		return b.compiled
	}
	return source.Text
}

func (b *Bundle) source(name string) (Source, bool) {
	i := slices.IndexFunc(b.Sources, func(s Source) bool { return path.Clean(s.Name) == path.Clean(name) })
	if i < 0 {
		return Source{}, false
	}
	return b.Sources[i], true
}

// Locate turns a position from the source map, whose column counts UTF-16 units from 0, into one in the
// user's file. It reports false for code that the user did not write.
func (b *Bundle) Locate(escapedName string, line, column int) (effect.Position, bool) {
	name, _ := url.PathUnescape(escapedName)
	source, ok := b.source(name)
	if !ok {
		return effect.Position{}, false
	}
	text := b.compiledText(source)
	start, end := lineAt(text, line)
	units := utf16.Encode([]rune(text[start:min(end, start+utf8.UTFMax*(column+1))]))
	return b.position(source, line, string(utf16.Decode(units[:min(column, len(units))]))), true
}

// position returns the place that follows the given start of a compiled line.
func (b *Bundle) position(source Source, line int, before string) effect.Position {
	if source.Name == b.Entry.Name {
		before = b.returns.unmark(before)
		if line == 1 {
			before = strings.TrimPrefix(before, modulePrefix)
		}
	}
	return effect.Position{File: source.Name, Line: line, Column: utf8.RuneCountInString(before) + 1}
}

// SourceLine returns the user's line at a position, or "" if that is not in the bundle.
func (b *Bundle) SourceLine(at effect.Position) string {
	source, ok := b.source(at.File)
	if !ok {
		return ""
	}
	start, end := lineAt(source.Text, at.Line)
	return source.Text[start:end]
}

func (b *Bundle) buildProblem(message api.Message) *effect.Problem {
	problem := &effect.Problem{Kind: KindSyntax, Message: strings.ReplaceAll(message.Text, `"`+namespace+":", `"`)}
	if at := message.Location; at != nil {
		if source, ok := b.source(strings.TrimPrefix(at.File, namespace+":")); ok {
			problem.Position = b.position(source, at.Line, at.LineText[:min(at.Column, len(at.LineText))])
			problem.Source = b.SourceLine(problem.Position)
		} else if at.Namespace == "" || at.Namespace == "file" {
			problem.Position = effect.Position{File: at.File, Line: at.Line, Column: at.Column + 1}
		}
	}
	return problem
}

// Hash changes when any of the sources or packages does.
func (b *Bundle) Hash() string {
	var hashes strings.Builder
	for _, source := range b.Sources {
		hashes.WriteString(effect.Hash([]byte(source.Text)))
	}
	if b.hasPackages {
		hashes.WriteString(b.Code)
	}
	return effect.Hash([]byte(hashes.String()))
}
