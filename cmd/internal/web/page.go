package web

import (
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"sync"

	"github.com/evanw/esbuild/pkg/api"
)

//go:embed page
var files embed.FS

// packages are the files of the libraries that the page imports by name. page/vendor/README.md has their origins.
var packages = map[string]string{
	"preact":       "vendor/preact.min.js",
	"preact/hooks": "vendor/preact-hooks.min.js",
	"markdown-it":  "vendor/markdown-it.min.js",
}

// pageFiles need no token: they are the same for everyone, and hold nothing of the project.
func pageFiles() http.Handler {
	page, _ := fs.Sub(files, "page") // It is embedded.
	script := sync.OnceValues(func() ([]byte, error) { return bundle(page) })
	fileServer := http.FileServerFS(page)
	// The system's own table of types can be wrong, and then a browser refuses the file.
	types := map[string]string{".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8"}
	return handler(func(w http.ResponseWriter, r *http.Request) error {
		if kind := types[path.Ext(r.URL.Path)]; kind != "" {
			w.Header().Set("Content-Type", kind)
		}
		if r.URL.Path != "/app.js" {
			fileServer.ServeHTTP(w, r)
			return nil
		}
		content, err := script()
		if err == nil {
			_, _ = w.Write(content)
		}
		return err
	})
}

// bundle compiles the page's TypeScript with the esbuild that compiles workflows, so building baton needs no Node.
func bundle(page fs.FS) ([]byte, error) {
	const namespace = "page"
	embedded := api.Plugin{Name: namespace, Setup: func(build api.PluginBuild) {
		build.OnResolve(api.OnResolveOptions{Filter: "."}, func(args api.OnResolveArgs) (api.OnResolveResult, error) {
			file, isPackage := packages[args.Path]
			if !isPackage {
				file = path.Join(path.Dir(args.Importer), args.Path)
			}
			return api.OnResolveResult{Path: file, Namespace: namespace}, nil
		})
		build.OnLoad(api.OnLoadOptions{Filter: ".", Namespace: namespace}, func(args api.OnLoadArgs) (api.OnLoadResult, error) {
			content, err := fs.ReadFile(page, args.Path)
			return api.OnLoadResult{Contents: new(string(content)), Loader: api.LoaderDefault}, err
		})
	}}
	built := api.Build(api.BuildOptions{
		EntryPoints: []string{"app.tsx"}, Inject: []string{"jsx.ts"}, JSXFactory: "h", JSXFragment: "Fragment",
		Bundle: true, Format: api.FormatESModule, Plugins: []api.Plugin{embedded},
	})
	if len(built.Errors) > 0 {
		return nil, fmt.Errorf("the page does not compile: %s", api.FormatMessages(built.Errors, api.FormatMessagesOptions{})[0])
	}
	return built.OutputFiles[0].Contents, nil
}
