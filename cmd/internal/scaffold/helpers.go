package scaffold

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/baton/baton/runtime/lazy"
)

// relativeImport matches the form in which the bundled workflows are formatted.
var relativeImport = lazy.Regexp(`(?m)^(?:import .*|\}) from '(\./[^']+)'$`)

func imports(text, folder string) (names []string) {
	for _, match := range relativeImport().FindAllStringSubmatch(text, -1) {
		names = append(names, path.Join(folder, match[1]))
	}
	return names
}

// Helpers returns the files that a copy of a bundled workflow imports and the project
// lacks. Another file in the place of one is an error, since the copy would run that instead.
func Helpers(copied File, bundled fs.FS, root string) (missing []File, err error) {
	// The list grows as helpers import each other.
	names := imports(copied.Text, "")
	for i := 0; i < len(names); i++ {
		name := names[i]
		if slices.Index(names, name) < i {
			continue
		}
		text, err := fs.ReadFile(bundled, name)
		if err != nil {
			return nil, err
		}
		names = append(names, imports(string(text), path.Dir(name))...)
		helper := File{path.Join(path.Dir(copied.Path), name), string(text)}
		if _, err := os.Lstat(filepath.Join(root, filepath.FromSlash(helper.Path))); err != nil {
			missing = append(missing, helper)
		} else if !helper.IsCurrent(root) {
			return nil, fmt.Errorf("the copy needs its own %s, and yours differs; put the copy in a folder, with a name such as team/%s",
				helper.Path, strings.TrimSuffix(path.Base(copied.Path), path.Ext(copied.Path)))
		}
	}
	return missing, nil
}
