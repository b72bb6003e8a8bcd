package file

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/data/format"
	"github.com/millrace/millrace/internal/data/format/xlsx"
	"github.com/millrace/millrace/internal/data/pipeline"
	"github.com/millrace/millrace/internal/spec/decl"
	"github.com/millrace/millrace/internal/spec/step"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

var xlsxFormat = fileFormat{
	format: xlsx.Format, description: "A sheet of an Excel workbook.",
	sourceKeys: slices.Concat([]decl.Key{
		{Name: "sheet", Type: decl.String, Description: "The name of the sheet; the first by default."},
		{Name: "range", Type: decl.String, Description: "The cells to read, header included: A3:F200, A3:F, A3, B:F or 3:200."},
		{Name: "trim", Type: decl.Bool, Description: "True drops the spaces around text, and false keeps them without a warning."},
	}, keysOfCSV("header", "columns", "skip_after_header", "skip_footer")),
	lacks: []string{"encoding"},
	readOptions: func(p *step.Parser, n *yamlnode.Node, options *format.ReadOptions) {
		csvFormat.readOptions(p, n, options)
		options.Sheet, options.Range = p.Filled(n, "sheet"), p.Filled(n, "range")
		if err := xlsx.CheckRange(options.Range); err != nil {
			p.Add(n.Get("range").Pos, "%v", err)
		}
	},
	sinkKeys: []decl.Key{
		{Name: "sheet", Type: decl.String, Description: "The name of the sheet. Outputs with one path make one workbook."},
	},
	writeOptions: func(p *step.Parser, n *yamlnode.Node) format.WriteOptions {
		sheet := cmp.Or(p.Filled(n, "sheet"), xlsx.DefaultSheet)
		if err := xlsx.CheckSheetName(sheet); err != nil {
			p.Add(n.Get("sheet").Pos, "%v", err)
		}
		return format.WriteOptions{Sheet: sheet}
	},
	share: shareWorkbook,
}

func keysOfCSV(names ...string) []decl.Key {
	isOther := func(key decl.Key) bool { return !slices.Contains(names, key.Name) }
	return slices.DeleteFunc(slices.Clone(csvFormat.sourceKeys), isOther)
}

func shareWorkbook(p *step.Parser, n *yamlnode.Node, s *fileSink) pipeline.Sink {
	sheet := &sheetSink{s}
	if s.target.Path == "" {
		return sheet
	}
	path := filepath.Clean(s.target.Path)
	isFirst := !p.Claim("workbook " + path)
	isAlike := p.Claim(fmt.Sprintf("workbook settings %t %v %s", s.target.Numbered, s.target.Access.S3, path))
	switch {
	case isFirst:
		s.claimPath(p, n)
	case !isAlike:
		p.Add(n.Pos, "the outputs that write %q differ in numbered or s3; give all of them the same", s.target.Path)
	}
	if !n.Get("sheet").IsTemplate() && p.Claim(fmt.Sprintf("sheet %q %s", strings.ToLower(s.options.Sheet), path)) {
		p.Add(n.Pos, "two outputs of this step write the sheet %q of %q; give each its own sheet", s.options.Sheet, s.target.Path)
	}
	return sheet
}
