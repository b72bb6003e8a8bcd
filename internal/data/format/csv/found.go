package csv

import "github.com/millrace/millrace/internal/data/format"

func (d dialect) describe(found *format.Dialect) {
	found.Delimiter = string(rune(d.delimiter))
	if d.quote != 0 {
		found.Quote = string(rune(d.quote))
	}
	if d.backslash {
		found.Escape = "backslash"
	}
}
