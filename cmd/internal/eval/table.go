package eval

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/cmd/internal/plain"
	"github.com/baton/baton/runtime/effect"
)

var (
	// separatorLine is how Excel is told a file's separator.
	separatorLine = regexp.MustCompile(`^(?i)"?sep=([,;\t|])"?\n`)
	tableStart    = regexp.MustCompile(`^\s*[^\s\[{][^\n]*[\t,;]`)
	quoted        = regexp.MustCompile(`"[^"]*"`)
)

// parseTable reads a spreadsheet's export: the first row names the columns, and each other row is a case.
func parseTable(text string, separator rune) ([]Case, error) {
	text, separator, err := findSeparator(strings.ReplaceAll(text, "\r", "\n"), separator)
	if err != nil {
		return nil, err
	}
	rows, err := readRows(text, separator)
	// Some programs write TSV with no quoting at all, so that a quote is an ordinary character.
	if unquoted := splitRows(text); err != nil && separator == '\t' && isEven(unquoted) {
		rows = unquoted
		err = nil
	}
	if err != nil {
		return nil, err
	}
	cases := []Case{}
	for _, r := range rows {
		if slices.ContainsFunc(r.cells, func(cell string) bool { return strings.ContainsAny(cell, "\uFFFD\x00") }) {
			return nil, fmt.Errorf(`row %d has text that is not UTF-8; save the file as "CSV UTF-8"`, r.number)
		}
		if r.number == rows[0].number {
			err = checkHeader(r.cells)
		} else {
			var c Case
			c, err = parseRow(rows[0].cells, r.cells)
			c.place = fmt.Sprint("row ", r.number)
			c.separator = separator
			cases = append(cases, c)
		}
		if err != nil {
			return nil, fmt.Errorf("row %d: %w", r.number, err)
		}
	}
	return cases, nil
}

// findSeparator goes by the first row, since a spreadsheet's separator depends on its user's country.
func findSeparator(text string, usual rune) (rest string, separator rune, err error) {
	if declared := separatorLine.FindStringSubmatch(text); declared != nil {
		return text[len(declared[0]):], rune(declared[1][0]), nil
	}
	header, _, _ := strings.Cut(quoted.ReplaceAllString(strings.TrimLeft(text, " \n"), "x"), "\n")
	found := slices.DeleteFunc([]rune{'\t', ',', ';', '|'}, func(r rune) bool { return !strings.ContainsRune(header, r) })
	switch {
	case len(found) == 0:
		return text, usual, nil
	case len(found) > 1:
		return "", 0, fmt.Errorf("the first row has both %q and %q, so its separator is unclear; put quotes round a name that has one", found[0], found[1])
	}
	return text, found[0], nil
}

// A row has its number as a spreadsheet shows it, and cells without the spaces round them.
type row struct {
	number int
	cells  []string
}

func appendRow(rows []row, number int, cells []string) []row {
	for i := range cells {
		cells[i] = strings.TrimSpace(cells[i])
	}
	if strings.Join(cells, "") == "" {
		return rows
	}
	return append(rows, row{number, cells})
}

func readRows(text string, separator rune) (rows []row, err error) {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma = separator
	reader.FieldsPerRecord = -1
	reader.TrimLeadingSpace = separator != '\t'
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
		line, _ := reader.FieldPos(0)
		number := line - withinCells
		withinCells += strings.Count(strings.Join(cells, ""), "\n")
		rows = appendRow(rows, number, cells)
	}
}

func splitRows(text string) (rows []row) {
	for i, line := range strings.Split(text, "\n") {
		rows = appendRow(rows, i+1, strings.Split(line, "\t"))
	}
	return rows
}

func isEven(rows []row) bool {
	return !slices.ContainsFunc(rows, func(r row) bool { return len(r.cells) != len(rows[0].cells) })
}

// expectPath returns the fields that a column expects a value at, and whether it is such a column.
func expectPath(column string) ([]string, bool) {
	path := strings.Split(column, ".")
	for i := range path {
		path[i] = strings.TrimSpace(path[i])
	}
	return path[1:], strings.EqualFold(path[0], "expect")
}

func checkHeader(columns []string) error {
	seen := map[string]bool{}
	for _, column := range columns {
		name := strings.ToLower(column)
		if path, expects := expectPath(column); expects && slices.Contains(path, "") {
			return fmt.Errorf("the column %q names no field; write expect.FIELD", column)
		}
		if strings.HasPrefix(name, "$") && !slices.Contains(ownKeys, name) {
			return unknownKey(name)
		}
		if seen[name] && name != "" {
			return fmt.Errorf("two columns are named %q; keep one", column)
		}
		seen[name] = true
	}
	return nil
}

// parseRow turns a row into the JSON of a case. An empty cell gives nothing.
func parseRow(columns, cells []string) (Case, error) {
	named := len(columns)
	for named > 0 && columns[named-1] == "" {
		named--
	}
	if len(cells) < named {
		return Case{}, fmt.Errorf("it has %s, but the first row names %d; give each column a cell, even an empty one", plain.Count(len(cells), "cell"), named)
	}
	var members []string
	expected := map[string]any{}
	for i, cell := range cells {
		if cell == "" {
			continue
		}
		if i >= len(columns) || columns[i] == "" {
			return Case{}, fmt.Errorf("cell %d, %q, is in a column with no name; the first row must name every column, with no title above it, and a cell that has the separator in it needs quotes", i+1, plain.Line(cell, 40))
		}
		if path, expects := expectPath(columns[i]); expects {
			if !setAt(expected, append([]string{"expect"}, path...), cell) {
				return Case{}, fmt.Errorf("%s and another column expect the same part of the result; fill in one", columns[i])
			}
			continue
		}
		value := jsonOf(cell)
		if name := strings.ToLower(columns[i]); name == "replies" || name == "$args" && strings.ContainsAny(cell[:1], "[{") {
			value = cell
			if !json.Valid([]byte(cell)) {
				return Case{}, fmt.Errorf("the cell under %s is not valid JSON", columns[i])
			}
		}
		members = append(members, jsonOf(columns[i])+":"+value)
	}
	if len(expected) > 0 {
		members = append(members, `"expect":`+jsonOf(expected["expect"]))
	}
	return parseCase(gjson.Parse(respell(gjson.Parse("{" + strings.Join(members, ",") + "}"))))
}

// setAt reports false if the path runs into a text that is already set, or ends at something that is.
func setAt(object map[string]any, path []string, text string) bool {
	if len(path) == 1 {
		_, taken := object[path[0]]
		object[path[0]] = text
		return !taken
	}
	if object[path[0]] == nil {
		object[path[0]] = map[string]any{}
	}
	inner, ok := object[path[0]].(map[string]any)
	return ok && setAt(inner, path[1:], text)
}

// jsonOf is for texts, and for maps and structs of values that came from JSON, which can always be written.
func jsonOf(value any) string {
	text, _ := effect.JSON(value)
	return string(text)
}
