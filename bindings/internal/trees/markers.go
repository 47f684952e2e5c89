package trees

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/baton/baton/runtime/lazy"
)

// largestMarked is the size in bytes above which a file is not searched for markers.
const largestMarked = 64 << 20

// markedFiles lists the files that a merge has changed, and that have markers which neither side had. It reads them
// as the checkout has them, since a filter such as git-lfs hides their text from git.
func (tr *tree) markedFiles(ctx context.Context, m mergeCall) (marked []string, err error) {
	changed, err := tr.repository.List(ctx, "diff-tree", "-r", "-z", "--name-only", "--no-renames", "--diff-filter=d", tr.tip(), tr.Files)
	for _, path := range changed {
		file := filepath.Join(tr.checkout.Top(), path)
		if info, err := os.Lstat(file); err != nil || !info.Mode().IsRegular() || info.Size() > largestMarked {
			continue
		}
		content, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		now := asText(content)
		suspects := markerLines(now)
		if !slices.Contains(m.Conflicts, fromWorkspace(tr.repository, path)) {
			// A file that had no conflict may have gained a heading, or come under a new name with one.
			suspects = slices.DeleteFunc(suspects, func(lines string) bool { return !strings.Contains(lines, "\n<<<<<<<") })
		}
		if len(suspects) > 0 && hasMarkers(now, tr.content(ctx, tr.tip(), path), tr.content(ctx, m.Commit, path)) {
			marked = append(marked, path)
		}
	}
	return marked, err
}

// content returns a file of a commit as a checkout would have it, or "" if it is not there.
func (tr *tree) content(ctx context.Context, commit, path string) string {
	content, _ := tr.checkout.Git().Pipe(ctx, nil, "cat-file", "--filters", commit+":"+path)
	return asText(content)
}

// asText makes the markers in UTF-16 readable, for a file that has a working-tree-encoding.
func asText(content []byte) string {
	text := strings.TrimPrefix(strings.TrimPrefix(string(content), "\xff\xfe"), "\xfe\xff")
	return strings.ReplaceAll(text, "\x00", "")
}

var marker = lazy.Regexp(`^(<{7,} |\|{7,} |={7}\r?$|>{7,} )`)

// hasMarkers reports whether a resolved file has a conflict marker left. A file may hold such lines of its own, as a
// Markdown heading does: those that follow the same line on one side, or that are no more than one side has.
func hasMarkers(resolved, ours, theirs string) bool {
	found, inOurs, inTheirs := markerLines(resolved), markerLines(ours), markerLines(theirs)
	own := map[string]bool{}
	for _, lines := range slices.Concat(inOurs, inTheirs) {
		own[lines] = true
	}
	return len(found) > max(len(inOurs), len(inTheirs)) && slices.ContainsFunc(found, func(lines string) bool { return !own[lines] })
}

// markerLines returns each line that looks like a marker, after the line before it.
func markerLines(text string) (found []string) {
	previous := ""
	for line := range strings.SplitSeq(text, "\n") {
		if line != "" && strings.ContainsAny(line[:1], "<|=>") && marker().MatchString(line) {
			found = append(found, previous+"\n"+line)
		}
		previous = line
	}
	return found
}
