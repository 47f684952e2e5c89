package wire

import (
	"cmp"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/bindings/llm"
)

// AppendSources adds the members of a list that have a url, each page once.
func AppendSources(sources []llm.Source, list gjson.Result) []llm.Source {
	for _, item := range list.Array() {
		page := llm.Source{Title: item.Get("title").Str, URL: item.Get("url").Str}
		if at := slices.IndexFunc(sources, func(known llm.Source) bool { return known.URL == page.URL }); at >= 0 {
			sources[at].Title = cmp.Or(sources[at].Title, page.Title)
		} else if page.URL != "" {
			sources = append(sources, page)
		}
	}
	return sources
}
