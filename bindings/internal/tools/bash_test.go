//go:build unix

package tools

import (
	"strings"
	"testing"

	"github.com/baton/baton/bindings/internal/files/filestest"
)

func TestBash(t *testing.T) {
	t.Setenv("PROVIDER_KEY", "dummy")
	box, _ := newBox(t, Config{Allow: everything, Env: []string{"GIT_DIR=elsewhere"}}, map[string]string{"a": "main\n"})
	a := newAgent(t, box, nil, "")
	filestest.Equal(t, a.use("bash", input{"command": `cat a -; echo "<$PROVIDER_KEY>" >&2; echo last; sleep 600 & exit 3`}), "main\n<>\nlast\n[exit code 3]")
	filestest.Equal(t, a.host.Log, []string{"begin blind", "unchecked"})

	long := a.use("bash", input{"command": "seq 200000"})
	filestest.Holds(t, long, "1\n2\n3\n", "bytes left out]", "199999\n200000\n[exit code 0]")
	filestest.Equal(t, len(long) < pageSize && strings.HasPrefix(long, "1\n"), true)

	a.refused("bash", input{"command": "sleep 600", "timeout_seconds": 0.01}, "was ended after 10ms")

	isolated := newAgent(t, box, nil, filestest.Tree(t, map[string]string{"a": "copy"}))
	filestest.Equal(t, isolated.use("bash", input{"command": `cat a; echo "$GIT_DIR"`}), "copy\n[exit code 0]")
}
