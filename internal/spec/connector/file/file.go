// Package file declares a connector for each format of file.
package file

import (
	"path/filepath"
	"slices"

	"github.com/millrace/millrace/internal/data/format"
	"github.com/millrace/millrace/internal/data/format/json"
	"github.com/millrace/millrace/internal/data/format/lines"
	"github.com/millrace/millrace/internal/data/pipeline"
	"github.com/millrace/millrace/internal/data/storage"
	"github.com/millrace/millrace/internal/spec/decl"
	"github.com/millrace/millrace/internal/spec/step"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// A fileFormat declares a format: its keys beside those that all files have, and how they are read.
type fileFormat struct {
	format      *format.Format
	description string

	sourceKeys []decl.Key
	// lacks names those of all files' keys that mean nothing to its source.
	lacks       []string
	readOptions func(*step.Parser, *yamlnode.Node, *format.ReadOptions)

	sinkKeys     []decl.Key
	writeOptions func(*step.Parser, *yamlnode.Node) format.WriteOptions
	// share is set if several outputs can write to one file. It claims the sink's part of that, and returns what writes it.
	share func(*step.Parser, *yamlnode.Node, *fileSink) pipeline.Sink
}

var formats = []fileFormat{
	csvFormat,
	xlsxFormat,
	parquetFormat,
	{format: json.Lines, description: "A JSON Lines file."},
	{format: json.Array, description: "A file that holds a JSON array."},
	{format: lines.Format, description: "A text file."},
}

// Connectors returns one for each format.
func Connectors() (all step.Connectors) {
	for _, f := range formats {
		all = append(all, step.Connector{
			Name: f.name(), Description: f.description, Short: "path", Stdio: true, OneColumn: len(f.format.Columns) == 1,
			SourceKeys: f.allSourceKeys(), Source: f.source,
			SinkKeys: slices.Concat(sinkKeys, sinkPlaceKeys, f.sinkKeys), Sink: f.sink,
		})
	}
	return all
}

func (f fileFormat) name() string { return f.format.Name }

func (f fileFormat) allSourceKeys() []decl.Key {
	isLacking := func(key decl.Key) bool { return slices.Contains(f.lacks, key.Name) }
	return slices.DeleteFunc(slices.Concat(sourceKeys, sourcePlaceKeys, f.sourceKeys, []decl.Key{incrementalKey}), isLacking)
}

func (f fileFormat) source(p *step.Parser, n *yamlnode.Node) pipeline.Source {
	s := &fileSource{format: f.format, path: readPath(p, f.name(), n), options: readOptions(p, n)}
	s.readPlace(p, n)
	if f.readOptions != nil {
		f.readOptions(p, n, &s.options)
	}
	s.readIncremental(p, n)
	if s.path == "-" && p.Claim("standard input") {
		p.Add(n.Pos, "standard input can be read only once; put one of the two inputs in a file")
	}
	if err := s.options.Validate(); err != nil {
		p.Add(n.Pos, "%v", err)
	}
	return s
}

func (f fileFormat) sink(p *step.Parser, n *yamlnode.Node) pipeline.Sink {
	s := &fileSink{format: f.format, target: storage.Target{
		Path: readPath(p, f.name(), n), CreateDirs: p.Flag(n, "create_dirs", false), Numbered: p.Flag(n, "numbered", false),
	}}
	s.readPlace(p, n)
	if f.writeOptions != nil {
		s.options = f.writeOptions(p, n)
	}
	if f.share != nil {
		return f.share(p, n, s)
	}
	s.claimPath(p, n)
	return s
}

func (s *fileSink) claimPath(p *step.Parser, n *yamlnode.Node) {
	if s.target.Path != "" && p.Claim("file "+filepath.Clean(s.target.Path)) {
		p.Add(n.Pos, "two outputs of this step write %q; give each its own path", s.target.Path)
	}
}
