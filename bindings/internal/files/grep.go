package files

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/baton/baton/runtime/effect"
)

// A Query asks for the lines that match a regular expression.
type Query struct {
	// Pattern has RE2 syntax.
	Pattern string `json:"pattern"`
	// Path is a file or folder. Default: the workspace.
	Path string `json:"path,omitempty"`
	// Glob picks files below Path. Without a / it applies at any depth.
	Glob       string `json:"glob,omitempty"`
	IgnoreCase bool   `json:"ignoreCase,omitempty"`
	// FilesOnly gives one match for each file, with only its Name.
	FilesOnly bool `json:"filesOnly,omitempty"`
	// Context is the number of lines to give before and after each match.
	Context int `json:"context,omitempty"`
	// Offset is the number of matches to skip, and Limit the most to return.
	Offset int `json:"offset,omitempty"`
	Limit  int `json:"limit"`
}

// A Match is one matching line. Long lines are cut.
type Match struct {
	Name   string   `json:"name"`
	Line   int      `json:"line,omitempty"`
	Text   string   `json:"text,omitempty"`
	Before []string `json:"before,omitempty"`
	After  []string `json:"after,omitempty"`
}

// A Page is a stretch of matches, in the order of names and lines.
type Page struct {
	Matches []Match `json:"matches"`
	More    bool    `json:"more,omitempty"`
	// TooLarge names the files before the page's end that were not searched because of their size.
	TooLarge []string `json:"tooLarge,omitempty"`
}

// add takes in one file's matches after skipping some, and returns how many are still to be skipped.
func (p *Page) add(matches []Match, skip, limit int) int {
	skipped := min(skip, len(matches))
	p.Matches = append(p.Matches, matches[skipped:]...)
	if len(p.Matches) > limit {
		p.Matches = p.Matches[:limit]
		p.More = true
	}
	return skip - skipped
}

// Grep searches text files. Below a folder it leaves out links, and protected and git-ignored files.
func (w *Workspace) Grep(ctx context.Context, host effect.Host, query Query) (Page, error) {
	host = w.observer(host)
	var err error
	if query.Path, err = w.locate(host, cmp.Or(query.Path, "."), reading); err != nil {
		return Page{}, err
	}
	page, found, err := w.grep(ctx, query)
	if err != nil {
		w.observeKind(host, query.Path)
		return Page{}, err
	}
	host.Searched(search(probeGrep, query, anyOf(found.scope), fmt.Sprintf("grep %q in %s", query.Pattern, query.Path), page))
	found.report(ctx, host, "grep in "+path.Join(query.Path, query.Glob))
	return page, nil
}

func (w *Workspace) grep(ctx context.Context, query Query) (Page, walk, error) {
	matcher, err := newMatcher(query, w.config.Secrets)
	if err != nil {
		return Page{}, walk{}, err
	}
	if w.commit != nil {
		page, err := w.commit.grep(ctx, query, matcher)
		return page, walk{}, err
	}
	found, err := w.filesToSearch(ctx, query)
	if err != nil {
		return Page{}, found, err
	}
	root, err := os.OpenRoot(w.realDir)
	if err != nil {
		return Page{}, found, err
	}
	defer func() { _ = root.Close() }()

	// Files are searched a round at a time, so that the page is the same in every run and the search can
	// stop once it is full.
	const filesPerWorker = 128
	var page Page
	skip := query.Offset
	for round := range slices.Chunk(found.names, filesPerWorker*runtime.GOMAXPROCS(0)) {
		wanted := skip + query.Limit - len(page.Matches) + 1
		results := make([]fileResult, len(round))
		var workers sync.WaitGroup
		for start := 0; start < len(round); start += filesPerWorker {
			names := round[start:min(start+filesPerWorker, len(round))]
			workers.Go(func() { searchFiles(ctx, root, matcher, names, results[start:], wanted) })
		}
		if workers.Wait(); ctx.Err() != nil {
			return Page{}, found, ctx.Err()
		}
		for i, result := range results {
			if errors.Is(result.err, errTooLarge) {
				page.TooLarge = append(page.TooLarge, round[i])
			} else if result.err != nil && !isMissing(result.err) {
				found.unreadable = append(found.unreadable, round[i])
			}
			skip = page.add(result.matches, skip, query.Limit)
			if page.More {
				return page, found, nil
			}
		}
	}
	return page, found, nil
}

func (w *Workspace) filesToSearch(ctx context.Context, query Query) (walk, error) {
	found := walk{workspace: w, skipLinks: true}
	info, err := os.Lstat(w.absolute(query.Path))
	switch {
	case isMissing(err):
		return found, missingError(query.Path)
	case err != nil:
		return found, describe(query.Path, err)
	case info.Mode().IsRegular():
		found.names = withoutHidden(ctx, []string{query.Path})
		found.scope = []string{quoteGlob(query.Path)}
		return found, nil
	case !info.IsDir():
		return found, fmt.Errorf("%s %w", query.Path, errSpecial)
	}
	patterns, err := w.patternsOf(query)
	if err != nil {
		return found, err
	}
	err = found.start(ctx, query.Path, patterns)
	return found, err
}

// patternsOf returns those for the files below a query's folder.
func (w *Workspace) patternsOf(query Query) ([]pattern, error) {
	glob, err := w.relativeGlob(cmp.Or(query.Glob, "*"))
	if err != nil {
		return nil, err
	}
	if !strings.Contains(glob, "/") {
		glob = "**/" + glob
	}
	// Models often repeat the folder in the glob.
	return compile(strings.TrimPrefix(glob, query.Path+"/"))
}

type fileResult struct {
	matches []Match
	err     error
}

// searchFiles fills one result for each name, until it has the wanted number of matches.
func searchFiles(ctx context.Context, root *os.Root, matcher *matcher, names []string, results []fileResult, wanted int) {
	var content bytes.Buffer
	for start := 0; start < len(names); {
		// Opening a folder once spares resolving it for each of its files.
		folderName := path.Dir(names[start])
		folder, err := root.OpenRoot(folderName)
		for ; start < len(names) && path.Dir(names[start]) == folderName; start++ {
			result := &results[start]
			if result.err = err; err != nil || wanted <= 0 || ctx.Err() != nil {
				continue
			}
			if result.err = readInto(&content, folder, path.Base(names[start])); result.err == nil {
				result.matches = matcher.find(names[start], content.Bytes(), wanted)
				wanted -= len(result.matches)
			}
		}
		if err == nil {
			_ = folder.Close()
		}
	}
}
