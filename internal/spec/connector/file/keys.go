package file

import (
	"strings"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
	"github.com/millrace/millrace/internal/spec/decl"
	"github.com/millrace/millrace/internal/spec/step"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

var sourceKeys = []decl.Key{
	{Name: "path", Type: decl.String, Required: true, Description: `A path, a glob, or "-" for standard input.`},
	{
		Name: "types",
		Description: "Column → string, int, float, decimal, decimal(12,2), bool, date, bytes or json; " +
			"or one type for all columns.",
	},
	{Name: "encoding", Type: decl.String, Description: "A name such as utf-8, iso-8859-2 or shift_jis."},
	{Name: "skip_rows", Type: decl.Int, Description: "Lines to leave out at the top."},
	{Name: "null_values", Type: decl.Names, Description: "Cells that mean no value."},
	{Name: "decimal", Type: decl.String, Choices: []string{".", ","}, Description: "The decimal mark."},
	{Name: "thousands", Type: decl.String, Description: "The mark that groups digits."},
	{
		Name: "date_order", Type: decl.String, Choices: []string{"dmy", "mdy"},
		Description: "Whether the day or the month comes first.",
	},
	{
		Name: "earliest_year", Type: decl.Int,
		Description: "The first of the hundred years in which a year of two digits lies.",
	},
	{Name: "metadata", Type: decl.Bool, Description: "Add the columns _file and _line."},
	{Name: "allow_empty", Type: decl.Bool, Description: "Read an empty file as no rows."},
	{Name: "max_row_bytes", Type: decl.Size, Description: "A longer row fails the step; 8MB by default."},
}

var sinkKeys = []decl.Key{
	{
		Name: "path", Type: decl.String, Required: true,
		Description: `A path, or "-" for standard output. One that ends in .gz or .zst is compressed.`,
	},
	{Name: "create_dirs", Type: decl.Bool, Description: "Make the path's folders."},
	{Name: "numbered", Type: decl.Bool, Description: "Publish out-000001.csv and so on at each checkpoint."},
}

func readPath(p *step.Parser, connector string, n *yamlnode.Node) string {
	path := n.Get("path")
	if path.Is(yamlnode.String) && path.Text == "" {
		p.Add(path.Pos, `%s needs a path (put "-" in quotes for standard input or output)`, connector)
	}
	return p.String(path, "path")
}

var dateOrders = map[string]batch.DateOrder{"dmy": batch.DayFirst, "mdy": batch.MonthFirst}

// readOptions reads the [sourceKeys].
func readOptions(p *step.Parser, n *yamlnode.Node) format.ReadOptions {
	options := format.ReadOptions{
		Encoding:     p.Text(n, "encoding"),
		Metadata:     p.Flag(n, "metadata", false),
		AllowEmpty:   p.Flag(n, "allow_empty", false),
		MaxRowBytes:  p.Bytes(n, "max_row_bytes"),
		SkipRows:     optionalCount(p, n, "skip_rows"),
		NullValues:   p.Strings(n.Get("null_values"), "null_values"),
		Thousands:    p.Text(n, "thousands"),
		DateOrder:    dateOrders[p.Text(n, "date_order")],
		EarliestYear: p.Count(n.Get("earliest_year"), "earliest_year", 0),
	}
	if mark := p.Text(n, "decimal"); mark == "." || mark == "," {
		options.Decimal = mark[0]
	}
	types := n.Get("types")
	if !types.Is(yamlnode.Map) {
		options.AllTypes = columnType(p, types)
		return options
	}
	options.Types = map[string]format.Type{}
	for _, field := range types.Fields {
		options.Types[field.Key] = columnType(p, field.Value)
	}
	return options
}

func columnType(p *step.Parser, n *yamlnode.Node) format.Type {
	if !n.Is(yamlnode.String) || !strings.HasPrefix(n.Text, "decimal") || !strings.Contains(n.Text, "(") {
		return format.Type(p.Choice(n, "type", "string", "int", "float", "decimal", "bool", "date", "bytes", "json"))
	}
	sized, err := format.ParseSizedDecimal(n.Text)
	if err != nil {
		p.Add(n.Pos, "%v", err)
	}
	return sized
}

func optionalCount(p *step.Parser, settings *yamlnode.Node, key string) *int {
	if settings.Get(key).Absent() {
		return nil
	}
	return new(p.Count(settings.Get(key), key, 0))
}
