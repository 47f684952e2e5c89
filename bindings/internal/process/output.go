package process

import (
	"fmt"
	"strings"
	"sync"

	"github.com/baton/baton/runtime/secret"
)

// An Excerpt is a writer that keeps the first Head and the last Tail bytes. It is safe for concurrent use.
type Excerpt struct {
	Head, Tail int
	// Secrets are blanked, also where a cut goes through one.
	Secrets *secret.Set

	mutex sync.Mutex
	// head and tail reach beyond the cuts, as far as a secret can. They overlap in a short text.
	head, tail []byte
	total      int64
}

func (e *Excerpt) Write(data []byte) (int, error) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	headSize, tailSize := e.Head+e.Secrets.Reach(), e.Tail+e.Secrets.Reach()
	e.total += int64(len(data))
	e.head = append(e.head, data[:min(headSize-len(e.head), len(data))]...)
	e.tail = append(e.tail, data[max(0, len(data)-tailSize):]...)
	if len(e.tail) > 2*tailSize || len(data) > tailSize {
		e.tail = append(e.tail[:0], e.tail[len(e.tail)-tailSize:]...)
	}
	return len(data), nil
}

// String returns what was kept as valid UTF-8, saying how much was left out.
func (e *Excerpt) String() string {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	var kept string
	if omitted := e.total - int64(e.Head+e.Tail); omitted > 0 {
		head := e.Secrets.Slice(string(e.head), 0, e.Head)
		tail := e.Secrets.Slice(string(e.tail), len(e.tail)-e.Tail, len(e.tail))
		kept = fmt.Sprintf("%s\n[%d bytes left out]\n%s", head, omitted, tail)
	} else {
		rest := int(e.total) - len(e.head)
		kept = e.Secrets.Blank(string(e.head) + string(e.tail[len(e.tail)-rest:]))
	}
	return strings.ToValidUTF8(kept, "\uFFFD")
}
