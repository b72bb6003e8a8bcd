package sql

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/expr"
	"github.com/millrace/millrace/internal/data/op"
	"github.com/millrace/millrace/internal/data/pipeline"
	sqlio "github.com/millrace/millrace/internal/data/sql"
	"github.com/millrace/millrace/internal/data/sql/encoded"
	"github.com/millrace/millrace/internal/data/sql/fit"
	"github.com/millrace/millrace/internal/spec/step"
	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/policy"
)

type sqlSink struct {
	database string
	sqlio.Target
	deleteWhen *expr.Expr // or nil
	deleteText string     // its source
}

func parseSink(p *step.Parser, n *yamlnode.Node) pipeline.Sink {
	mode := p.Text(n, "mode")
	s := &sqlSink{database: p.Filled(n, "database"), Target: sqlio.Target{
		Table: p.Filled(n, "table"), Key: keyOf(p, n), Upsert: mode == "upsert", Replace: mode == "replace",
		AtLeastOnce: p.Flag(n, "at_least_once", false), Checkpoints: p.Text(n, "checkpoints"),
		Evolve: p.Flag(n, "evolve", false), AllowEmpty: p.Flag(n, "allow_empty", false),
	}}
	if test := n.Get("delete_when"); !test.Absent() {
		s.deleteWhen, s.deleteText = p.Expr(test, "delete_when"), test.Text
	}
	if !n.Get("mode").IsTemplate() {
		s.checkMode(p, n)
	}
	if s.database != "" && s.Table != "" {
		place := fmt.Sprintf("%q %q", s.database, batch.Squeeze(s.Table))
		written := p.Claim("table " + place)
		if p.Claimed("replace "+place) || s.Replace && written {
			p.Add(n.Pos, "two outputs write to the table %q, and one replaces it; give each a table of its own", s.Table)
		}
		if s.Replace {
			p.Claim("replace " + place)
		}
	}
	return s
}

func (s *sqlSink) checkMode(p *step.Parser, n *yamlnode.Node) {
	switch key := n.Get("key"); {
	case !s.Upsert && s.Key != nil && !key.HasTemplate():
		p.Add(key.Pos, "a key is for mode: upsert; set that, or leave the key out")
	case !s.Upsert && s.deleteWhen != nil:
		p.Add(n.Get("delete_when").Pos, "delete_when is for mode: upsert, which has a key by which to delete; set that")
	case !s.Replace && s.AllowEmpty:
		p.Add(n.Get("allow_empty").Pos, "allow_empty is for mode: replace; set that, or leave it out")
	case s.Replace && s.AtLeastOnce:
		p.Add(n.Pos, "a table cannot be replaced at least once; upsert into it, or give it a step of its own")
	}
}

func (s *sqlSink) insertsOnce() bool { return !s.Upsert && !s.Replace && !s.AtLeastOnce }

func (s *sqlSink) Traits() pipeline.Traits {
	traits := pipeline.Traits{HadColumns: true, Table: s.Table, Upserts: s.Upsert, Replaces: s.Replace}
	if s.insertsOnce() {
		traits.InsertsInto = s.Table
	}
	return traits
}

func (s *sqlSink) Open(ctx context.Context, j *pipeline.Job, at pipeline.Opening) (pipeline.Output, error) {
	db, err := open(j, s.database, true)
	if err != nil {
		return nil, err
	}
	target, feed := s.Target, s.feedOf(j, at)
	if at.Refused != nil {
		feed.OnMissing = func() { s.warnIfDropped(j) }
		s.warnIfFilled(ctx, j, db)
	}
	tags := sqlio.Tags[origin]{Pack: appendOrigin, Unpack: unpackOrigin}
	tags.Refused = func(from origin, row sqlio.Row, reason error) error {
		if at.Refused == nil {
			return policy.Permanent(reason)
		}
		r := batch.Row{Shape: &batch.Shape{Names: row.Header.Names}}
		for kind, text := range encoded.Cells(row.Cells) {
			r.Values = append(r.Values, encoded.ValueOf(kind, text))
		}
		return at.Refused(batch.BadRow{Row: r.Object(), File: from.file, Line: from.line, Stage: "write", Reason: reason.Error()})
	}
	if at.Refused == nil { // it gets the bad rows, of which the first would not tell the types
		target.AllowEmpty, feed.Ending, feed.Source = true, sqlio.After, sourceOfBadRows
	}
	writer, err := sqlio.OpenWriter(ctx, db, target, feed, tags, at.Resume)
	output := &sqlOutput{Writer: writer, headers: map[string]*sqlio.Header{}, warn: feed.Warn}
	if at.Resume.Saved == nil { // or earlier rows may have had them
		output.unseen = slices.Clone(feed.Optional)
	}
	return output, err
}

func sourceOfBadRows(column string) fit.Source {
	if column == "line" {
		return fit.Source{Type: &batch.Type{Class: batch.IntClass, Size: 64}}
	}
	return fit.Source{Type: &batch.Type{Class: batch.TextClass}}
}

func (s *sqlSink) feedOf(j *pipeline.Job, at pipeline.Opening) sqlio.Feed {
	feed := sqlio.Feed{Ending: sqlio.Together, HadBadRows: j.HasBadRows, Warn: func(text string) { j.Say(text, true) }}
	shape := cmp.Or(at.Shape, new(batch.Shape))
	feed.Columns, feed.Regular = shape.Names, shape.Fixed
	if at.Nesting != nil {
		feed.Nesting = at.Nesting
	}
	if s.deleteWhen != nil {
		feed.Optional = s.deleteWhen.Columns
	}
	if in, ok := j.Input().(*sqlInput); ok {
		feed.SourceKey = in.key()
	}
	if in, ok := j.Input().(interface{ HasOneType() bool }); ok {
		feed.OneType = in.HasOneType()
	}
	var stages []op.Stage
	for _, step := range j.AllSteps() {
		stages = append(stages, step.Stage)
	}
	sample := j.Input().Sample()
	hasJQ := slices.ContainsFunc(j.AllSteps(), func(s pipeline.Step) bool { return s.Name == "jq" })
	isJSON := sample == nil || !sample.Fixed || hasJQ
	feed.Source = func(column string) fit.Source {
		source := fit.Source{Type: typeOf(shape, column), TextIsValue: isJSON && !op.Computes(stages, column)}
		source.TextMayBeBytes = source.Type == nil
		if t := shape.TypeAt(shape.Index(column)); t != nil && t.System == batch.ByOptions {
			source.Declared = t.Class
		}
		if hasJQ && sample != nil && source.TextIsValue {
			if read := typeOf(sample, column); read != nil && read.Class == batch.BytesClass {
				source.Type, source.TextIsBytes = read, true
			}
		}
		if reader, ok := j.Input().(dateReader); ok {
			source.ReadDate = reader.ReadDate
		}
		return source
	}
	return feed
}

// typeOf leaves out the types of a file's options that say less than its cells do.
func typeOf(shape *batch.Shape, column string) *batch.Type {
	t := shape.TypeAt(shape.Index(column))
	if t != nil && t.System == batch.ByOptions && (t.Class != batch.DecimalClass || t.Size == 0) {
		return nil
	}
	return t
}

// A dateReader is an input that has options for dates.
type dateReader interface {
	ReadDate(text string) (batch.Value, error)
}
