package rows

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/bindings/table"
)

// A Layout says how rows are saved.
type Layout struct {
	// Columns, unless nil, are the only ones to write.
	Columns   []string
	Separator string
	// BOM allows a byte order mark.
	BOM bool
}

// Text returns the content of a file with some rows, which are a JSON list.
func Text(path string, list json.RawMessage, layout Layout) (string, error) {
	// The list may be tens of megabytes. Nothing changes it, and no part of it is kept.
	rows := gjson.Parse(unsafe.String(unsafe.SliceData(list), len(list)))
	if _, err := kindOf(path); err != nil {
		return "", err
	}
	if !slices.Contains([]string{"", ",", ";", "\t", "|"}, layout.Separator) {
		return "", errors.New("separator must be a comma, a semicolon, a tab or |")
	}
	found, err := columnsOf(rows)
	if err != nil {
		return "", err
	}
	format := table.FormatOf(path)
	if format == table.Lines {
		return linesText(rows, layout.Columns), nil
	}
	if layout.Columns == nil {
		layout.Columns = found
	}
	separator, _ := utf8.DecodeRuneInString(cmp.Or(layout.Separator, string(format.Separator())))
	text := tableText(rows, layout.Columns, separator)
	// Without the mark, Excel reads UTF-8 in the encoding of its user's country.
	if layout.BOM && utf8.RuneCountInString(text) != len(text) {
		text = "\uFEFF" + text
	}
	return text, nil
}

// columnsOf returns the names of all the rows' fields.
func columnsOf(rows gjson.Result) (columns []string, err error) {
	known := map[string]bool{}
	for place, row := range rows.ForEach {
		if row.Type == gjson.Null {
			return nil, fmt.Errorf("rows[%d] is null; leave out the rows that failed, or give them an object", place.Int())
		}
		if !row.IsObject() {
			return nil, fmt.Errorf("rows[%d] is not an object; write it as { column: value }", place.Int())
		}
		for name := range row.ForEach {
			if !known[name.Str] {
				known[name.Str] = true
				columns = append(columns, name.Str)
			}
		}
	}
	return columns, nil
}

func tableText(rows gjson.Result, columns []string, separator rune) string {
	if len(columns) == 0 {
		return ""
	}
	var out strings.Builder
	out.Grow(len(rows.Raw))
	table.AppendRow(&out, columns, separator)
	cells, values := make([]string, len(columns)), map[string]string{}
	for _, row := range rows.ForEach {
		clear(values)
		for name, value := range row.ForEach {
			values[name.Str] = cellOf(value)
		}
		for i, name := range columns {
			cells[i] = values[name]
		}
		table.AppendRow(&out, cells, separator)
	}
	return out.String()
}

// cellOf gives a list or an object as JSON. No spreadsheet can hold NUL, which becomes a space.
func cellOf(value gjson.Result) string {
	if value.Type == gjson.String || value.Type == gjson.Null {
		return strings.ReplaceAll(value.Str, "\x00", " ")
	}
	return value.Raw
}

func linesText(rows gjson.Result, columns []string) string {
	var out strings.Builder
	out.Grow(len(rows.Raw))
	for _, row := range rows.ForEach {
		if columns != nil {
			row.Raw = withOnly(row, columns)
		}
		out.WriteString(row.Raw)
		out.WriteByte('\n')
	}
	return out.String()
}

// withOnly returns the JSON of those of some fields that a row has.
func withOnly(row gjson.Result, columns []string) string {
	members := make([]string, len(columns))
	for name, value := range row.ForEach {
		if at := slices.Index(columns, name.Str); at >= 0 {
			members[at] = name.Raw + ":" + value.Raw
		}
	}
	return "{" + strings.Join(slices.DeleteFunc(members, func(member string) bool { return member == "" }), ",") + "}"
}
