package file

import (
	"encoding/json"

	"github.com/millrace/millrace/internal/data/format"
	"github.com/millrace/millrace/internal/data/incremental"
	"github.com/millrace/millrace/internal/data/pipeline"
	"github.com/millrace/millrace/internal/data/storage"
	"github.com/millrace/millrace/internal/spec/decl"
	"github.com/millrace/millrace/internal/spec/step"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

var incrementalOptions = decl.Key{Name: "incremental", Type: decl.Map, Keys: []decl.Key{
	{Name: "on_change", Type: decl.String, Choices: []string{"fail", string(format.Reload), string(format.Skip)}},
	{Name: "settle", Type: decl.Duration},
	step.StateName,
}}

var incrementalKey = decl.Key{
	Name: "incremental", Description: "true, or options: read only the files and rows that earlier runs have not.",
	Schema: json.RawMessage(`{"anyOf": [{"type": ["boolean", "string"]}, {"type": "object", "additionalProperties": false, "properties": {
		"on_change": {"type": "string", "description": "For a file that has changed in its loaded part: fail (the default), reload or skip."},
		"settle": {"type": ["string", "number"], "description": "How long a local file must have been left alone before it is read."},
		"name": {"type": "string", "description": "The state's name; by default that of the workflow, the step and the path."}}}]}`),
}

func (s *fileSource) readIncremental(p *step.Parser, settings *yamlnode.Node) {
	n := settings.Get("incremental")
	if n.Absent() || n.IsTemplate() || !n.Is(yamlnode.Map) && !p.Bool(n, "incremental") {
		return
	}
	options := new(format.Incremental)
	if n.Is(yamlnode.Map) {
		incrementalOptions.CheckKeys(n, p.Problems)
		options.OnChange = format.OnChange(p.Text(n, "on_change"))
	}
	if settle := n.Get("settle"); !settle.Absent() {
		options.Settle = new(p.Duration(settle, "settle"))
	}
	if s.path == "-" {
		p.Add(n.Pos, "standard input cannot be read incrementally; save it to a file first")
	}
	s.options.Incremental = options
	subject := s.path
	if storage.IsLocal(s.path) {
		subject = p.Relative(s.path)
	} else if !storage.IsS3(s.path) {
		subject = incremental.BareAddress(s.path)
	}
	p.SetIncrement(settings, pipeline.Increment{
		Subject: subject, Settings: s.options.Sheet + " " + s.options.Access.Members,
		Traits: format.LedgerTraits("the files " + subject), Files: format.LoadedFiles,
	})
}

// recall gives an incremental source its state.
func recall(j *pipeline.Job, options format.Incremental) *format.Incremental {
	state, position := j.State()
	options.Memory, options.Position, options.Repeatable = state.Memory, position, state.Repeatable
	return &options
}

// Overwrites returns the path of the one file that the sink replaces, or "".
func (s *fileSink) Overwrites() string {
	if s.target.Numbered || s.target.Path == "-" {
		return ""
	}
	return s.target.Path
}
