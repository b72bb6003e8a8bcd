package xlsx

import (
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format/sniff"
)

// These are the warnings about the cells of a column.
const (
	keptSpaces = "column %q has text with spaces around it, which are kept and so count in comparisons; " +
		"set %s to drop them, or %s if they belong"
	amongNumbers  = "column %q has text among its numbers; correct it, set %s if it means no value, or %s"
	amongDates    = "column %q has text among its dates; correct it, set %s if it means no value, %s if it spells dates, or else %s"
	mergedColumns = "column %q is null where its cells are merged with those to their left; " + unmergeCure
	mergedLabels  = "column %q has merged cells, whose value each of their rows gets; " + unmergeCure
	mergedNumbers = "column %q has numbers in merged cells, which only the first of their rows gets, so that sums are right; " +
		"%s to give one to each of its rows"
	subtotals = "column %q marks this row as a subtotal, which is counted like any other row; " +
		"leave such rows out with a filter (%s says that they are data)"
	unmergeCure = "unmerge them in the workbook to settle this"
)

type warning struct {
	slot int
	text string
}

func (p *parser) trim(slot int, text string) string {
	l, trimmed := p.layout, strings.TrimSpace(text)
	if l.file.Options.TrimSpaces {
		return trimmed
	}
	isStated := l.file.Options.KeepSpaces || l.columns[slot].declared != ""
	if len(trimmed) < len(text) && !isStated && !p.warned[warning{slot, keptSpaces}] {
		p.warn(slot, keptSpaces, fault.Set("trim", true), fault.Set("trim", false))
	}
	return text
}

// doubtText warns of text in a column of numbers or dates, with which it cannot be compared.
func (p *parser) doubtText(slot int, text string) {
	l := p.layout
	switch c := &l.columns[slot]; {
	case c.usual == batch.Null || text == "" || slices.Contains(l.file.Options.NullValues, text):
	case c.usual == batch.Time && !p.warned[warning{slot, amongDates}]:
		name := l.shape.Names[slot]
		p.warn(slot, amongDates, fault.Key("null_values"), batch.SetType(name, "date"), batch.SetType(name, "string"))
	case c.textKind == batch.Numeral || batch.IsNumeral(text):
	case statesMarks(l.file.Options) && sniff.NearlyNumber(text):
	case c.usual == batch.Numeral && !p.warned[warning{slot, amongNumbers}]:
		p.warn(slot, amongNumbers, fault.Key("null_values"), batch.SetType(l.shape.Names[slot], "string"))
	}
}

func (p *parser) doubtLabel(slot int, text string) {
	if skip := p.layout.file.Options.SkipFooter; sniff.IsSubtotalLabel(text) && (skip == nil || *skip > 0) {
		p.warn(slot, subtotals, skipFooter(0))
	}
}

// unmerge returns what a cell that is merged with another stands for. A label holds for each of its rows,
// but an amount would be counted several times.
func (p *parser) unmerge(slot int, cell string) string {
	if cell == mergedLeft {
		p.warn(slot, mergedColumns)
		return ""
	}
	value := cell[1:]
	kind, _ := valueOf(value, &p.space)
	if kind == batch.Numeral && value[0] != errorMark && !p.layout.columns[slot].declared.IsText() {
		p.warn(slot, mergedNumbers, batch.SetType(p.layout.shape.Names[slot], "string"))
		return ""
	}
	p.warn(slot, mergedLabels)
	return value
}

// warn takes a text whose first verb is for the name of the column.
func (p *parser) warn(slot int, text string, args ...any) {
	if w := (warning{slot, text}); !p.warned[w] {
		p.warned[w] = true
		p.layout.file.Warnf(p.line, text, append([]any{p.layout.shape.Names[slot]}, args...)...)
	}
}
