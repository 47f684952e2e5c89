// Package rows turns the text of an ordinary read into the rows of fs.readRows, and those of fs.writeRows into text.
package rows

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/bindings/table"
	"github.com/baton/baton/runtime/effect"
)

// Functions returns those that prelude/ondemand/rows.js calls.
func Functions() map[string]func(json.RawMessage) (any, error) {
	return map[string]func(json.RawMessage) (any, error){"rowsKind": kind, "parseRows": parse}
}

func kind(path json.RawMessage) (any, error) { return kindOf(gjson.ParseBytes(path).Str) }

// kindOf returns "table" or "lines".
func kindOf(path string) (string, error) {
	switch table.FormatOf(path) {
	case table.CSV, table.TSV:
		return "table", nil
	case table.Lines:
		return "lines", nil
	case table.Workbook:
		return "", fmt.Errorf(`%s is a workbook; use a .csv file, which a spreadsheet program saves as "CSV UTF-8"`, path)
	default:
		return "", fmt.Errorf("the name of %s must end in .csv, .tsv or .jsonl, which says how its rows are saved", path)
	}
}

// parsed is a file's rows.
type parsed struct {
	Columns []string `json:"columns"`
	// Blocks have the JSON of a row on each line.
	Blocks []string `json:"blocks"`
	// Skips gives the rows' numbers in the file: for each one that does not follow the row before, its place and its number.
	Skips     [][2]int `json:"skips"`
	Separator string   `json:"separator,omitempty"`
	Doubts    []string `json:"doubts,omitempty"`

	block       []byte
	count, last int
}

func (p *parsed) add(number int, row []byte) {
	const blockSize = 1000
	if p.count == 0 || number != p.last+1 {
		p.Skips = append(p.Skips, [2]int{p.count, number})
	}
	p.count++
	p.last = number
	p.block = append(append(p.block, row...), '\n')
	if p.count%blockSize == 0 {
		p.endBlock()
	}
}

func (p *parsed) endBlock() {
	if len(p.block) > 0 {
		p.Blocks = append(p.Blocks, string(p.block[:len(p.block)-1]))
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
	t, err := table.Read(text, format, false)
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
	p.Doubts = doubtsAbout(t)
	var object []byte
	for _, row := range t.Rows {
		// With one column, a value may well be the same word as its name.
		if len(row.Cells) > 1 && slices.Equal(row.Cells, t.Header.Cells) {
			return fmt.Errorf("row %d names the columns again, as where two files have been joined; remove it", row.Number)
		}
		object = append(object[:0], '{')
		for i, cell := range row.Cells {
			object = append(gjson.AppendJSONString(object, p.Columns[i]), ':')
			object = append(gjson.AppendJSONString(object, table.Unguarded(cell)), ',')
		}
		object[len(object)-1] = '}'
		p.add(row.Number, object)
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
		p.add(line.Number, withExactNumbers(nil, row))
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
