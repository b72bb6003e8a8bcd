package cli

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/term"

	"github.com/millrace/millrace/internal/app/cli/live"
	"github.com/millrace/millrace/internal/spec/location"
	"github.com/millrace/millrace/internal/spec/peek"
)

// peekView is what --json prints for a peek. Scripts rely on its keys.
type peekView struct {
	Columns []peek.Column `json:"columns"`
	Rows    []peek.Row    `json:"rows"`
	Dialect *peek.Dialect `json:"dialect,omitempty"`
	Outputs []*peek.Table `json:"outputs,omitempty"`
}

func viewOfSource(r *peek.Result) peekView {
	return peekView{Columns: r.Outputs[0].Columns, Rows: r.Outputs[0].Rows, Dialect: r.Dialect}
}

func viewOfStep(r *peek.Result) peekView {
	return peekView{Columns: r.Outputs[0].Columns, Rows: r.Outputs[0].Rows, Outputs: r.Outputs}
}

// outputWidth is 0 unless standard output is a terminal.
func outputWidth() int {
	if !isTerminal(os.Stdout) {
		return 0
	}
	if columns, _, err := term.GetSize(int(os.Stdout.Fd())); err == nil && columns > 1 {
		return columns - 1 // some terminals wrap on the last column
	}
	return 79
}

func describeSource(from *location.Location, table string, r *peek.Result, room int) string {
	heading := fmt.Sprintf("%s: table %s", from.Brief(), table)
	if r.Dialect != nil {
		heading = fmt.Sprintf("%s: %s", from.Brief(), strings.Join(describeDialect(r.Dialect), ", "))
	}
	return live.Escape(heading) + "\n\n" + describeRows(r.Outputs[0], room)
}

func describeDialect(d *peek.Dialect) []string {
	facts := []string{d.Format}
	add := func(format, value string) {
		if value != "" {
			facts = append(facts, fmt.Sprintf(format, value))
		}
	}
	add("%s", d.Compression)
	add("%s", d.Encoding)
	if d.Delimiter == "\t" {
		add("delimiter %s", "tab")
	} else {
		add("delimiter %q", d.Delimiter)
	}
	add("quote %q", strings.Trim(d.Quote, `"`))
	add("%s escapes", d.Escape)
	add("decimal %q", d.Decimal)
	add("sheet %q", d.Sheet)
	if len(d.Sheets) > 1 {
		facts[len(facts)-1] += fmt.Sprint(" of ", len(d.Sheets))
	}
	switch {
	case d.Header == nil:
	case *d.Header:
		add("header in line %s", strconv.FormatInt(d.HeaderLine, 10))
	default:
		add("%s", "no header")
	}
	if d.Files > 1 {
		add("as found in the first of %s files", live.Count(int64(d.Files)))
	}
	return facts
}

func describeOutputsOf(r *peek.Result, room int) string {
	var parts []string
	for _, t := range r.Outputs {
		parts = append(parts, "to "+live.Escape(t.To)+"\n\n"+describeRows(t, room))
	}
	return strings.Join(parts, "\n")
}

// describeRows names below the table the columns for which it has no room.
func describeRows(t *peek.Table, room int) string {
	if len(t.Columns) == 0 {
		return "no rows\n"
	}
	var columns []live.Column
	for _, c := range t.Columns {
		columns = append(columns, columnOf(c, t.Rows))
	}
	text, shown := live.Table(columns, room)
	if shown == len(columns) {
		return text
	}
	words := []string{fmt.Sprintf("No room for %d of the %d columns:", len(columns)-shown, len(columns))}
	for _, c := range t.Columns[shown:] {
		words = append(words, live.Escape(fmt.Sprintf("%s (%s),", c.Name, c.Type)))
	}
	return text + "\n" + strings.TrimSuffix(wrap(words, room), ",") + "\n"
}

// columnOf leaves a null blank, and so puts empty text in quotes.
func columnOf(c peek.Column, rows []peek.Row) live.Column {
	column := live.Column{Head: []string{c.Name, c.Type}}
	var filled []peek.Cell
	for _, row := range rows {
		cell := row.Cell(c.Name)
		switch {
		case cell.IsNull():
			column.Cells = append(column.Cells, "")
			continue
		case cell.Text == "":
			cell.Text = `""`
		}
		column.Cells, filled = append(column.Cells, cell.Text), append(filled, cell)
	}
	column.AlignRight = filled != nil && !slices.ContainsFunc(filled, func(c peek.Cell) bool { return !c.IsNumber() })
	return column
}

func wrap(words []string, room int) string {
	lines := []string{words[0]}
	for _, word := range words[1:] {
		if last := &lines[len(lines)-1]; live.Width(*last+" "+word) <= room {
			*last += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return strings.Join(lines, "\n")
}

func describeTables(from *location.Location, tables []location.Table, room int) string {
	if len(tables) == 0 {
		return from.Brief() + ": no tables\n"
	}
	names, keys := live.Column{Head: []string{"table"}}, live.Column{Head: []string{"primary key"}}
	for _, t := range tables {
		names.Cells, keys.Cells = append(names.Cells, t.Name), append(keys.Cells, strings.Join(t.Key, ", "))
	}
	text, _ := live.Table([]live.Column{names, keys}, room)
	return fmt.Sprintf("%s: %s, of which --table shows one\n\n%s", from.Brief(), counted(int64(len(tables)), "table"), text)
}

func counted(n int64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return live.Count(n) + " " + noun + "s"
}
