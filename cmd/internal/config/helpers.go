package config

import (
	"reflect"
	"slices"
	"strings"

	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/lazy"
)

var (
	anyExport     = lazy.Regexp(`(?m)^\s*(?:export\b|module\.exports\b|exports\.)`)
	defaultExport = lazy.Regexp(`(?m)^\s*export\s+(?:default\b|\{[^}]*\bas\s+default\b)`)
)

// WithoutHelpers leaves out the files that lie among workflows only to be imported. Such a file has no meta, and
// two of three signs: another script imports it, its name or a folder's starts with _, and its exports are all named.
func WithoutHelpers(listings []runtime.Listing) []runtime.Listing {
	imported := map[string]bool{}
	for _, listing := range listings {
		for _, file := range listing.Files {
			imported[file] = imported[file] || file != listing.Files[0]
		}
	}
	return slices.DeleteFunc(slices.Clone(listings), func(listing runtime.Listing) bool {
		if len(listing.Files) == 0 || !reflect.ValueOf(listing.Meta).IsZero() {
			return false
		}
		isImported, isMarked := imported[listing.Files[0]], strings.Contains("/"+listing.Name, "/_")
		if isImported == isMarked {
			return isImported
		}
		text, _ := readText(listing.Files[0]) // An unreadable file stays listed, with its error.
		return anyExport().MatchString(text) && !defaultExport().MatchString(text)
	})
}
