package files

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/baton/baton/runtime/notify"
)

// Names that look alike may differ in bytes: macOS stores 메모 as its letters and not its syllables, and puts a narrow
// space in the name of a screenshot. Neither a person nor a model can see that, or type it.

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}

// look returns the one spelling of all the names that look like this one.
func look(base string) string {
	if isASCII(base) || !utf8.ValidString(base) {
		return base
	}
	visible := strings.Map(func(r rune) rune {
		switch {
		case unicode.Is(unicode.Zs, r):
			return ' '
		case unicode.In(r, unicode.Cf, unicode.Variation_Selector):
			return -1
		}
		return r
	}, base)
	// What is left must not be an element with a meaning of its own, such as "..".
	if strings.Trim(visible, ".*") == "" {
		return base
	}
	return norm.NFC.String(visible)
}

// respell returns a name as the disk spells it. An element that exists as it is written stays.
func (w *Workspace) respell(name string) (string, error) {
	if exists(w.absolute(name)) {
		return name, nil
	}
	elements := strings.Split(name, "/")
	folder := w.realDir
	for i, element := range elements {
		if !exists(filepath.Join(folder, element)) {
			alike := lookalikes(folder, element)
			if len(alike) > 1 {
				return "", fmt.Errorf("%s could be %+q or %+q, which only look alike: rename one", name, alike[0], alike[1])
			} else if len(alike) == 0 {
				break
			}
			elements[i] = alike[0]
		}
		folder = filepath.Join(folder, elements[i])
	}
	return strings.Join(elements, "/"), nil
}

func exists(absolute string) bool {
	_, err := os.Lstat(absolute)
	return err == nil
}

// lookalikes returns the entries of a folder that look like a name.
func lookalikes(folder, base string) (alike []string) {
	oddNames.Lock()
	byLook, wanted := oddNamesIn(folder), look(base)
	if base != wanted && !slices.Contains(byLook[wanted], base) {
		byLook[wanted] = append(byLook[wanted], base) // It may be about to be written.
	}
	spellings := append(slices.Clone(byLook[wanted]), wanted)
	oddNames.Unlock()
	// macOS finds one file under several spellings.
	var files []os.FileInfo
	for _, name := range spellings {
		info, err := os.Lstat(filepath.Join(folder, name))
		if err == nil && !slices.ContainsFunc(files, func(other os.FileInfo) bool { return os.SameFile(other, info) }) {
			files = append(files, info)
			alike = append(alike, name)
		}
	}
	return alike
}

// oddNamesStartingWith returns the odd names in a folder whose look has one of some prefixes.
func oddNamesStartingWith(folder string, prefixes []string) (names []string) {
	oddNames.Lock()
	defer oddNames.Unlock()
	for seen, odd := range oddNamesIn(folder) {
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(seen, prefix) }) {
			names = append(names, odd...)
		}
	}
	return names
}

// oddNames keeps, for large folders, the names that differ from their look. Otherwise each new file would list its
// folder, and filling one would take quadratic time.
var oddNames struct {
	sync.Mutex
	byFolder map[string]oddListing
}

type oddListing struct {
	listed time.Time
	byLook map[string][]string
}

// oddNamesIn needs the lock.
func oddNamesIn(folder string) map[string][]string {
	if kept := oddNames.byFolder[folder]; time.Since(kept.listed) < listingLife {
		return kept.byLook
	}
	byLook := map[string][]string{}
	entries, _ := os.ReadDir(folder) // A folder that cannot be listed has only the names that are written exactly.
	for _, entry := range entries {
		if seen := look(entry.Name()); seen != entry.Name() {
			byLook[seen] = append(byLook[seen], entry.Name())
		}
	}
	if len(entries) >= notify.Worthwhile {
		if oddNames.byFolder == nil || len(oddNames.byFolder) >= maxListings {
			oddNames.byFolder = map[string]oddListing{}
		}
		oddNames.byFolder[folder] = oddListing{time.Now(), byLook}
	}
	return byLook
}
