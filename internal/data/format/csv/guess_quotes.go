package csv

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/millrace/millrace/internal/base/fault"
)

// A trial is how the first lines read in a dialect.
type trial struct {
	// faults counts the records whose quotes do not pair up, and misfits those and the ones of an unusual width.
	faults, misfits int
	records, width  int
	// quoted counts the cells in quotes, and quotedFirst those of the first record of the usual width.
	quoted, quotedFirst int
}

func (g *guesser) try(d dialect) (t trial) {
	s := scanner{dialect: d}
	s.reset(g.text, 1)
	widths, quotedFirst := map[int]int{}, map[int]int{}
	for s.next() {
		width, quoted := len(s.cells), s.quotedCells-t.quoted
		t.quoted = s.quotedCells
		if s.blank() || s.fault == unclosedQuote && !g.whole {
			continue
		}
		t.records++
		if s.fault != noFault {
			t.faults++
			continue
		}
		if widths[width] == 0 {
			quotedFirst[width] = quoted
		}
		widths[width]++
		if widths[width] > widths[t.width] {
			t.width = width
		}
	}
	t.misfits, t.quotedFirst = t.records-widths[t.width], quotedFirst[t.width]
	return t
}

// isBetterThan reports whether a dialect leaves no fault, and fewer records that do not fit.
func (t trial) isBetterThan(other trial) bool {
	return t.faults == 0 && t.misfits < other.misfits && t.width >= min(other.width, 2)
}

// quoting returns d, unless the first lines show that their quoting is of another kind.
func (g *guesser) quoting(d dialect) dialect {
	if g.file.Options.Quote != 0 || d.quote == 0 {
		return d
	}
	best := g.withEscapes(d)
	if single := d; d.delimiter != '\'' && bytes.IndexByte(g.text, '\'') >= 0 {
		single.quote = '\''
		single = g.withEscapes(single)
		if g.hasSingleQuotes(single, best) {
			return single
		}
	}
	// Where tabs separate the cells, many writers know no quoting.
	if bare := d; d.delimiter == '\t' && best == d && bytes.IndexByte(g.text, '"') >= 0 {
		bare.quote = 0
		usual := g.try(d)
		if usual.faults > 0 && usual.quoted <= 3*usual.faults && usual.quotedFirst == 0 && g.try(bare).isBetterThan(usual) {
			return bare
		}
	}
	return best
}

func (g *guesser) hasSingleQuotes(d, rival dialect) bool {
	single := g.try(d)
	if single.quoted < 2 || single.faults > 0 {
		return false
	}
	double := g.try(rival)
	if single.quoted <= 2*double.quoted || single.misfits > double.misfits {
		return false
	}
	// With commas and no escapes the file may be a standard one, in which such quotes are text.
	mayBeStandard := d.delimiter == ',' && !d.backslash
	areUsual := 2*single.quoted >= single.records && !mayBeStandard
	return single.quotedFirst == single.width || areUsual || single.isBetterThan(double)
}

// withEscapes turns on backslashes if the first lines make sense only with them.
func (g *guesser) withEscapes(d dialect) dialect {
	escaped := d
	escaped.backslash = true
	if d.backslash || d.delimiter == '\\' || !escaped.hasOnlyPlainEscapes(g.text) || !g.try(escaped).isBetterThan(g.try(d)) {
		return d
	}
	return escaped
}

// hasOnlyPlainEscapes reports whether text has an escaped quote or separator, and no escape that may be part of a path, as
// in C:\temp.
func (d dialect) hasOnlyPlainEscapes(text []byte) bool {
	found := false
	for {
		_, rest, _ := bytes.Cut(text, []byte(`\`))
		if len(rest) == 0 {
			return found
		}
		if strings.IndexByte(escapeLetters, rest[0]) >= 0 {
			return false
		}
		found, text = found || rest[0] == d.quote || rest[0] == d.delimiter, rest[1:]
	}
}

// settleQuoting is quoting with a warning for each guess.
func (g *guesser) settleQuoting(stated dialect) dialect {
	d := g.quoting(stated)
	switch d.quote {
	case stated.quote:
	case 0:
		g.file.Warnf(0, "quotes are read as text, since they do not pair up; "+
			"set %s to confirm this, or %s if they enclose cells", noQuotes, doubleQuote)
	default:
		g.file.Warnf(0, "single quotes are taken to enclose cells; set %s to confirm this, or %s to keep them as text",
			singleQuote, doubleQuote)
	}
	if d.backslash != stated.backslash {
		g.file.Warnf(0, "a backslash is taken to escape the character after it; set %s to confirm this, "+
			"or only %s to keep it as text", backslash, d.quoteOption())
	}
	return d
}

func (d dialect) quoteOption() fault.Option {
	if d.quote == '"' {
		return doubleQuote
	}
	return fault.Set("quote", fmt.Sprintf("%q", string(d.quote)))
}

// quotingCure starts the advice for a bad record, if its text shows that another kind of quoting may be the cause.
func (d dialect) quotingCure(record string) fault.Message {
	delimiter := string(d.delimiter)
	escapesMark := strings.Contains(record, `\`+string(d.quote)) || strings.Contains(record, `\`+delimiter)
	hasSingle := strings.Contains(delimiter+record, delimiter+"'") && strings.Contains(record+delimiter, "'"+delimiter)
	hasDouble := strings.Contains(delimiter+record, delimiter+`"`)
	switch {
	case !d.backslash && (escapesMark || strings.HasSuffix(record, `\`)):
		return fault.Messagef("set %s if a backslash escapes the character after it; otherwise ", backslash)
	case d.quote == '"' && hasSingle:
		return fault.Messagef("set %s if single quotes enclose cells; otherwise ", singleQuote)
	case d.quote != '"' && d.quote != 0 && hasDouble:
		return fault.Messagef("set %s if double quotes enclose cells; otherwise ", doubleQuote)
	}
	return fault.Messagef("")
}
