package checkout

import "context"

type dirKey struct{}

// WithDir returns the context for a call that a script made under tree.run. dir is that tree's workspace.
func WithDir(ctx context.Context, dir string) context.Context {
	return context.WithValue(ctx, dirKey{}, dir)
}

// DirOf returns what [WithDir] was given, or "" for a call outside any tree.
func DirOf(ctx context.Context) string {
	dir, _ := ctx.Value(dirKey{}).(string)
	return dir
}
