package process

import (
	"fmt"
	"strings"
	"sync"
)

// An Excerpt is a writer that keeps the first Head and the last Tail bytes. It is safe for concurrent use.
type Excerpt struct {
	Head, Tail int

	mutex      sync.Mutex
	head, tail []byte
	total      int64
}

func (e *Excerpt) Write(data []byte) (int, error) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.total += int64(len(data))
	room := min(e.Head-len(e.head), len(data))
	e.head = append(e.head, data[:room]...)
	e.tail = append(e.tail, data[max(room, len(data)-e.Tail):]...)
	if len(e.tail) > 2*e.Tail {
		e.tail = append(e.tail[:0], e.tail[len(e.tail)-e.Tail:]...)
	}
	return len(data), nil
}

// String returns what was kept as valid UTF-8, saying how much was left out.
func (e *Excerpt) String() string {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	tail := e.tail[max(0, len(e.tail)-e.Tail):]
	gap := ""
	if omitted := e.total - int64(len(e.head)+len(tail)); omitted > 0 {
		gap = fmt.Sprintf("\n[%d bytes left out]\n", omitted)
	}
	return strings.ToValidUTF8(string(e.head)+gap+string(tail), "\uFFFD")
}
