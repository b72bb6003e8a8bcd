package file

import (
	"path/filepath"

	"github.com/millrace/millrace/internal/data/format"
	"github.com/millrace/millrace/internal/data/pipeline"
	"github.com/millrace/millrace/internal/spec/decl"
	"github.com/millrace/millrace/internal/spec/step"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// These keys say where a file is, whatever its format.
var (
	sourcePlaceKeys = []decl.Key{
		{Name: "members", Type: decl.String, Description: "A glob of the files to read in a zip archive."},
	}
	sinkPlaceKeys []decl.Key
)

func (s *fileSource) readPlace(p *step.Parser, n *yamlnode.Node) {
	s.options.Access.Members = p.Filled(n, "members")
}

func (s *fileSink) readPlace(*step.Parser, *yamlnode.Node) {}

// reach checks that the job may read the path, and returns the one to use in its place.
func (s *fileSource) reach(j *pipeline.Job, options *format.ReadOptions) (string, error) {
	fence := j.Env.Fence
	if fence == nil || s.path == "-" {
		return s.path, nil
	}
	options.Admit = fence.Check
	checked, err := fence.Path(j.Env.Dir, s.path)
	if !filepath.IsAbs(s.path) { // a relative one keeps its spelling in messages
		return s.path, err
	}
	return checked, err
}
