package file

import (
	"github.com/millrace/millrace/internal/data/format"
	"github.com/millrace/millrace/internal/data/format/parquet"
	"github.com/millrace/millrace/internal/spec/decl"
	"github.com/millrace/millrace/internal/spec/step"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

var parquetFormat = fileFormat{
	format: parquet.Format, description: "A Parquet file.",
	lacks: []string{"encoding", "skip_rows", "max_row_bytes"},
	sinkKeys: []decl.Key{
		{Name: "compression", Type: decl.String, Choices: parquet.Compressions, Description: "zstd by default."},
	},
	writeOptions: func(p *step.Parser, n *yamlnode.Node) format.WriteOptions {
		return format.WriteOptions{Compression: p.Text(n, "compression")}
	},
}
