package table

import (
	"math"
	"path/filepath"
	"slices"

	"github.com/millrace/millrace/internal/doc"
	"github.com/millrace/millrace/internal/row"
	"github.com/millrace/millrace/internal/rowfile"
)

var (
	readOptions = []string{
		"path", "types", "encoding", "skip_rows", "null_values", "decimal", "thousands", "date_order", "earliest_year",
		"allow_empty", "max_row_bytes",
	}
	csvReadOptions  = []string{"delimiter", "header", "columns", "quotes", "trim", "ragged", "skip_after_header", "skip_footer"}
	writeOptions    = []string{"path", "create_dirs", "numbered"}
	csvWriteOptions = []string{"delimiter", "header", "escape_formulas", "crlf", "bom"}
)

func fileConnector(format rowfile.Format) connector {
	return connector{
		source: func(p *parser, n *doc.Node) source { return p.fileSource(format, n) },
		sink:   func(p *parser, n *doc.Node) sink { return p.fileSink(format, n) },
	}
}

// path reads a path, or the one in a map of options, which it checks.
func (p *parser) path(format rowfile.Format, n *doc.Node, options, csvOptions []string) string {
	if format == rowfile.CSV {
		options = slices.Concat(options, csvOptions)
	}
	if n.Is(doc.Map) {
		p.Map(n, string(format), options...)
		if n = p.Require(n, string(format), "path"); n.Absent() {
			return ""
		}
	}
	path := p.String(n, "the path")
	if path == "" && n.Kind < doc.List {
		p.Add(n.Pos, `%s needs a path (put "-" in quotes for standard input or output)`, format)
	}
	return path
}

func (p *parser) fileSource(format rowfile.Format, n *doc.Node) *fileSource {
	s := &fileSource{format: format, path: p.path(format, n, readOptions, csvReadOptions)}
	if s.path == "-" && p.readsStdin {
		p.Add(n.Pos, "standard input can be read only once; put one of the two inputs in a file")
	}
	p.readsStdin = p.readsStdin || s.path == "-"
	s.options = rowfile.ReadOptions{
		Encoding:    p.text(n, "encoding"),
		AllowEmpty:  p.flag(n, "allow_empty", false),
		MaxRowBytes: p.size(n.Get("max_row_bytes"), "max_row_bytes"),
		SkipRows:    p.optionalCount(n, "skip_rows"),
		NullValues:  p.Strings(n.Get("null_values"), "null_values"),
		Thousands:   p.text(n, "thousands"),
		DateOrder:   map[string]row.DateOrder{"dmy": row.DayFirst, "mdy": row.MonthFirst}[p.Choice(n.Get("date_order"), "date_order", "dmy", "mdy")],

		Delimiter:       p.delimiter(n),
		NoQuotes:        !p.flag(n, "quotes", true),
		KeepSpaces:      !p.flag(n, "trim", true),
		Ragged:          p.flag(n, "ragged", false),
		Columns:         p.Strings(n.Get("columns"), "columns"),
		SkipAfterHeader: p.optionalCount(n, "skip_after_header"),
		SkipFooter:      p.optionalCount(n, "skip_footer"),
	}
	if mark := p.Choice(n.Get("decimal"), "decimal", ".", ","); mark != "" {
		s.options.Decimal = mark[0]
	}
	if year := p.optionalCount(n, "earliest_year"); year != nil {
		s.options.EarliestYear = *year
	}
	if !n.Get("header").Absent() {
		s.options.Header = new(p.flag(n, "header", true))
	}
	if types := n.Get("types"); types.Is(doc.Map) {
		s.options.Types = map[string]rowfile.Type{}
		for _, field := range types.Fields {
			s.options.Types[field.Key] = p.columnType(field.Value)
		}
	} else {
		s.options.AllTypes = p.columnType(types)
	}
	if err := s.options.Validate(); err != nil {
		p.Add(n.Pos, "%v", err)
	}
	return s
}

func (p *parser) columnType(n *doc.Node) rowfile.Type {
	return rowfile.Type(p.Choice(n, "type", "string", "int", "float", "bool", "date"))
}

func (p *parser) fileSink(format rowfile.Format, n *doc.Node) *fileSink {
	s := &fileSink{format: format}
	s.target.Path = p.path(format, n, writeOptions, csvWriteOptions)
	s.target.CreateDirs, s.target.Numbered = p.flag(n, "create_dirs", false), p.flag(n, "numbered", false)
	s.options = rowfile.WriteOptions{
		Delimiter:    p.delimiter(n),
		NoHeader:     !p.flag(n, "header", true),
		KeepFormulas: !p.flag(n, "escape_formulas", true),
		CRLF:         p.flag(n, "crlf", false),
		BOM:          p.flag(n, "bom", false),
	}
	if path := filepath.Clean(s.target.Path); p.written[path] && s.target.Path != "" {
		p.Add(n.Pos, "two outputs of this step write %q; give each its own path", s.target.Path)
	} else {
		p.written[path] = true
	}
	return s
}

// text returns an option as text, or "" for a template.
func (p *parser) text(options *doc.Node, key string) string {
	if options.Get(key).IsTemplate() {
		return ""
	}
	return p.String(options.Get(key), key)
}

func (p *parser) flag(options *doc.Node, key string, otherwise bool) bool {
	if options.Get(key).Absent() {
		return otherwise
	}
	return p.Bool(options.Get(key), key)
}

func (p *parser) optionalCount(options *doc.Node, key string) *int {
	if options.Get(key).Absent() {
		return nil
	}
	return new(p.Count(options.Get(key), key, 0))
}

func (p *parser) delimiter(options *doc.Node) byte {
	text := p.text(options, "delimiter")
	if text == "" {
		return 0
	}
	delimiter, err := rowfile.ParseDelimiter(text)
	if err != nil {
		p.Add(options.Get("delimiter").Pos, "%v", err)
	}
	return delimiter
}

// size reads a number of bytes, such as 4096 or 64MB. It returns 0 if there is none.
func (p *parser) size(n *doc.Node, what string) int {
	return int(min(p.Size(n, what), math.MaxInt))
}
