package eval

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/bindings/table"
	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/lazy"
)

var tableStart = lazy.Regexp(`^\s*[^\s\[{][^\n]*[\t,;]`)

// parseTable reads a spreadsheet's export: the first row names the columns, and each other row is a case.
func parseTable(text string, format table.Format) ([]Case, error) {
	t, err := table.Read(text, format, true)
	if err != nil {
		return nil, err
	}
	if err := checkHeader(t.Header.Cells); err != nil {
		return nil, fmt.Errorf("row %d: %w", t.Header.Number, err)
	}
	cases := []Case{}
	for _, row := range t.Rows {
		c, err := parseRow(t.Header.Cells, row.Cells)
		if err != nil {
			return nil, fmt.Errorf("row %d: %w", row.Number, err)
		}
		c.place = fmt.Sprint("row ", row.Number)
		c.separator = t.Separator
		cases = append(cases, c)
	}
	return cases, nil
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
	for _, column := range columns {
		name := strings.ToLower(column)
		if path, expects := expectPath(column); expects && slices.Contains(path, "") {
			return fmt.Errorf("the column %q names no field; write expect.FIELD", column)
		}
		if strings.HasPrefix(name, "$") && !slices.Contains(ownKeys, name) {
			return unknownKey(name)
		}
	}
	return nil
}

// parseRow turns a row into the JSON of a case. An empty cell gives nothing.
func parseRow(columns, cells []string) (Case, error) {
	var members []string
	expected := map[string]any{}
	for i, cell := range cells {
		cell = strings.TrimSpace(cell)
		if cell == "" {
			continue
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
