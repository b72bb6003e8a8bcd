package xlsx

import (
	"context"
	"encoding/xml"
	"fmt"
	"io"
	"strconv"
)

const (
	sheetStart = xml.Header + `<worksheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main">`
	frozenView = `<sheetViews><sheetView workbookViewId="0">` +
		`<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/>` +
		`<selection pane="bottomLeft" activeCell="A2" sqref="A2"/></sheetView></sheetViews>`
	textEnd = "</t></is></c>"
)

// wrappers has for each form the XML between a cell's name and its value, and that after the value.
var wrappers = func() (all [numberForm + scaleStyle + mostScale + 1]struct{ before, after string }) {
	for f := range all {
		all[f].before, all[f].after = fmt.Sprintf(`" s="%d"><v>`, f-int(numberForm)), "</v></c>"
	}
	all[numberForm].before, all[boolForm].before = `"><v>`, `" t="b"><v>`
	all[textForm].before, all[textForm].after = `" t="inlineStr"><is><t>`, textEnd
	all[spacedTextForm].before, all[spacedTextForm].after = `" t="inlineStr"><is><t xml:space="preserve">`, textEnd
	all[nullRowForm].before, all[nullRowForm].after = `" t="b"/>`, ""
	return all
}()

// A sheetWriter makes the XML of one sheet.
type sheetWriter struct {
	// cellStarts has for each column the XML of a cell up to the number of its row.
	cellStarts []string
	rows       int
	xml        []byte
}

func (b *binder) writeSheet(ctx context.Context, to io.Writer, s *outputSheet) error {
	cells, err := b.read(nil, s.header)
	if err != nil {
		return err
	}
	var w sheetWriter
	w.addStart(s)
	if err := w.addHeader(cells); err != nil {
		return err
	}
	for _, block := range s.blocks {
		if err := ctx.Err(); err != nil {
			return err
		}
		if cells, err = b.read(cells, block); err != nil {
			return err
		}
		if err := w.addRows(cells); err != nil {
			return err
		}
		if _, err := to.Write(w.xml); err != nil {
			return err
		}
		w.xml = w.xml[:0]
	}
	_, err = to.Write(append(w.xml, "</sheetData></worksheet>"...))
	return err
}

func (w *sheetWriter) addStart(s *outputSheet) {
	const leastWidth, margin = 7, 2
	last := cellName(max(len(s.widths), 1), int64(s.rows)+1)
	w.xml = fmt.Appendf(w.xml, `%s<dimension ref="A1:%s"/>%s`, sheetStart, last, frozenView)
	var columns []byte
	for i, width := range s.widths {
		columns = fmt.Appendf(columns, `<col min="%d" max="%[1]d" width="%d" customWidth="1"/>`,
			i+1, max(width, leastWidth)+margin)
		w.cellStarts = append(w.cellStarts, `<c r="`+columnName(i+1))
	}
	if columns != nil {
		w.xml = fmt.Appendf(w.xml, "<cols>%s</cols>", columns)
	}
	w.xml = append(w.xml, "<sheetData>"...)
}

func (w *sheetWriter) addHeader(cells []byte) error {
	w.xml, w.rows = append(w.xml, `<row r="1">`...), 1
	for _, start := range w.cellStarts {
		name, rest, ok := cutFilled(cells[min(1, len(cells)):])
		if !ok {
			return errSpool
		}
		w.xml = fmt.Appendf(w.xml, `%s1" s="%d%s`, start, headerStyle, wrappers[spacedTextForm].before)
		w.xml, cells = append(appendEscaped(w.xml, string(name)), textEnd...), rest
	}
	w.xml = append(w.xml, "</row>"...)
	return nil
}

func (w *sheetWriter) addRows(cells []byte) error {
	var room [8]byte
	xml := w.xml
	for len(cells) > 0 && len(w.cellStarts) > 0 {
		w.rows++
		number := strconv.AppendInt(room[:0], int64(w.rows), 10)
		xml = append(append(append(xml, `<row r="`...), number...), `">`...)
		for _, start := range w.cellStarts {
			if len(cells) == 0 || int(cells[0]) >= len(wrappers) {
				return errSpool
			}
			f, value := cells[0], []byte(nil)
			if cells = cells[1:]; f == emptyForm {
				continue
			}
			if f != nullRowForm {
				var ok bool
				if value, cells, ok = cutFilled(cells); !ok {
					return errSpool
				}
			}
			xml = append(append(append(xml, start...), number...), wrappers[f].before...)
			xml = append(append(xml, value...), wrappers[f].after...)
		}
		xml = append(xml, "</row>"...)
	}
	w.xml = xml
	return nil
}
