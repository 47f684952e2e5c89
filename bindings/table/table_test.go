package table

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestReadKeepsWhatIsInQuotesAndNumbersRows(t *testing.T) {
	got, err := Read("\r\n a ,,\"b\r\nc\",\r\n\"  x \",, y ,\r\n,,,\r\n\"1\r\n2\",,\r\n3,,4", CSV, false)
	const want = `{{2 ["a" "b\nc"]} [{3 ["  x " "y"]} {5 ["1\n2" ""]} {6 ["3" "4"]}]}`
	rows := make([]string, len(got.Rows))
	for i, row := range got.Rows {
		rows[i] = fmt.Sprintf("{%d %q}", row.Number, row.Cells)
	}
	if text := fmt.Sprintf("{{%d %q} %v}", got.Header.Number, got.Header.Cells, rows); err != nil || text != want {
		t.Errorf("got %s, %v", text, err)
	}
}

func TestATabDividesTSVWhateverItsNamesHold(t *testing.T) {
	got, err := Read("Amount, EUR\tnote\n1,5\tx\n", TSV, false)
	if err != nil || !slices.Equal(got.Rows[0].Cells, []string{"1,5", "x"}) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestWrittenCellsAreNoFormulasAndReadBackWhole(t *testing.T) {
	formulas := []string{"=1+1", "+A1", "-1+1", "@SUM(A1)", " =1", "\t=1", "\n=1", "\uFEFF=1", "＝1", "'=1", "- a point", "+1 555 0100"}
	others := []string{"-5", "+3.2", "-1,5", "-1e-3", "-", "'quoted'", "a=b", `say "hi"`, "a;b", " wide ", "한글", "1\n2", ""}
	for _, format := range []Format{CSV, TSV} {
		for _, cell := range slices.Concat(formulas, others) {
			var out strings.Builder
			AppendRow(&out, []string{"cell", "n"}, format.Separator())
			AppendRow(&out, []string{cell, "1"}, format.Separator())
			read, err := Read(out.String(), format, false)
			if err != nil {
				t.Fatalf("%q: %v", cell, err)
			}
			want := cell
			if slices.Contains(formulas, cell) {
				want = "'" + cell
			}
			if got := read.Rows[0].Cells[0]; got != want || Unguarded(got) != cell {
				t.Errorf("%q is written as %q, and read as %q", cell, got, Unguarded(got))
			}
		}
	}
}
