package sql

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/pipeline"
	sqlio "github.com/millrace/millrace/internal/data/sql"
	"github.com/millrace/millrace/internal/data/sql/encoded"
	"github.com/millrace/millrace/internal/spec/step"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

type sqlSink struct {
	database string
	sqlio.Target
}

func parseSink(p *step.Parser, n *yamlnode.Node) pipeline.Sink {
	mode, key := p.Text(n, "mode"), n.Get("key")
	s := &sqlSink{p.Filled(n, "database"), sqlio.Target{
		Table: p.Filled(n, "table"), Key: keyOf(p, n),
		Replace: mode == "replace", AtLeastOnce: p.Flag(n, "at_least_once", false),
	}}
	switch {
	case n.Get("mode").IsTemplate() || key.HasTemplate():
	case mode == "upsert" && s.Key == nil:
		p.Add(n.Pos, "mode: upsert needs a key: the columns by which a row is found")
	case mode != "upsert" && s.Key != nil:
		p.Add(key.Pos, "a key is for mode: upsert; set that, or leave the key out")
	case s.Replace && s.AtLeastOnce:
		p.Add(n.Pos, "a table cannot be replaced at least once; upsert into it, or give it a step of its own")
	}
	if s.database != "" && s.Table != "" {
		place := fmt.Sprintf("%q %q", s.database, s.Table)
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

func (s *sqlSink) insertsOnce() bool { return s.Key == nil && !s.Replace && !s.AtLeastOnce }

func (s *sqlSink) Traits() pipeline.Traits {
	traits := pipeline.Traits{NeedsColumns: true}
	if s.insertsOnce() {
		traits.InsertsInto = s.Table
	}
	return traits
}

func (s *sqlSink) Encoder(_ *pipeline.Job, columns []string) pipeline.Encoder {
	e := &sqlEncoder{}
	e.slots.Make = func(shape *batch.Shape) ([]int, error) {
		if len(columns) == 0 {
			return nil, batch.Mistakef("the first row has no columns, so those of the table %q are not known; "+
				"name them with select", s.Table)
		}
		slots, isWritten := make([]int, len(columns)), map[int]bool{}
		for i, name := range columns {
			slots[i] = shape.Index(name)
			isWritten[slots[i]] = true
		}
		for slot, name := range shape.Names {
			if !isWritten[slot] {
				return nil, fmt.Errorf("the row has a column %q that the first row lacks; "+
					"name the columns to write with select", name)
			}
		}
		return slots, nil
	}
	return e
}

// A sqlEncoder appends a row's line, doubled and plus one if its file's name
// follows, and then its cells. The name and the cells each come after their length.
type sqlEncoder struct {
	slots batch.Cache[[]int]
	file  string
}

func (e *sqlEncoder) Append(dst []byte, t *batch.Table) (_ []byte, failures []batch.Failure) {
	for run := range t.Spelt {
		for _, i := range run.Rows {
			longer, err := e.appendRow(dst, run, i, t.Lines[i])
			if err != nil {
				failures = append(failures, batch.Failure{Row: i, Err: err})
				continue
			}
			dst, e.file = longer, run.Shape.File
		}
	}
	return dst, failures
}

func (e *sqlEncoder) appendRow(dst []byte, run batch.Run, row int32, line int64) ([]byte, error) {
	slots, err := e.slots.Get(run.Shape)
	if err != nil {
		return nil, err
	}
	if file := run.Shape.File; len(dst) > 0 && file == e.file {
		dst = binary.LittleEndian.AppendUint64(dst, uint64(line)<<1)
	} else {
		dst = binary.LittleEndian.AppendUint64(dst, uint64(line)<<1|1)
		dst = append(binary.LittleEndian.AppendUint32(dst, uint32(len(file))), file...)
	}
	dst = append(dst, 0, 0, 0, 0)
	start := len(dst)
	for _, slot := range slots {
		kind, text := batch.Null, ""
		if slot >= 0 {
			kind, text = run.Columns[slot].Kinds[row], run.Columns[slot].Texts[row]
		}
		dst, err = sqlio.AppendCell(dst, kind, text)
		if err != nil {
			return nil, err
		}
	}
	binary.LittleEndian.PutUint32(dst[start-4:], uint32(len(dst)-start))
	return dst, nil
}

// An origin is where a row was read.
type origin struct {
	file string
	line int64
}

type sqlOutput struct {
	*sqlio.Writer[origin]
	columns []string
}

func (s *sqlSink) Open(ctx context.Context, j *pipeline.Job, at pipeline.Opening) (pipeline.Output, error) {
	db, err := open(j, s.database, true)
	if err != nil {
		return nil, err
	}
	o := &sqlOutput{}
	o.Writer, err = sqlio.OpenWriter[origin](ctx, db, s.Target, at.Resume)
	if err != nil {
		return nil, err
	}
	o.setColumns(at.Columns)
	if at.Refused == nil { // the first bad rows would not tell the types
		for i, kind := range []encoded.Kind{encoded.Text, encoded.Text, encoded.Int, encoded.Text, encoded.Text} {
			o.Columns[i].Kind = kind
		}
		return o, nil
	}
	o.Refused = func(from origin, cells []byte, reason error) error {
		r := batch.Row{Shape: &batch.Shape{Names: o.columns}, Values: sqlio.Values(cells)}
		return at.Refused(batch.BadRow{
			Row: r.Object(), File: from.file, Line: from.line, Stage: "write", Reason: reason.Error(),
		})
	}
	return o, nil
}

func (o *sqlOutput) setColumns(names []string) {
	o.columns = names
	for _, name := range names {
		o.Columns = append(o.Columns, sqlio.Column{Name: name})
	}
}

func (o *sqlOutput) Write(ctx context.Context, l *pipeline.Lane) error {
	if len(o.columns) == 0 {
		o.setColumns(slices.Clone(l.Columns))
	}
	rest := l.Data
	next := func() []byte {
		field := rest[4:][:binary.LittleEndian.Uint32(rest)]
		rest = rest[4+len(field):]
		return field
	}
	var from origin
	for len(rest) > 0 {
		head := binary.LittleEndian.Uint64(rest)
		from.line, rest = int64(head>>1), rest[8:]
		if head&1 == 1 {
			from.file = string(next())
		}
		if err := o.Add(ctx, next(), from); err != nil {
			return err
		}
	}
	return nil
}
