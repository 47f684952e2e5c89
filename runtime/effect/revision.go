package effect

import "context"

// A Revision is a fixed state of a repository's files. It is no part of a call's key: the searches that the call
// makes there are marked [Search.AtRevision], and its result serves at any revision where they find the same.
type Revision struct {
	// Commit is set by the handler, for a call that reads a commit in place of the workspace.
	Commit string `json:"commit,omitempty"`
	// TreeState and Version are set by the runtime, for a call with [Request.ByContent]. They are the tree's latest
	// [Trees.Snapshot], and a hash that also stands for what that leaves out.
	TreeState string `json:"-"`
	Version   string `json:"-"`
}

// VersionProbe names the search whose hash is [Revision.Version]. A call reports it once it has seen something in its
// tree that the snapshot lacks. The runtime repeats it itself.
const VersionProbe = "tree.version"

type revisionKey struct{}

// WithRevision returns the context in which a call is performed, or its searches are repeated.
func WithRevision(ctx context.Context, revision Revision) context.Context {
	if revision == RevisionOf(ctx) {
		return ctx
	}
	return context.WithValue(ctx, revisionKey{}, revision)
}

// RevisionOf returns what [WithRevision] was given, or the zero value.
func RevisionOf(ctx context.Context) Revision {
	revision, _ := ctx.Value(revisionKey{}).(Revision)
	return revision
}
