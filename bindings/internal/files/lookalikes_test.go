package files

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/unicode/norm"

	"github.com/baton/baton/bindings/internal/files/filestest"
	"github.com/baton/baton/runtime/notify"
)

func TestANameFindsTheOneFileThatLooksLikeIt(t *testing.T) {
	for typed, stored := range map[string]string{
		"자료/메모.txt":                 norm.NFD.String("자료/메모.txt"),
		norm.NFD.String("café.txt"): "café.txt",
		"Shot 9.41 AM.txt":          "Shot 9.41\u202fAM.txt",
		"report.txt":                "\u200ereport.txt",
	} {
		for _, neighbours := range []int{0, notify.Worthwhile} {
			tree := map[string]string{stored: "found"}
			for i := range neighbours {
				tree[fmt.Sprint("other", i)] = ""
			}
			w := open(t, Config{Dir: filestest.Tree(t, tree)})
			if exists(w.absolute(typed)) {
				continue // This file system does it by itself.
			}
			file, err := w.Read(&filestest.Host{}, typed)
			filestest.OK(t, err)
			filestest.Equal(t, file.Name, stored)
			// The second search of a large folder uses its kept listing.
			for _, pattern := range []string{typed, strings.Replace(typed, ".txt", "*", 1), strings.Replace(typed, ".txt", ".t?t", 1), "**/" + typed} {
				filestest.Equal(t, glob(t, w, pattern), stored)
			}
		}
	}
}

func TestLookalikesNeitherGuessNorOpenProtectedFiles(t *testing.T) {
	w := open(t, Config{Dir: filestest.Tree(t, map[string]string{"a\u00a0b": "one", "a\u202fb": "two", ".env": "KEY=1"})})
	for typed, want := range map[string]string{"a b": "only look alike", ".e\u200bnv": "protected", ".\u200b./x": "does not exist"} {
		if _, err := w.Read(&filestest.Host{}, typed); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", typed, err)
		}
	}
	file, err := w.Read(&filestest.Host{}, "a\u202fb")
	filestest.OK(t, err)
	filestest.Equal(t, string(file.Content), "two")
}

func TestARenameCanChangeOnlyTheFormOfAName(t *testing.T) {
	stored := norm.NFD.String("메모.txt")
	w := open(t, Config{Dir: filestest.Tree(t, map[string]string{stored: "text"})})
	// A rename that was cut off runs again.
	for range 2 {
		filestest.OK(t, w.move(t.Context(), &filestest.Host{}, stored, "메모.txt"))
		filestest.Equal(t, glob(t, w, "*"), "메모.txt")
	}
}
