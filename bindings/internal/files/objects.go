package files

import (
	"bytes"
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"github.com/baton/baton/bindings/git"
)

// What [objects] keeps in memory. Past either limit it starts again.
const (
	maxKeptIndexes = 16
	maxKeptBytes   = 128 << 20
)

// The modes of git's entries that are no regular files.
const (
	modeLink      = "120000"
	modeSubmodule = "160000"
)

// objects reads the repository that a workspace is in. Commits share most of their files, so it keeps those by ID.
type objects struct {
	git git.Git

	mutex     sync.Mutex
	indexes   map[string]func() (*index, error)
	blobs     map[string][]byte
	keptBytes int
}

// An index lists what a commit has in the workspace's folder.
type index struct {
	// names are those of entries, sorted.
	names   []string
	entries map[string]gitEntry
	// folders has the names in each folder, sorted. Those of folders end in /.
	folders       map[string][]string
	hasSubmodules bool
}

type gitEntry struct{ mode, id string }

func (e gitEntry) isFile() bool { return e.mode != "" && e.mode != modeLink && e.mode != modeSubmodule }

// index takes the ID of a commit or a tree.
func (o *objects) index(id string) (*index, error) {
	o.mutex.Lock()
	read := o.indexes[id]
	if read == nil {
		if o.indexes == nil || len(o.indexes) >= maxKeptIndexes {
			o.indexes = map[string]func() (*index, error){}
		}
		read = sync.OnceValues(func() (*index, error) { return o.readIndex(id) })
		o.indexes[id] = read
	}
	o.mutex.Unlock()
	return read()
}

func (o *objects) readIndex(id string) (*index, error) {
	// The result is shared, so the end of one call must not cut it short.
	lines, err := o.git.List(context.Background(), "ls-tree", "-r", "-z", "--end-of-options", id)
	if err != nil {
		return nil, err
	}
	x := &index{entries: map[string]gitEntry{}, folders: map[string][]string{".": nil}}
	for _, line := range lines {
		head, name, _ := strings.Cut(line, "\t")
		fields := strings.Fields(head)
		// Git stores any name that it is given, such as "..".
		if len(fields) != 3 || !isCleanName(name) {
			continue
		}
		x.add(name, gitEntry{mode: fields[0], id: fields[2]})
	}
	return x, nil
}

func isCleanName(name string) bool {
	for element := range strings.SplitSeq(name, "/") {
		if element == "" || element == "." || element == ".." {
			return false
		}
	}
	return true
}

// add takes entries in git's order, which is that of their names.
func (x *index) add(name string, entry gitEntry) {
	x.names = append(x.names, name)
	x.entries[name] = entry
	x.hasSubmodules = x.hasSubmodules || entry.mode == modeSubmodule
	for suffix, known := "", false; !known; suffix = "/" {
		folder, base := ".", name
		if at := strings.LastIndexByte(name, '/'); at >= 0 {
			folder, base = name[:at], name[at+1:]
		}
		_, known = x.folders[folder]
		x.folders[folder] = append(x.folders[folder], base+suffix)
		name = folder
	}
}

// read returns the content of some blobs by ID, without those over [MaxFileSize]. It stops early once it has read that much,
// and done says how many of the IDs it has dealt with. The contents are shared, and must not be changed.
func (o *objects) read(ctx context.Context, ids []string) (contents map[string][]byte, done int, err error) {
	contents = map[string][]byte{}
	var lacking []string
	o.mutex.Lock()
	for _, id := range ids {
		if content, kept := o.blobs[id]; kept {
			contents[id] = content
		} else {
			lacking = append(lacking, id)
		}
	}
	o.mutex.Unlock()
	if len(lacking) == 0 {
		return contents, len(ids), nil
	}
	sizes, err := o.sizes(ctx, lacking)
	if err != nil {
		return nil, 0, err
	}
	var wanted []string
	for total := 0; done < len(ids) && total < MaxFileSize; done++ {
		if size, lacks := sizes[ids[done]]; lacks && size <= MaxFileSize {
			wanted = append(wanted, ids[done])
			total += size
		}
	}
	if len(wanted) == 0 {
		return contents, done, nil
	}
	output, err := o.git.Pipe(ctx, []byte(strings.Join(wanted, "\n")+"\n"), "cat-file", "--batch")
	if err != nil {
		return nil, 0, err
	}
	for _, id := range wanted {
		_, rest, _ := bytes.Cut(output, []byte("\n"))
		size := sizes[id]
		if len(rest) <= size {
			return nil, 0, fmt.Errorf("git gave only a part of the object %s", id)
		}
		contents[id] = rest[:size:size]
		output = rest[size+1:]
		o.keep(id, contents[id])
	}
	return contents, done, nil
}

func (o *objects) sizes(ctx context.Context, ids []string) (map[string]int, error) {
	output, err := o.git.Pipe(ctx, []byte(strings.Join(ids, "\n")+"\n"), "cat-file", "--batch-check=%(objectname) %(objectsize)")
	if err != nil {
		return nil, err
	}
	sizes := map[string]int{}
	for line := range strings.Lines(string(output)) {
		id, size, _ := strings.Cut(strings.TrimSpace(line), " ")
		if sizes[id], err = strconv.Atoi(size); err != nil {
			return nil, fmt.Errorf("the repository lacks the object %s", id)
		}
	}
	return sizes, nil
}

func (o *objects) keep(id string, content []byte) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if o.blobs == nil || o.keptBytes > maxKeptBytes {
		o.blobs = map[string][]byte{}
		o.keptBytes = 0
	}
	o.blobs[id] = content
	o.keptBytes += len(content)
}
