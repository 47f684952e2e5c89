package watch

import (
	"os"
	"path/filepath"
	"strings"
)

// route returns the real paths of the symbolic links on the way to a file, and then that of the file, which need
// not exist. A change to any of them changes the file. Where there is no link, it returns nothing.
func route(file string) (stops []string) {
	const mostLinks = 40
	at, rest := splitRoot(file)
	for rest != "" && len(stops) < mostLinks {
		var element string
		element, rest, _ = strings.Cut(rest, string(filepath.Separator))
		next := filepath.Join(at, element)
		target, err := os.Readlink(next)
		if err != nil {
			at = next
			continue
		}
		stops = append(stops, next)
		if filepath.IsAbs(target) {
			at, target = splitRoot(target)
		}
		rest = target + string(filepath.Separator) + rest
	}
	if stops == nil {
		return nil
	}
	return append(stops, at)
}

func splitRoot(absolute string) (root, rest string) {
	root = filepath.VolumeName(absolute) + string(filepath.Separator)
	return root, strings.TrimPrefix(absolute, root)
}
