package pipeline

import (
	"math"
	"path/filepath"
	"slices"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
	"github.com/millrace/millrace/internal/spec/yamlnode"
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

func fileConnector(kind format.Format) connector {
	return connector{
		source: func(p *parser, n *yamlnode.Node) source { return p.fileSource(kind, n) },
		sink:   func(p *parser, n *yamlnode.Node) sink { return p.fileSink(kind, n) },
	}
}

// path reads a path, or the one in a map of options, which it checks.
func (p *parser) path(kind format.Format, n *yamlnode.Node, options, csvOptions []string) string {
	if kind == format.CSV {
		options = slices.Concat(options, csvOptions)
	}
	if n.Is(yamlnode.Map) {
		p.Map(n, string(kind), options...)
		if n = p.Require(n, string(kind), "path"); n.Absent() {
			return ""
		}
	}
	path := p.String(n, "the path")
	if path == "" && n.Kind < yamlnode.List {
		p.Add(n.Pos, `%s needs a path (put "-" in quotes for standard input or output)`, kind)
	}
	return path
}

func (p *parser) fileSource(kind format.Format, n *yamlnode.Node) *fileSource {
	s := &fileSource{format: kind, path: p.path(kind, n, readOptions, csvReadOptions)}
	if s.path == "-" && p.readsStdin {
		p.Add(n.Pos, "standard input can be read only once; put one of the two inputs in a file")
	}
	p.readsStdin = p.readsStdin || s.path == "-"
	s.options = format.ReadOptions{
		Encoding:    p.text(n, "encoding"),
		AllowEmpty:  p.flag(n, "allow_empty", false),
		MaxRowBytes: p.size(n.Get("max_row_bytes"), "max_row_bytes"),
		SkipRows:    p.optionalCount(n, "skip_rows"),
		NullValues:  p.Strings(n.Get("null_values"), "null_values"),
		Thousands:   p.text(n, "thousands"),
		DateOrder:   map[string]batch.DateOrder{"dmy": batch.DayFirst, "mdy": batch.MonthFirst}[p.Choice(n.Get("date_order"), "date_order", "dmy", "mdy")],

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
	if types := n.Get("types"); types.Is(yamlnode.Map) {
		s.options.Types = map[string]format.Type{}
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

func (p *parser) columnType(n *yamlnode.Node) format.Type {
	return format.Type(p.Choice(n, "type", "string", "int", "float", "bool", "date"))
}

func (p *parser) fileSink(kind format.Format, n *yamlnode.Node) *fileSink {
	s := &fileSink{format: kind}
	s.target.Path = p.path(kind, n, writeOptions, csvWriteOptions)
	s.target.CreateDirs, s.target.Numbered = p.flag(n, "create_dirs", false), p.flag(n, "numbered", false)
	s.options = format.WriteOptions{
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
func (p *parser) text(options *yamlnode.Node, key string) string {
	if options.Get(key).IsTemplate() {
		return ""
	}
	return p.String(options.Get(key), key)
}

func (p *parser) flag(options *yamlnode.Node, key string, otherwise bool) bool {
	if options.Get(key).Absent() {
		return otherwise
	}
	return p.Bool(options.Get(key), key)
}

func (p *parser) optionalCount(options *yamlnode.Node, key string) *int {
	if options.Get(key).Absent() {
		return nil
	}
	return new(p.Count(options.Get(key), key, 0))
}

func (p *parser) delimiter(options *yamlnode.Node) byte {
	text := p.text(options, "delimiter")
	if text == "" {
		return 0
	}
	delimiter, err := format.ParseDelimiter(text)
	if err != nil {
		p.Add(options.Get("delimiter").Pos, "%v", err)
	}
	return delimiter
}

// size reads a number of bytes, such as 4096 or 64MB. It returns 0 if there is none.
func (p *parser) size(n *yamlnode.Node, what string) int {
	return int(min(p.Size(n, what), math.MaxInt))
}
