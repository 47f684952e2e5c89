package trees

import (
	"cmp"
	"context"
	"encoding/json"
	"path/filepath"
	"slices"

	"github.com/baton/baton/bindings/internal/checkout"
	"github.com/baton/baton/runtime/effect"
)

// A compareCall compares two commits or, without To, a commit and the files of the tree in which it is made.
type compareCall struct {
	From string `json:"base"`
	To   string `json:"commit,omitempty"`
}

// compare returns the handler of a call whose result describe gives.
func (t *Trees) compare(describe func(context.Context, *checkout.Repository, compareCall) (any, error), standIn any) effect.Handler {
	return effect.Handler{
		Resolve: func(made effect.Call) (effect.Request, error) {
			var call compareCall
			if err := json.Unmarshal(made.Input, &call); err != nil {
				return effect.Request{}, err
			}
			if call.To != "" {
				made.Tree = ""
			}
			return t.request(made.Tree, "", call)
		},
		Perform: func(ctx context.Context, _ effect.Host, request effect.Request) (any, error) {
			var call compareCall
			if err := request.Fields.Decode(&call); err != nil || t.config.StandIn {
				return standIn, err
			}
			repository, err := t.repository()
			if err == nil && call.To == "" {
				err = t.use(request.Tree, func(tr *tree) error {
					taken, err := tr.checkout.Peek(ctx)
					call.To = taken.Files
					return err
				})
			}
			if err != nil {
				return nil, failed(err)
			}
			result, err := describe(ctx, repository, call)
			return result, failed(err)
		},
	}
}

func patch(ctx context.Context, repository *checkout.Repository, call compareCall) (any, error) {
	return repository.Neutral().WholePatch(ctx, call.From, call.To)
}

type changedFile struct {
	Path   string `json:"path"`
	Status string `json:"status"`
}

func changedFiles(ctx context.Context, repository *checkout.Repository, call compareCall) (any, error) {
	listed, err := repository.List(ctx, "diff-tree", "-r", "-z", "--name-status", "--no-renames", call.From, call.To)
	if err != nil {
		return nil, err
	}
	files, statuses := []changedFile{}, map[string]string{"A": "added", "D": "deleted"}
	for entry := range slices.Chunk(listed, 2) {
		files = append(files, changedFile{fromWorkspace(repository, entry[1]), cmp.Or(statuses[entry[0]], "modified")})
	}
	return files, nil
}

// fromWorkspace takes a path from the top of the repository.
func fromWorkspace(repository *checkout.Repository, path string) string {
	relative, _ := filepath.Rel(filepath.Clean(repository.Prefix), path) // Both are inside the repository.
	return filepath.ToSlash(relative)
}
