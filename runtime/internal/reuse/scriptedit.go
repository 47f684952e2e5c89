package reuse

import (
	"strings"

	"github.com/baton/baton/runtime/effect"
)

// A scriptEdit is one file of the script, as an earlier attempt or run had it and as it is now. A call that is added
// above the others takes the place of one of them, so places alone would call it an edit of that one.
type scriptEdit struct {
	before, now []string
	// moved holds the answers of [scriptEdit.placeBefore], and stays those of [scriptEdit.stillStands].
	moved map[effect.Position]effect.Position
	stays map[effect.Position]bool
}

// editOf returns nil if the file is unchanged since a run's last attempt, or either text is unknown.
func (f *Finder) editOf(run *Run, file string) *scriptEdit {
	if edit, known := f.edits[file]; known {
		return edit
	}
	hashes := run.Ledger.SourceHashes
	if run == f.Own {
		hashes = run.Ledger.EarlierSourceHashes
	}
	var edit *scriptEdit
	if before, now := hashes[file], f.Own.Ledger.SourceHashes[file]; before != now && before != "" && now != "" {
		edit = &scriptEdit{run.linesOf(before), f.Own.linesOf(now), map[effect.Position]effect.Position{}, map[effect.Position]bool{}}
	}
	if f.edits == nil {
		f.edits = map[string]*scriptEdit{}
	}
	f.edits[file] = edit
	return edit
}

func (r *Run) linesOf(hash string) []string {
	source, err := r.Journal.At(r.Ledger.Sources[hash])
	if err != nil {
		return nil
	}
	return strings.Split(source.Text, "\n")
}

// codeAt returns a line from a place on.
func codeAt(lines []string, site effect.Position) string {
	if site.Line < 1 || site.Line > len(lines) {
		return ""
	}
	line := []rune(lines[site.Line-1])
	return strings.TrimSpace(string(line[min(max(site.Column-1, 0), len(line)):]))
}

// find returns the first place from which a line is some code, or the zero value.
func find(lines []string, code string) effect.Position {
	for i, line := range lines {
		if start, found := strings.CutSuffix(strings.TrimRight(line, " \t\r"), code); found && code != "" {
			return effect.Position{Line: i + 1, Column: len([]rune(start)) + 1}
		}
	}
	return effect.Position{}
}

// placeBefore returns where the code of a call stood before. Its line is 0 if that code is new or edited.
func (e *scriptEdit) placeBefore(site effect.Position) effect.Position {
	if _, known := e.moved[site]; !known {
		before := find(e.before, codeAt(e.now, site))
		before.File = site.File
		e.moved[site] = before
	}
	return e.moved[site]
}

// stillStands reports whether the code of an earlier call is in the script now.
func (e *scriptEdit) stillStands(earlier effect.Position) bool {
	if _, known := e.stays[earlier]; !known {
		e.stays[earlier] = find(e.now, codeAt(e.before, earlier)).Line > 0
	}
	return e.stays[earlier]
}

// mayHaveBecome reports whether a call can be a later form of an earlier one: it has the same code, or that code has gone.
func (e *scriptEdit) mayHaveBecome(earlier, site effect.Position) bool {
	return earlier.File != site.File || codeAt(e.before, earlier) == codeAt(e.now, site) || !e.stillStands(earlier)
}
