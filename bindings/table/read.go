// Package table reads and writes rows as CSV, TSV and JSON Lines. It is the one reader of fs.readRows and of eval's cases.
package table

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/baton/baton/runtime/lazy"
)

// A Format is a way to save rows.
type Format int

// The formats. Other is any that this package does not know.
const (
	Other Format = iota
	CSV
	TSV
	Lines
	// Workbook is a spreadsheet program's own format, which cannot be read.
	Workbook
)

// FormatOf goes by a file's extension.
func FormatOf(file string) Format {
	switch strings.ToLower(filepath.Ext(file)) {
	case ".csv":
		return CSV
	case ".tsv", ".tab":
		return TSV
	case ".jsonl", ".ndjson":
		return Lines
	case ".xlsx", ".xls", ".ods", ".numbers":
		return Workbook
	}
	return Other
}

// Separator returns the usual one of CSV or TSV.
func (f Format) Separator() rune {
	if f == TSV {
		return '\t'
	}
	return ','
}

// RefuseWorkbook returns an error for a file that is one, by its name or by the start of its text.
func RefuseWorkbook(file, text string) error {
	if FormatOf(file) == Workbook || strings.HasPrefix(text, "PK\x03\x04") {
		return fmt.Errorf(`%s is a workbook; save its sheet as "CSV UTF-8"`, file)
	}
	return nil
}

// A Table is a spreadsheet's export. Each row has a cell for each column.
type Table struct {
	// Header names the columns. Those that have neither a name nor a value are left out.
	Header    Row
	Rows      []Row
	Separator rune
}

// A Row has its number as a spreadsheet shows it. Its cells are without the spaces round them, but for those in quotes.
type Row struct {
	Number int
	Cells  []string
}

// Read reads CSV or TSV, whose first row names the columns. It skips blank rows. An error names the row.
// lossy says that the text was decoded without a check, so that U+FFFD and NUL are signs of another encoding.
func Read(text string, format Format, lossy bool) (Table, error) {
	text, separator, err := findSeparator(withLF(text), format.Separator())
	if err != nil {
		return Table{}, err
	}
	rows, err := readQuoted(text, separator)
	// Some programs write TSV with no quoting at all, so that a quote is an ordinary character.
	if err != nil && separator == '\t' {
		if unquoted := readUnquoted(text); isEven(unquoted) {
			rows = unquoted
			err = nil
		}
	}
	if err != nil || len(rows) == 0 {
		return Table{Separator: separator}, err
	}
	header := rows[0].Cells
	for i := range header {
		header[i] = strings.TrimSpace(header[i])
	}
	header = slices.Clone(header)
	for i, row := range rows {
		if lossy && slices.ContainsFunc(row.Cells, func(cell string) bool { return strings.ContainsAny(cell, "\uFFFD\x00") }) {
			return Table{}, fmt.Errorf(`row %d has text that is not UTF-8; save the file as "CSV UTF-8"`, row.Number)
		}
		if i == 0 {
			err = checkNames(header)
		}
		if err == nil {
			rows[i].Cells, err = namedCells(header, row.Cells)
		}
		if err != nil {
			return Table{}, fmt.Errorf("row %d: %w", row.Number, err)
		}
	}
	return Table{Header: rows[0], Rows: rows[1:], Separator: separator}, nil
}

func withLF(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
}

var (
	// separatorLine is how Excel is told a file's separator.
	separatorLine = lazy.Regexp(`^(?i)"?sep=([,;\t|])"?\n`)
	// firstRow ends at the first line end outside quotes.
	firstRow = lazy.Regexp(`^(?:"[^"]*"|[^\n])*`)
	quoted   = lazy.Regexp(`"[^"]*"`)
)

// findSeparator goes by the first row, since a spreadsheet's separator depends on its user's country.
func findSeparator(text string, usual rune) (rest string, separator rune, err error) {
	if declared := separatorLine().FindStringSubmatch(text); declared != nil {
		return text[len(declared[0]):], rune(declared[1][0]), nil
	}
	header := quoted().ReplaceAllString(firstRow().FindString(strings.TrimLeft(text, " \n")), "x")
	found := slices.DeleteFunc([]rune{'\t', ',', ';', '|'}, func(r rune) bool { return !strings.ContainsRune(header, r) })
	switch {
	case len(found) == 0:
		return text, usual, nil
	// A spreadsheet saves a name such as "Amount, EUR" without quotes when its separator is a tab.
	case found[0] == '\t' && usual == '\t':
	case len(found) > 1:
		return "", 0, fmt.Errorf("the first row has both %q and %q, so its separator is unclear; put quotes round a name that has one", found[0], found[1])
	}
	return text, found[0], nil
}

func appendRow(rows []Row, number int, cells []string) []Row {
	if !slices.ContainsFunc(cells, func(cell string) bool { return !isBlank(cell) }) {
		return rows
	}
	return append(rows, Row{number, cells})
}

func isBlank(cell string) bool { return strings.TrimSpace(cell) == "" }

func readQuoted(text string, separator rune) (rows []Row, err error) {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma = separator
	reader.FieldsPerRecord = -1
	reader.TrimLeadingSpace = separator != '\t'
	lines := strings.Split(text, "\n")
	// withinCells counts the line ends so far that are inside quotes, and so start no row.
	withinCells := 0
	for {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return rows, nil
		}
		if syntax, ok := errors.AsType[*csv.ParseError](err); ok {
			return nil, fmt.Errorf(`row %d has a quote that is out of place or not closed; put quotes round a cell that has one, and double those inside, as in "a 5"" disk"`, syntax.StartLine-withinCells)
		} else if err != nil {
			return nil, err
		}
		first, _ := reader.FieldPos(0)
		number := first - withinCells
		for i, cell := range cells {
			withinCells += strings.Count(cell, "\n")
			line, column := reader.FieldPos(i)
			if source := lines[line-1]; column > len(source) || source[column-1] != '"' {
				cells[i] = strings.TrimSpace(cell)
			}
		}
		rows = appendRow(rows, number, cells)
	}
}

func readUnquoted(text string) (rows []Row) {
	for i, line := range strings.Split(text, "\n") {
		cells := strings.Split(line, "\t")
		for at := range cells {
			cells[at] = strings.TrimSpace(cells[at])
		}
		rows = appendRow(rows, i+1, cells)
	}
	return rows
}

func isEven(rows []Row) bool {
	return !slices.ContainsFunc(rows, func(r Row) bool { return len(r.Cells) != len(rows[0].Cells) })
}

func checkNames(columns []string) error {
	seen := map[string]bool{}
	for _, column := range columns {
		name := strings.ToLower(column)
		if seen[name] && name != "" {
			return fmt.Errorf("two columns are named %q; keep one", column)
		}
		seen[name] = true
	}
	return nil
}

// namedCells returns the cells of the columns that have names, in the place of all.
func namedCells(columns, cells []string) ([]string, error) {
	named := len(columns)
	for named > 0 && columns[named-1] == "" {
		named--
	}
	if len(cells) < named {
		count := fmt.Sprint(len(cells), " cells")
		if len(cells) == 1 {
			count = "1 cell"
		}
		return nil, fmt.Errorf("it has %s, but the first row names %d; give each column a cell, even an empty one", count, named)
	}
	kept := cells[:0]
	for i, cell := range cells {
		if i < len(columns) && columns[i] != "" {
			kept = append(kept, cell)
		} else if !isBlank(cell) {
			return nil, fmt.Errorf("cell %d, %.40q, is in a column with no name; the first row must name every column, with no title above it, and a cell that has the separator in it needs quotes", i+1, cell)
		}
	}
	return kept, nil
}

// A Line is one value of JSON Lines.
type Line struct {
	Number int
	Value  json.RawMessage
}

// ReadLines reads JSON Lines, and skips blank ones. noun is what a line holds, for an error.
func ReadLines(text, noun string) (lines []Line, err error) {
	for i, line := range strings.Split(withLF(text), "\n") {
		if isBlank(line) {
			continue
		}
		var value json.RawMessage
		if err := json.Unmarshal([]byte(line), &value); err != nil {
			return nil, fmt.Errorf("line %d is not valid JSON: %w; a .jsonl file has one whole %s on each line", i+1, err, noun)
		}
		lines = append(lines, Line{i + 1, value})
	}
	return lines, nil
}
