package file

import (
	"path/filepath"

	"github.com/millrace/millrace/internal/data/format"
	"github.com/millrace/millrace/internal/data/pipeline"
	"github.com/millrace/millrace/internal/data/storage"
	"github.com/millrace/millrace/internal/data/storage/s3"
	"github.com/millrace/millrace/internal/spec/decl"
	"github.com/millrace/millrace/internal/spec/step"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

var s3Key = decl.Key{
	Name: "s3", Type: decl.Map,
	Description: "How to reach an s3:// path. What is left out comes from AWS's variables and files.",
	Keys: []decl.Key{
		{Name: "endpoint", Type: decl.String, Description: "A store other than Amazon's, as https://host:9000."},
		{Name: "region", Type: decl.String, Description: "The bucket's region."},
		{Name: "access_key", Type: decl.String, Description: "The id of the key."},
		{Name: "secret_key", Type: decl.String, Description: "The secret of the key."},
		{
			Name: "credentials", Type: decl.String, Choices: []string{s3.Instance, s3.Anonymous},
			Description: "In place of keys: the machine's role, or none for a public bucket.",
		},
	},
}

// These keys say where a file is, whatever its format.
var (
	sourcePlaceKeys = []decl.Key{
		{Name: "members", Type: decl.String, Description: "A glob of the files to read in a zip archive."},
		s3Key,
	}
	sinkPlaceKeys = []decl.Key{s3Key}
)

func (s *fileSource) readPlace(p *step.Parser, n *yamlnode.Node) {
	access := &s.options.Access
	access.Members, access.S3 = p.Filled(n, "members"), readS3(p, n)
	err := storage.CheckInput(s.path)
	if storage.IsS3(s.path) {
		err = s3.CheckPath(s.path, false)
	}
	access.EndingNoted = notePath(p, n, err, storage.InputDoubt(s.path, s.format.Name))
}

func (s *fileSink) readPlace(p *step.Parser, n *yamlnode.Node) {
	s.target.Access.S3 = readS3(p, n)
	err := storage.CheckOutput(s.target.Path)
	if err == nil && storage.IsS3(s.target.Path) {
		err = s3.CheckPath(s.target.Path, true)
	}
	if !notePath(p, n, err, storage.OutputDoubt(s.target.Path, s.format.Name)) {
		s.target.Format = s.format.Name
	}
}

// notePath records the mistake or else the doubt about a path. It reports whether
// the user has heard of a doubt as the file was loaded, when templates were not filled yet.
func notePath(p *step.Parser, settings *yamlnode.Node, mistake error, doubt string) (heard bool) {
	path := settings.Get("path")
	switch {
	case mistake != nil && path.IsTemplate(): // which is checked again once it is filled
	case mistake != nil:
		p.Add(path.Pos, "%v", mistake)
	case doubt != "":
		p.Warn(path.Pos, "%s", doubt)
		return !path.Data && !settings.Data
	}
	return false
}

// readS3 lets the settings stand beside any path, since a template may choose between S3 and a folder.
func readS3(p *step.Parser, settings *yamlnode.Node) s3.Config {
	n := settings.Get("s3")
	if !n.Is(yamlnode.Map) {
		return s3.Config{}
	}
	config := s3.Config{
		Endpoint: p.Text(n, "endpoint"), Region: p.Text(n, "region"),
		AccessKey: p.Filled(n, "access_key"), SecretKey: p.Filled(n, "secret_key"),
		Credentials: p.Choice(n.Get("credentials"), "credentials", s3.Instance, s3.Anonymous),
	}
	keysAreKnown := !n.Get("access_key").IsTemplate() && !n.Get("secret_key").IsTemplate()
	if err := config.Validate(); err != nil && keysAreKnown {
		p.Add(n.Pos, "%v", err)
	}
	return config
}

// reach checks that the job may read the path, and returns the one to use in its place.
func (s *fileSource) reach(j *pipeline.Job, options *format.ReadOptions) (string, error) {
	options.Access.CopyDir = j.Env.StateDir
	options.Access.Warn = func(text string) { j.Say(text, true) }
	if j.Env.Fence == nil || s.path == "-" {
		return options.Access.Conceal(s.path), nil
	}
	options.Admit = j.Env.Fence.Check
	checked, err := j.Reach(s.path, options.Access)
	if !filepath.IsAbs(s.path) { // a relative one keeps its spelling in messages
		return options.Access.Conceal(s.path), err
	}
	return checked, err
}
