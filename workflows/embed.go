// Package workflows holds the workflows that come with baton.
package workflows

import "embed"

// FS holds them, for the Bundled field of the runtime's Config.
//
//go:embed *.js lib
var FS embed.FS
