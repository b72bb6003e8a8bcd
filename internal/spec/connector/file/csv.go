package file

import (
	"github.com/millrace/millrace/internal/data/format"
	"github.com/millrace/millrace/internal/data/format/csv"
	"github.com/millrace/millrace/internal/spec/decl"
	"github.com/millrace/millrace/internal/spec/step"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

var delimiterKey = decl.Key{Name: "delimiter", Type: decl.String, Description: "One ASCII character, or tab."}

var csvFormat = fileFormat{
	format: csv.Format, description: "A CSV file.",
	sourceKeys: []decl.Key{
		delimiterKey,
		{Name: "header", Type: decl.Bool, Description: "Whether the first row names the columns."},
		{Name: "columns", Type: decl.Names, Description: "Names for the columns, in place of the header's."},
		{Name: "quotes", Type: decl.Bool, Description: "False reads quotes as text."},
		{Name: "quote", Type: decl.String, Description: "The character that encloses cells."},
		{
			Name: "escape", Type: decl.String, Choices: []string{"backslash"},
			Description: `A backslash escapes the character after it, and \N is null.`,
		},
		{Name: "trim", Type: decl.Bool, Description: "False keeps the spaces around cells."},
		{Name: "ragged", Type: decl.Bool, Description: "Fill short rows with nulls and cut long ones."},
		{Name: "skip_after_header", Type: decl.Int, Description: "Rows to leave out below the header."},
		{Name: "skip_footer", Type: decl.Int, Description: "Rows to leave out at the end."},
	},
	readOptions: func(p *step.Parser, n *yamlnode.Node, options *format.ReadOptions) {
		options.Delimiter = character(p, n, "delimiter", format.ParseDelimiter)
		options.NoQuotes = !p.Flag(n, "quotes", true)
		options.Quote = character(p, n, "quote", format.ParseQuote)
		options.Backslash = p.Text(n, "escape") == "backslash"
		options.KeepSpaces = !p.Flag(n, "trim", true)
		options.TrimSpaces = !options.KeepSpaces && !n.Get("trim").Absent()
		options.Ragged = p.Flag(n, "ragged", false)
		options.Columns = p.Strings(n.Get("columns"), "columns")
		options.SkipAfterHeader = optionalCount(p, n, "skip_after_header")
		options.SkipFooter = optionalCount(p, n, "skip_footer")
		if !n.Get("header").Absent() {
			options.Header = new(p.Flag(n, "header", true))
		}
	},
	sinkKeys: []decl.Key{
		delimiterKey,
		{Name: "header", Type: decl.Bool, Description: "False leaves the header out."},
		{Name: "escape_formulas", Type: decl.Bool, Description: "False writes text that a spreadsheet would run as it is."},
		{Name: "crlf", Type: decl.Bool, Description: "End lines as Windows does."},
		{Name: "bom", Type: decl.Bool, Description: "Begin with a byte-order mark."},
		{Name: "decimal", Type: decl.String, Choices: []string{".", ","}, Description: "The decimal mark."},
		{Name: "null", Type: decl.String, Description: "The text for null; by default none."},
	},
	writeOptions: func(p *step.Parser, n *yamlnode.Node) format.WriteOptions {
		return format.WriteOptions{
			Delimiter:    character(p, n, "delimiter", format.ParseDelimiter),
			NoHeader:     !p.Flag(n, "header", true),
			KeepFormulas: !p.Flag(n, "escape_formulas", true),
			CRLF:         p.Flag(n, "crlf", false),
			BOM:          p.Flag(n, "bom", false),
			DecimalComma: p.Text(n, "decimal") == ",",
			Null:         nullText(p, n),
		}
	},
}

func nullText(p *step.Parser, settings *yamlnode.Node) string {
	if given := settings.Get("null"); given != nil && given.Absent() {
		p.Add(given.Pos, `put the text for null in quotes, as in null: "NULL"; without them YAML reads it as no value`)
	}
	return p.Text(settings, "null")
}

func character(p *step.Parser, settings *yamlnode.Node, key string, parse func(string) (byte, error)) byte {
	text := p.Text(settings, key)
	if text == "" {
		return 0
	}
	mark, err := parse(text)
	if err != nil {
		p.Add(settings.Get(key).Pos, "%v", err)
	}
	return mark
}
