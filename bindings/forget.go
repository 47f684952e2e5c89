package bindings

import (
	"context"
	"os"
	"path/filepath"

	"github.com/baton/baton/bindings/internal/checkout"
	"github.com/baton/baton/bindings/internal/trees"
)

// ForgetRunsIn is [ForgetRuns] for the runs of a project that have worked in another folder's repository.
func ForgetRunsIn(ctx context.Context, root, workspace string, runs []string, ignored bool, notice func(string)) error {
	from := checkout.Config{Workspace: workspace, StateDir: filepath.Join(root, ".baton"), Env: os.Environ(), DropIgnored: ignored}
	return trees.New(trees.Config{Config: from}).Forget(ctx, runs, notice)
}
