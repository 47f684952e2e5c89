package runner

import (
	"testing"

	"github.com/baton/baton/runtime/effect"
)

func TestABatchKeepsToTheProvidersLimits(t *testing.T) {
	for _, c := range []struct {
		name  string
		sizes []int
		want  int
	}{
		{"at both limits", []int{40, 30, 30}, 3},
		{"one request too many", []int{1, 1, 1, 1}, 3},
		{"one byte too many", []int{40, 30, 31}, 2},
		{"a request that is too large goes alone", []int{101, 1}, 1},
		{"and takes no other with it", []int{1, 101}, 1},
	} {
		var requests []*batchRequest
		for _, size := range c.sizes {
			requests = append(requests, &batchRequest{BatchRequest: effect.BatchRequest{Body: make([]byte, size), MaxRequests: 3, MaxBytes: 100}})
		}
		if got := fitting(requests); got != c.want {
			t.Errorf("%s: %d fit, not %d", c.name, got, c.want)
		}
	}
}
