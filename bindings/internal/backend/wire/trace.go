package wire

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/baton/baton/runtime/secret"
)

type traceKey struct{}

// WithTrace returns a context under which trace gets the request line and the headers of each request, just before
// it is sent. The values that may be credentials are blanked.
func WithTrace(ctx context.Context, trace func(head string)) context.Context {
	return context.WithValue(ctx, traceKey{}, trace)
}

// trace shows only the values of public, which are the headers that baton itself chose.
func trace(request *http.Request, public http.Header) {
	report, traced := request.Context().Value(traceKey{}).(func(string))
	if !traced {
		return
	}
	var head strings.Builder
	head.Grow(usualHead)
	add := func(pieces ...string) {
		for _, piece := range pieces {
			head.WriteString(piece)
		}
	}
	add(request.Method, " ", withoutCredentials(*request.URL))
	names := slices.AppendSeq(make([]string, 0, 16), maps.Keys(request.Header))
	slices.Sort(names)
	for _, name := range names {
		value := secret.Marker
		if slices.Equal(request.Header[name], public[name]) {
			value = strings.Join(public[name], ", ")
		}
		add("\n", name, ": ", value)
	}
	report(head.String())
}

const usualHead = 256

func withoutCredentials(address url.URL) string {
	address.User = nil
	if address.RawQuery != "" {
		var query []string
		for _, name := range slices.Sorted(maps.Keys(address.Query())) {
			query = append(query, name+"="+secret.Marker)
		}
		address.RawQuery = strings.Join(query, "&")
	}
	return address.String()
}
