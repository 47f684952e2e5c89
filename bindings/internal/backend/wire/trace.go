package wire

import (
	"context"
	"maps"
	"net/http"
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
	address := *request.URL
	var query []string
	for _, name := range slices.Sorted(maps.Keys(address.Query())) {
		query = append(query, name+"="+secret.Marker)
	}
	address.User, address.RawQuery = nil, strings.Join(query, "&")
	lines := []string{request.Method + " " + address.String()}
	for _, name := range slices.Sorted(maps.Keys(request.Header)) {
		value := secret.Marker
		if slices.Equal(request.Header[name], public[name]) {
			value = strings.Join(public[name], ", ")
		}
		lines = append(lines, name+": "+value)
	}
	report(strings.Join(lines, "\n"))
}
