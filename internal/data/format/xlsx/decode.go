package xlsx

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
)

// A parser makes rows of lines.
type parser struct {
	layout *layout
	out    *format.Parsed
	space  batch.Space

	line  int64
	kinds []batch.Kind // by slot
	texts []string
	// warned has the warnings that this parser has given, which spares it the words for each cell.
	warned map[warning]bool
}

func (p *parser) Parse(c *format.Chunk, out *format.Parsed) error {
	l := c.Layout.(*layout)
	if l != p.layout {
		p.layout, p.warned = l, map[warning]bool{}
		p.kinds, p.texts = make([]batch.Kind, len(l.columns)), make([]string, len(l.columns))
	}
	p.out, p.space, p.line = out, p.space[:0], c.Line-1
	end := 0
	for line := range strings.Lines(batch.View(c.Data)) {
		p.line, end = p.line+1, end+len(line)
		record := format.Record{Text: line[:len(line)-1], End: end}
		switch {
		case record.Text == "" || l.file.Options.TrimSpaces && isSpaces(record.Text):
		case record.Text == l.header:
			l.file.Warnf(p.line, "the header comes again, and is left out (%s reads it as data)", fault.Set("skip_after_header", 0))
		case p.line == c.Suspect.Line:
			out.Reject(p.line, record, c.Suspect.Reason)
		case p.line > c.Suspect.Line && c.Suspect.Line > 0:
			out.Reject(p.line, record, l.file.Sprintf("this is below row %d, where %s", c.Suspect.Line, c.Suspect.Reason))
		default:
			p.take(record)
		}
	}
	return nil
}

func isSpaces(line string) bool {
	for rest := line; rest != ""; {
		var cell string
		if cell, rest = cutCell(rest); strings.Trim(cell, `" `) != "" {
			return false
		}
	}
	return line != nullRow
}

func (p *parser) take(record format.Record) {
	clear(p.kinds)
	clear(p.texts)
	for place, rest := 0, record.Text; rest != "" && record.Text != nullRow; place++ {
		var cell string
		if cell, rest = cutCell(rest); cell == "" {
			continue
		}
		if reason := p.takeCell(place, cell); reason != "" {
			record.Text = strings.ToValidUTF8(record.Text, "\uFFFD")
			p.out.Reject(p.line, record, reason)
			return
		}
	}
	columns, row := p.out.Add(p.layout.shape, p.line, record)
	for slot, column := range columns {
		column.Kinds[row], column.Texts[row] = p.kinds[slot], p.texts[slot]
	}
}

// takeCell returns why the cell makes its row a bad one, or "".
func (p *parser) takeCell(place int, cell string) (reason string) {
	l, slot := p.layout, p.layout.slotAt(place)
	if slot < 0 {
		return p.refuseUnnamed(place, cell)
	}
	if cell[0] == mergedAbove || cell == mergedLeft {
		if cell = p.unmerge(slot, cell); cell == "" {
			return ""
		}
	}
	if cell[0] == errorMark {
		return p.refuseError(place, cell)
	}
	if !p.out.ValidUTF8 && !utf8.ValidString(cell) {
		return l.describeCell(place, p.line) + " is not valid UTF-8; correct it"
	}
	kind, text := valueOf(cell, &p.space)
	switch c := &l.columns[slot]; {
	case kind == batch.Text:
		kind, text = c.textKind, p.trim(slot, text)
		p.doubtText(slot, text)
		p.doubtLabel(slot, text)
	case kind == batch.Numeral && c.declared == format.Date && len(text) != len("20260304"):
		return l.file.Sprintf("%s holds the number %s and no date; format it as a date in the workbook, or %s",
			l.describeCell(place, p.line), text, batch.Declare("float"))
	case kind == batch.Numeral && c.takesCommas:
		text = strings.Replace(text, ".", ",", 1)
	}
	if text != "" {
		p.kinds[slot], p.texts[slot] = kind, text
	}
	return ""
}

func (p *parser) refuseUnnamed(place int, cell string) (reason string) {
	l, text := p.layout, shownText(cell)
	if text == "" {
		return ""
	}
	return l.file.Sprintf("%s holds %s, but its column has no name; name it in the header or with %s, or leave it out with %s",
		l.describeCell(place, p.line), batch.Quote(text), columnsOption, rangeOption)
}

func (p *parser) refuseError(place int, cell string) (reason string) {
	l := p.layout
	days, isNoDate := strings.CutPrefix(cell, noDate)
	switch {
	case slices.Contains(l.file.Options.NullValues, days):
		return ""
	case !isNoDate:
		return l.file.Sprintf("%s holds the error %s; correct it, or set %s if it means no value",
			l.describeCell(place, p.line), cell, fault.Set("null_values", "["+batch.Quote(cell)+"]"))
	case days == "60" || strings.HasPrefix(days, "60."):
		return l.describeCell(place, p.line) + " holds 29 February 1900, a day that only spreadsheets have; correct it"
	}
	return l.file.Sprintf("%s is formatted as a time, but no time has its number %s; correct it, or format it as a number",
		l.describeCell(place, p.line), days)
}
