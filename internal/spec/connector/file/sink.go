package file

import (
	"context"
	"fmt"
	"slices"

	"github.com/millrace/millrace/internal/data/format"
	"github.com/millrace/millrace/internal/data/pipeline"
	"github.com/millrace/millrace/internal/data/storage"
)

type fileSink struct {
	format  *format.Format
	target  storage.Target
	options format.WriteOptions
}

func (s *fileSink) Target(j *pipeline.Job) storage.Target {
	target := s.target
	target.Dir, target.WorkDir, target.Stdout = j.Env.Dir, j.Env.StateDir, j.Env.Stdout
	target.Warn = func(text string) { j.Say(text, true) }
	return j.Redirect(target)
}

func (s *fileSink) ExpectNoEnd(j *pipeline.Job) {
	if s.target.Numbered || s.target.Path == "-" {
		return
	}
	s.target.Numbered = true
	j.Say(s.target.Path+": the input has no end, so each checkpoint publishes a numbered file "+
		"(checkpoint_every sets how often; stop_at_end: true gives one file)", false)
}

func (s *fileSink) Traits() pipeline.Traits {
	return pipeline.Traits{NeedsColumns: s.format.Table}
}

func (s *fileSink) Encoder(j *pipeline.Job, columns []string) pipeline.Encoder {
	options, warned := s.options, false
	options.OnFormula = func(string) {
		if !warned {
			warned = true
			j.Say(fmt.Sprintf("%s: text that a spreadsheet would run as a formula is written with a leading ' "+
				"(escape_formulas: false turns this off)", s.target.Path), true)
		}
	}
	return s.format.NewEncoder(columns, options)
}

// learn completes the options, for the encoders that are made from here on.
func (s *fileSink) learn(j *pipeline.Job, at pipeline.Opening) {
	s.options.Warn = s.Target(j).Warn
	if at.Shape != nil {
		s.options.Types = at.Shape.Types
	}
}

func (s *fileSink) Open(ctx context.Context, j *pipeline.Job, at pipeline.Opening) (pipeline.Output, error) {
	s.learn(j, at)
	out, err := format.Create(ctx, s.format, s.Target(j), s.options, at.Resume)
	if err != nil {
		return nil, err
	}
	o := &fileOutput{Output: out, sink: s}
	o.setColumns(at.Columns)
	return o, nil
}

type fileOutput struct {
	*format.Output
	sink    *fileSink
	columns []string
}

func (o *fileOutput) setColumns(columns []string) {
	o.columns, o.Header = columns, o.sink.format.NewEncoder(columns, o.sink.options).Header()
}

func (o *fileOutput) Write(_ context.Context, l *pipeline.Lane) error {
	if o.columns == nil && l.Columns != nil {
		o.setColumns(slices.Clone(l.Columns))
	}
	return o.WriteRows(l.Data)
}
