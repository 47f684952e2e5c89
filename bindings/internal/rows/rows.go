// Package rows has the functions behind fs.readRows and fs.writeRows, which prelude/ondemand/rows.js calls round an
// ordinary read or write.
package rows

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/bindings/table"
	"github.com/baton/baton/runtime/effect"
)

// Functions returns them by their names.
func Functions() map[string]func(json.RawMessage) (any, error) {
	return map[string]func(json.RawMessage) (any, error){"rowsFormat": format, "parseRows": parse, "formatRows": write}
}

// format returns "table" or "lines" for a path.
func format(input json.RawMessage) (any, error) {
	path := gjson.ParseBytes(input).Str
	switch table.FormatOf(path) {
	case table.CSV, table.TSV:
		return "table", nil
	case table.Lines:
		return "lines", nil
	case table.Workbook:
		return nil, fmt.Errorf(`%s is a workbook; use a .csv file, which a spreadsheet program saves as "CSV UTF-8"`, path)
	default:
		return nil, fmt.Errorf("the name of %s must end in .csv, .tsv or .jsonl, which says how its rows are saved", path)
	}
}

// parsed is a file's rows.
type parsed struct {
	Columns []string `json:"columns"`
	// Blocks hold the cells of a table, or the JSON of each line, divided by NUL, which neither can have. The script's
	// engine splits a text several times faster than it parses JSON.
	Blocks []string `json:"blocks"`
	// Skips gives the rows' numbers in the file: for each one that does not follow the row before, its place and its number.
	Skips     [][2]int `json:"skips"`
	Separator string   `json:"separator,omitempty"`

	block       []string
	count, last int
}

func (p *parsed) add(number int, parts ...string) {
	const blockSize = 1000
	if p.count == 0 || number != p.last+1 {
		p.Skips = append(p.Skips, [2]int{p.count, number})
	}
	p.count++
	p.last = number
	p.block = append(p.block, parts...)
	if p.count%blockSize == 0 {
		p.endBlock()
	}
}

func (p *parsed) endBlock() {
	if len(p.block) > 0 {
		p.Blocks = append(p.Blocks, strings.Join(p.block, "\x00"))
	}
	p.block = p.block[:0]
}

func parse(input json.RawMessage) (any, error) {
	var file struct {
		Path, Text string
		// Columns are those that must be there.
		Columns []string
	}
	if err := json.Unmarshal(input, &file); err != nil {
		return nil, fmt.Errorf("columns must be a list of names: %w", err)
	}
	p := &parsed{Columns: []string{}, Blocks: []string{}}
	var err error
	if format := table.FormatOf(file.Path); format == table.Lines {
		err = p.addLines(file.Text, file.Columns)
	} else {
		err = p.addTable(file.Text, format, file.Columns)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file.Path, err)
	}
	p.endBlock()
	return p, nil
}

func (p *parsed) addTable(text string, format table.Format, required []string) error {
	t, err := table.Read(text, format)
	if err != nil {
		return err
	}
	for _, name := range t.Header.Cells {
		p.Columns = append(p.Columns, table.Unguarded(name))
	}
	for _, name := range required {
		at := slices.IndexFunc(p.Columns, func(column string) bool { return strings.EqualFold(column, name) })
		if at < 0 {
			return fmt.Errorf("row %d has no column %q%s; it has %.200q", max(t.Header.Number, 1), name, effect.Suggest(name, p.Columns), strings.Join(p.Columns, ", "))
		}
		p.Columns[at] = name
	}
	p.Separator = string(t.Separator)
	for _, row := range t.Rows {
		// With one column, a value may well be the same word as its name.
		if len(row.Cells) > 1 && slices.Equal(row.Cells, t.Header.Cells) {
			return fmt.Errorf("row %d names the columns again, as where two files have been joined; remove it", row.Number)
		}
		for i, cell := range row.Cells {
			row.Cells[i] = table.Unguarded(cell)
		}
		p.add(row.Number, row.Cells...)
	}
	return nil
}

func (p *parsed) addLines(text string, required []string) error {
	lines, err := table.ReadLines(text, "row")
	if err != nil {
		return err
	}
	known := map[string]bool{}
	for _, line := range lines {
		row := gjson.ParseBytes(line.Value)
		if !row.IsObject() {
			return fmt.Errorf(`line %d is not an object; write each row as {"column": value}, on a line of its own`, line.Number)
		}
		var names []string
		for name := range row.ForEach {
			if slices.Contains(names, name.Str) {
				return fmt.Errorf("line %d has %q twice; keep one", line.Number, name.Str)
			}
			names = append(names, name.Str)
			if !known[name.Str] {
				known[name.Str] = true
				p.Columns = append(p.Columns, name.Str)
			}
		}
		for _, name := range required {
			if !slices.Contains(names, name) {
				return fmt.Errorf("line %d has no %q%s", line.Number, name, effect.Suggest(name, names))
			}
		}
		p.add(line.Number, string(withExactNumbers(nil, row)))
	}
	return nil
}

// withExactNumbers appends a value in which each whole number that JavaScript would round, such as a long ID, is a text.
func withExactNumbers(out []byte, value gjson.Result) []byte {
	const largestExact = 1<<53 - 1
	if value.Type == gjson.Number && (math.IsInf(value.Num, 0) || math.Abs(value.Num) > largestExact && !strings.ContainsAny(value.Raw, ".eE")) {
		return append(out, `"`+value.Raw+`"`...)
	}
	if value.Type != gjson.JSON {
		return append(out, value.Raw...)
	}
	out = append(out, value.Raw[0])
	start := len(out)
	for name, member := range value.ForEach {
		if len(out) > start {
			out = append(out, ',')
		}
		if value.IsObject() {
			out = append(out, name.Raw+":"...)
		}
		out = withExactNumbers(out, member)
	}
	return append(out, value.Raw[len(value.Raw)-1])
}

// write returns some rows of a table as text, behind a byte order mark unless it is all ASCII.
func write(input json.RawMessage) (any, error) {
	var file struct {
		Path, Separator string
		// Cells has those of all the rows, divided by NUL. Each row has Width.
		Cells string
		Width int
	}
	if err := json.Unmarshal(input, &file); err != nil {
		return nil, err
	}
	separator, _ := utf8.DecodeRuneInString(cmp.Or(file.Separator, string(table.FormatOf(file.Path).Separator())))
	var out strings.Builder
	out.Grow(len(input))
	if utf8.RuneCountInString(file.Cells) != len(file.Cells) {
		out.WriteRune('\uFEFF')
	}
	for cells := range slices.Chunk(strings.Split(file.Cells, "\x00"), file.Width) {
		table.AppendRow(&out, cells, separator)
	}
	return out.String(), nil
}
