package child

import (
	"slices"
	"strings"

	"github.com/baton/baton/cmd/internal/config"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

// Workflows lists, by name, those that a caller can start, as their files are now. Broken ones are among them.
func (r *Runner) Workflows() ([]runtime.Listing, error) {
	catalog, err := r.Place.Catalog()
	if err != nil {
		return nil, err
	}
	listings := slices.DeleteFunc(config.WithoutHelpers(catalog.List()), func(listing runtime.Listing) bool { return listing.HiddenBy != "" })
	slices.SortStableFunc(listings, func(a, b runtime.Listing) int { return strings.Compare(a.Name, b.Name) })
	return listings, nil
}

// Lookup finds a listed workflow, which may be broken. A caller's text is only ever compared, never opened.
func (r *Runner) Lookup(name string) (runtime.Listing, error) {
	listings, err := r.Workflows()
	if err != nil {
		return runtime.Listing{}, err
	}
	var names []string
	for _, listing := range listings {
		names = append(names, listing.Name)
	}
	i := slices.Index(names, name)
	if i < 0 && name != "" {
		i = slices.IndexFunc(listings, func(listing runtime.Listing) bool { return listing.Meta.Name == name })
	}
	if i < 0 {
		name = name[:min(len(name), 200)]
		return runtime.Listing{}, refuse(Unknown, "there is no workflow named %q%s; give a name that `baton list` shows, not a path", name, effect.Suggest(name, names))
	}
	return listings[i], nil
}
