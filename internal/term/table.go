package term

import (
	"bufio"
	"strings"
)

const (
	gutter = 3
	// One very long cell shifts its own row, rather than widen all the others.
	maxColumnWidth = 72
)

// A Table aligns rows in columns. It is not safe for concurrent use.
type Table struct {
	w      *Writer
	rows   [][]Text
	widths []int
}

// Table starts a table, with a heading if one is given.
func (w *Writer) Table(heading ...string) *Table {
	t := &Table{w: w}
	if len(heading) > 0 {
		cells := make([]any, len(heading))
		for i, title := range heading {
			cells[i] = Bold.Of(title)
		}
		t.Row(cells...)
	}
	return t
}

// Row adds a row. Each cell is a [Text], or is formatted as by fmt.Sprint.
func (t *Table) Row(cells ...any) {
	row := make([]Text, len(cells))
	for i, cell := range cells {
		row[i] = Plain.Of(cell)
		if i == len(t.widths) {
			t.widths = append(t.widths, 0)
		}
		// A row's last cell has nothing to push aside.
		if width := row[i].width(); i < len(cells)-1 && width <= maxColumnWidth {
			t.widths[i] = max(t.widths[i], width)
		}
	}
	t.rows = append(t.rows, row)
}

// Flush writes the rows added since the last call. Columns never shrink, so
// later rows line up with earlier ones as long as they fit.
func (t *Table) Flush() error {
	out := bufio.NewWriter(t.w) // keeps its first error for Flush
	for _, row := range t.rows {
		padding := 0
		for i, cell := range row {
			if !cell.Empty() {
				_, _ = out.WriteString(strings.Repeat(" ", padding) + cell.render(t.w.color))
				padding = 0
			}
			padding += max(t.widths[i]-cell.width(), 0) + gutter
		}
		_ = out.WriteByte('\n')
	}
	t.rows = nil
	return out.Flush()
}
