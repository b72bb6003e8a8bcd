package mcp

import (
	"github.com/millrace/millrace/internal/spec/location"
	"github.com/millrace/millrace/internal/spec/peek"
)

const (
	maxOutputs = 16
	maxRemarks = 10
	// A cell is cut at its share of a page, but never below minCell or above maxCell.
	minCell, maxCell = 64, 2 << 10
)

// peekedRows are as much of a table as fits its share of a page.
type peekedRows struct {
	*peek.Table
	RowsLeftOut    int  `json:"rows_left_out,omitempty"`
	ColumnsLeftOut int  `json:"columns_left_out,omitempty"`
	Truncated      bool `json:"cells_truncated,omitempty"`
}

func fit(t *peek.Table, room int) peekedRows {
	columns := min(len(t.Columns), maxPageItems, room/(2*minCell))
	shown := peekedRows{Table: t, ColumnsLeftOut: len(t.Columns) - columns}
	cellRoom := min(max(room/max(2*columns, 1), minCell), maxCell)
	t.Narrow(columns, func(text string) string {
		if len(text) <= cellRoom {
			return text
		}
		shown.Truncated = true
		return head(text, cellRoom) + "…"
	})
	rows := newPage[peek.Row](maxPageItems)
	rows.bytes = maxPageBytes - room + len(encode(t.Columns))
	for _, row := range t.Rows {
		if !rows.add(row) {
			break
		}
	}
	shown.RowsLeftOut = len(t.Rows) - len(rows.items)
	t.Rows = rows.items
	return shown
}

// remarks are the first of what a peek has to say besides its rows.
type remarks struct {
	BadRows  []string `json:"bad_rows,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	Notes    []string `json:"notes,omitempty"`
}

func remarksOf(result *peek.Result, reword func(string) string) (r remarks) {
	add := func(list *[]string, text string) {
		if len(*list) < maxRemarks {
			*list = append(*list, reword(shorten(text)))
		}
	}
	for _, bad := range result.Bad {
		add(&r.BadRows, bad.String())
	}
	for _, note := range result.Notes {
		if note.Warning {
			add(&r.Warnings, note.Text)
		} else {
			add(&r.Notes, note.Text)
		}
	}
	return r
}

type sourcePeek struct {
	Source  string        `json:"source"`
	Dialect *peek.Dialect `json:"dialect,omitempty"`
	peekedRows
	remarks
}

func sourcePeekOf(from *location.Location, result *peek.Result) sourcePeek {
	if d := result.Dialect; d != nil {
		d.Sheets = d.Sheets[:min(len(d.Sheets), maxPageItems)]
	}
	said := remarksOf(result, inArguments)
	said.Notes = nil // they are the harmless guesses, which the dialect has
	return sourcePeek{from.Brief(), result.Dialect, fit(result.Outputs[0], maxPageBytes), said}
}

type stepPeek struct {
	Outputs []peekedRows `json:"outputs"`
	LeftOut int          `json:"outputs_left_out,omitempty"`
	remarks
}

func stepPeekOf(result *peek.Result) stepPeek {
	outputs := result.Outputs[:min(len(result.Outputs), maxOutputs)]
	shown := stepPeek{LeftOut: len(result.Outputs) - len(outputs)}
	shown.remarks = remarksOf(result, func(text string) string { return text })
	for _, t := range outputs {
		shown.Outputs = append(shown.Outputs, fit(t, maxPageBytes/len(outputs)))
	}
	return shown
}

type tableList struct {
	Source  string           `json:"source"`
	Tables  []location.Table `json:"tables"`
	LeftOut int              `json:"tables_left_out,omitempty"`
}

func tableListOf(from *location.Location, tables []location.Table) tableList {
	shown, leftOut := firstPage(tables, func(t location.Table) location.Table { return t })
	return tableList{from.Brief(), shown, leftOut}
}
