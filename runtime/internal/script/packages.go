package script

import (
	"cmp"
	_ "embed"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/evanw/esbuild/pkg/api"
)

// generated is the namespace of modules whose text is the resolver's PluginData.
const generated = "baton"

//go:embed path.js
var pathModule string

// nodeModules are Node's own, with what a workflow uses in place of each.
var nodeModules = map[string]string{
	"fs":            "use the global fs: fs.read, fs.write, fs.glob and fs.exists",
	"child_process": "use the global exec, with --allow exec",
	"http":          "use the global fetch, with --allow web",
	"https":         "use the global fetch, with --allow web",
	"timers":        "use the globals sleep and setTimeout",
	"readline":      "use the global ask",
	"process":       "pass what the script needs in args, and tokens with secret()",
	"os":            "pass what the script needs in args",
	"crypto":        "use the global crypto.randomUUID, or a package such as @noble/hashes",
	"url":           "use the globals URL and URLSearchParams",
	"querystring":   "use the global URLSearchParams",
	"buffer":        "use the globals TextEncoder, TextDecoder, atob and btoa",
}

var otherNodeModules = strings.Fields(`assert async_hooks cluster console constants dgram diagnostics_channel dns domain events http2 inspector
	module net path perf_hooks punycode repl stream string_decoder tls trace_events tty util v8 vm wasi worker_threads zlib`)

// resolvePackage resolves an import that is not relative, as a bundler for browsers does.
func (im *importer) resolvePackage(args api.OnResolveArgs) (api.OnResolveResult, error) {
	if slices.Contains([]string{"path", "path/posix"}, strings.TrimPrefix(args.Path, "node:")) {
		text := "const workspace = " + strconv.Quote(filepath.ToSlash(cmp.Or(im.loader.FilesDir, im.loader.Workspace))) + ";" + pathModule
		return api.OnResolveResult{Path: "path", Namespace: generated, PluginData: text}, nil
	}
	file, found := im.askEsbuild(args)
	if args.Namespace == namespace {
		im.watchInstalls(args.ResolveDir, packageName(args.Path))
	}
	switch {
	case found && im.loader.isFile(file) && installedIn(file) == "" && args.Namespace == namespace:
		return im.addSource(args.Path, file)
	case found:
		im.mu.Lock()
		defer im.mu.Unlock()
		im.bundle.hasPackages = true
		return api.OnResolveResult{}, nil
	}
	err := im.whyMissing(args)
	if args.Kind == api.ResolveJSImportStatement {
		return api.OnResolveResult{}, err
	}
	// require() and import() fail only if they are reached. Packages use them for what is optional.
	text := "throw new Error(" + strconv.Quote(err.Error()) + ")"
	return api.OnResolveResult{Path: installedIn(args.Importer) + ":" + args.Path, Namespace: generated, PluginData: text}, nil
}

// watchInstalls watches for a package to be installed, upgraded or linked. npm writes its hidden lock file last.
func (im *importer) watchInstalls(dir, name string) {
	for first := true; filepath.IsAbs(dir); dir, first = filepath.Dir(dir), false {
		if inRoot, err := filepath.Rel(im.loader.Root, dir); !first && (err != nil || !filepath.IsLocal(inRoot)) || dir == filepath.Dir(dir) {
			return
		}
		im.watch(filepath.Join(dir, "node_modules", name, "package.json"), filepath.Join(dir, "node_modules", ".package-lock.json"))
	}
}

func (im *importer) whyMissing(args api.OnResolveArgs) error {
	module, prefixed := strings.CutPrefix(args.Path, "node:")
	name, importing := packageName(module), installedIn(args.Importer)
	advice, advised := nodeModules[name]
	switch ofNode := prefixed || advised || slices.Contains(otherNodeModules, name); {
	case ofNode && importing != "":
		return fmt.Errorf("the package %s needs Node's module %q, which workflows do not have; choose a package that runs in a browser, or run this one in Node with exec",
			importing, args.Path)
	case advised:
		return fmt.Errorf("cannot import %q: of Node's modules, workflows have only node:path; %s", args.Path, advice)
	case ofNode:
		return fmt.Errorf("cannot import %q: of Node's modules, workflows have only node:path", args.Path)
	case importing != "":
		return fmt.Errorf("the package %s imports %q, which is not installed; run npm install", importing, args.Path)
	case name == "" || strings.Contains(name, ":"):
		return fmt.Errorf("cannot import %q: import a package that npm installed, or a file by its relative path, such as \"./lib/helpers.js\"", args.Path)
	}
	for dir := args.ResolveDir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if im.loader.isFile(filepath.Join(dir, "node_modules", name, "package.json")) {
			return fmt.Errorf("cannot import %q: the package %s is installed, but does not offer that outside Node; see the exports in its package.json", args.Path, name)
		}
	}
	return fmt.Errorf("cannot import %q: it is not installed; run npm install %s, or start the path with ./ for a file of your own", args.Path, name)
}

// packageName returns the package that an import path lies in.
func packageName(module string) string {
	parts := strings.Split(module, "/")
	if strings.HasPrefix(module, "@") && len(parts) > 1 {
		return parts[0] + "/" + parts[1]
	}
	return parts[0]
}

// installedIn returns the installed package that a file belongs to, or "".
func installedIn(file string) string {
	parts := strings.Split(filepath.ToSlash(file), "/node_modules/")
	if len(parts) == 1 {
		return ""
	}
	return packageName(parts[len(parts)-1])
}
