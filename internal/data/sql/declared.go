package sql

import (
	"fmt"
	"strings"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/sql/dialect"
	"github.com/millrace/millrace/internal/data/sql/encoded"
	"github.com/millrace/millrace/internal/data/sql/fit"
)

// convertsText reports whether a column would make numbers or truths of what is meant to stay text.
func (d *destination) convertsText(column dialect.Column, from fit.Source) bool {
	class := column.Type.Class
	return from.Declared == batch.TextClass && (!d.OneType || d.token.Created) && batch.BoolClass <= class && class <= batch.FloatClass
}

// mindingSpelling asks for a column of text once one would not give a cell back. Where it cannot have that, it warns.
func (m *matcher) mindingSpelling(column dialect.Column, next fit.Func) fit.Func {
	anyText := batch.Type{Class: batch.TextClass}
	isDeclined, isUsual := m.tooNarrow[narrowColumn{column.Name, anyText}], usualSpelling(column.Type)
	convert := fit.For(column.Type, fit.Source{})
	return func(dst []byte, kind encoded.Kind, text string) ([]byte, error) {
		longer, err := next(dst, kind, text)
		switch {
		case kind != encoded.Text || isUsual(text):
		case err != nil && !isDeclined:
			return dst, &fit.Misfit{Reason: err.Error(), Wider: &anyText}
		case m.mayChange() && !isDeclined:
			return dst, &fit.Misfit{Reason: "it would be spelt otherwise", Wider: &anyText}
		case err == nil && !m.sawText[column.Name]:
			if _, misfit := convert(nil, kind, text); misfit == nil { // or SQLite stores it as it is
				m.sawText[column.Name] = true
				m.warnOfConversion(column, text, isDeclined)
			}
		}
		return longer, err
	}
}

func (m *matcher) warnOfConversion(column dialect.Column, text string, isDeclined bool) {
	cure := "make the column text"
	if !isDeclined {
		cure = "have " + m.option("evolve") + " " + cure
	}
	m.Warn(fmt.Sprintf("the column %q is declared string, but is %s in the table %s, so text such as %s is converted "+
		"and may lose its spelling; %s and load those rows again, or if that is meant, take it out of types",
		column.Name, column.Type.Name, m.table.Table, batch.Quote(text), cure))
}

// usualSpelling returns a test of whether a column of numbers or truths gives a text back letter for letter.
func usualSpelling(t batch.Type) func(text string) bool {
	var plain []byte
	isPadded := t.Class == batch.DecimalClass && t.Size > 0 && t.Scale > 0 && !t.Loose
	return func(text string) bool {
		switch {
		case t.Class == batch.BoolClass:
			return text == "true" || text == "false"
		case !batch.IsNumeral(text):
			return false
		case isPadded:
			_, fraction, _ := strings.Cut(text, ".")
			return len(fraction) == t.Scale && !strings.ContainsAny(text, "eE")
		}
		plain = batch.AppendPlain(plain[:0], text)
		return string(plain) == text
	}
}
