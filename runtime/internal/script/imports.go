package script

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync"

	"github.com/evanw/esbuild/pkg/api"
)

const entryImport = "baton:entry"

// An importer gives esbuild the user's files, so that each is read once, decoded, bounded and remembered. A linked
// package's files are the user's too. esbuild reads those under node_modules by itself.
type importer struct {
	loader Loader
	build  api.PluginBuild

	mu      sync.Mutex
	bundle  *Bundle
	sources map[string]Source
}

var loaders = map[string]api.Loader{
	".js": api.LoaderJS, ".mjs": api.LoaderJS, ".cjs": api.LoaderJS, ".ts": api.LoaderTS, ".mts": api.LoaderTS, ".cts": api.LoaderTS,
	".json": api.LoaderJSON, ".md": api.LoaderText, ".txt": api.LoaderText,
}

func (im *importer) setup(build api.PluginBuild) {
	im.build = build
	build.OnResolve(api.OnResolveOptions{Filter: ".*"}, im.resolve)
	build.OnLoad(api.OnLoadOptions{Filter: ".*", Namespace: namespace}, im.load)
	build.OnLoad(api.OnLoadOptions{Filter: ".*", Namespace: generated}, func(args api.OnLoadArgs) (api.OnLoadResult, error) {
		return api.OnLoadResult{Contents: new(args.PluginData.(string))}, nil
	})
}

// byEsbuild marks a question to esbuild's own resolver, which passes through the plugin first.
type byEsbuild struct{}

// resolve returns an empty result to leave an import to esbuild.
func (im *importer) resolve(args api.OnResolveArgs) (api.OnResolveResult, error) {
	relative := args.Path == "." || args.Path == ".." || strings.HasPrefix(args.Path, "./") || strings.HasPrefix(args.Path, "../")
	switch {
	case args.PluginData == byEsbuild{}, relative && args.Namespace != namespace:
		return api.OnResolveResult{}, nil
	case args.Path == entryImport:
		return api.OnResolveResult{Path: im.bundle.Entry.Name, Namespace: namespace}, nil
	case !relative:
		return im.resolvePackage(args)
	}
	wanted := beside(im.source(args.Importer).Path, args.Path)
	file, found := im.loader.complete(wanted)
	if !found {
		file, found = im.askEsbuild(args)
	}
	if !found {
		im.watch(candidates(wanted)...)
		return api.OnResolveResult{}, fmt.Errorf("cannot import %q: %s does not exist", args.Path, im.loader.Name(wanted))
	}
	return im.addSource(args.Path, file)
}

func (im *importer) askEsbuild(args api.OnResolveArgs) (file string, found bool) {
	result := im.build.Resolve(args.Path, api.ResolveOptions{
		Importer: args.Importer, Namespace: args.Namespace, ResolveDir: args.ResolveDir, Kind: args.Kind, PluginData: byEsbuild{},
	})
	return result.Path, len(result.Errors) == 0 && !result.External
}

func (im *importer) addSource(written, file string) (api.OnResolveResult, error) {
	if _, ok := loaders[extension(file)]; !ok {
		return api.OnResolveResult{}, fmt.Errorf("cannot import %q: only JavaScript, TypeScript, .json, .md and .txt can be imported; use fs.read for other files", written)
	}
	im.mu.Lock()
	defer im.mu.Unlock()
	name := im.loader.Name(file)
	if _, seen := im.sources[name]; !seen {
		im.bundle.Watch = append(im.bundle.Watch, file)
		source, err := im.loader.read(file)
		if err != nil {
			return api.OnResolveResult{}, err
		}
		im.sources[name] = source
	}
	return api.OnResolveResult{Path: name, Namespace: namespace}, nil
}

func (im *importer) source(name string) Source {
	im.mu.Lock()
	defer im.mu.Unlock()
	return im.sources[name]
}

func (im *importer) watch(files ...string) {
	im.mu.Lock()
	defer im.mu.Unlock()
	im.bundle.Watch = append(im.bundle.Watch, files...)
}

func (im *importer) load(args api.OnLoadArgs) (api.OnLoadResult, error) {
	source := im.source(args.Path)
	result := api.OnLoadResult{Contents: new(im.bundle.compiledText(source)), Loader: loaders[extension(args.Path)]}
	if filepath.IsAbs(source.Path) {
		result.ResolveDir = filepath.Dir(source.Path)
	}
	return result, nil
}
