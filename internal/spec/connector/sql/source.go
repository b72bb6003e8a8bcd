package sql

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"

	"github.com/millrace/millrace/internal/base/streamext"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/incremental"
	"github.com/millrace/millrace/internal/data/pipeline"
	sqlio "github.com/millrace/millrace/internal/data/sql"
	"github.com/millrace/millrace/internal/data/sql/drivers"
	"github.com/millrace/millrace/internal/spec/action/database"
	"github.com/millrace/millrace/internal/spec/step"
	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
)

type sqlSource struct {
	database, table string
	query           sqlio.Query
	cursor          *incremental.Options // or nil
}

func parseSource(p *step.Parser, n *yamlnode.Node) pipeline.Source {
	s := &sqlSource{database: p.Filled(n, "database"), table: p.Text(n, "table")}
	s.query.SQL, s.query.Key = p.Text(n, "query"), keyOf(p, n)
	switch table, query := n.Get("table"), n.Get("query"); {
	case !n.Is(yamlnode.Map):
	case table.Absent() == query.Absent():
		p.Add(n.Pos, "sql reads either a table or a query; give one of the two")
	case query.HasTemplate():
		p.Add(query.Pos, "a query holds no template, as a value could then change its meaning; "+
			"write $1 and put the value in args")
	case query.Absent() && !n.Get("args").Absent():
		p.Add(n.Get("args").Pos, "args fills the placeholders of a query, and a table has none")
	}
	s.query.Args = database.Arguments(n.Get("args"), s.database)
	s.readIncremental(p, n)
	return s
}

func (s *sqlSource) Open(ctx context.Context, j *pipeline.Job, use pipeline.Use) (pipeline.Input, error) {
	db, err := open(j, s.database, false)
	if err != nil {
		return nil, err
	}
	in := &sqlInput{db: db, job: j, cursor: s.cursor, query: s.query, batchRows: max(cmp.Or(use.BatchBytes, 128<<10)/pipeline.UsualRow, 1)}
	if err := s.describe(ctx, in, use); err != nil {
		if s.table != "" {
			err = fmt.Errorf("reading the table %q: %w", s.table, err)
		}
		return nil, err
	}
	in.oneWay = use.Main && in.query.Key == nil && s.cursor == nil
	if use.Main && in.query.Key == nil {
		if err := s.allowNoKey(j); err != nil {
			return nil, policy.Permanent(err)
		}
	}
	return in, nil
}

func (s *sqlSource) describe(ctx context.Context, in *sqlInput, use pipeline.Use) (err error) {
	if s.table != "" {
		in.query, in.primary, err = sqlio.WholeTable(ctx, in.db, s.table)
		if err != nil {
			return err
		}
		in.query.Key = s.query.Key
		if in.query.Key == nil && use.Main {
			in.query.Key = in.primary
		}
	}
	columns, err := sqlio.Describe(ctx, in.db, in.query)
	if err != nil {
		return err
	}
	in.shape, err = sqlio.ShapeOf(columns, cmp.Or(s.table, "the query"))
	return err
}

// allowNoKey refuses the outputs that a source which starts again from its first row would harm.
func (s *sqlSource) allowNoKey(j *pipeline.Job) error {
	const cure = "give it a key: the columns that tell its rows apart"
	for _, to := range pipeline.SinksOf[*sqlSink](j.Plan) {
		switch {
		case to.insertsOnce() && s.cursor == nil:
			return fmt.Errorf("after a crash the sql source would start again, and %q would get rows twice; %s",
				to.Table, cure)
		case drivers.IsFile(s.database) &&
			drivers.Resolve(s.database, j.Env.Dir) == drivers.Resolve(to.database, j.Env.Dir):
			return errors.New("the sql source would lock the SQLite file that the step writes to; " + cure)
		}
	}
	if s.cursor == nil {
		j.Say("the sql source has no key, so after a crash the step starts again from its first row", false)
	}
	return nil
}

type sqlInput struct {
	db        *sql.DB
	job       *pipeline.Job
	cursor    *incremental.Options
	query     sqlio.Query
	primary   []string // the key of its table
	shape     *batch.Shape
	batchRows int
	oneWay    bool
}

func (in *sqlInput) Sample() *batch.Shape { return in.shape }
func (in *sqlInput) Close()               {}

func (in *sqlInput) Digest() []byte {
	if in.oneWay {
		return nil
	}
	return in.query.Digest()
}

func (in *sqlInput) Open(ctx context.Context, resume stream.Resume) (stream.Reader[*pipeline.Batch], error) {
	newDecoder := func(names []string) (sqlio.Decoder[sqlio.PackedRow], error) {
		if !slices.Equal(names, in.shape.Names) {
			return nil, errors.New("the query's columns changed as the step began; run it again")
		}
		return new(sqlio.PackingDecoder), nil
	}
	var reader stream.Reader[sqlio.PackedRow]
	var err error
	if in.cursor != nil {
		reader, err = sqlio.OpenNewRows(ctx, in.db, in.query, resume.Saved, in.increment(), newDecoder)
	} else {
		reader, err = sqlio.OpenReader(ctx, in.db, in.query, resume, newDecoder)
	}
	if err != nil {
		return nil, err
	}
	return &sqlReader{reader, in.shape, make([]sqlio.PackedRow, in.batchRows)}, nil
}

// key returns the columns that tell the rows apart, or nil.
func (in *sqlInput) key() []string {
	if in.primary != nil {
		return in.primary
	}
	return in.query.Key
}

type sqlReader struct {
	stream.Reader[sqlio.PackedRow]
	shape *batch.Shape
	buf   []sqlio.PackedRow
}

func (r *sqlReader) Read(ctx context.Context, out []*pipeline.Batch) (int, []byte, error) {
	n, position, err := r.Reader.Read(ctx, r.buf)
	if n == 0 {
		return 0, position, err
	}
	b := pipeline.NewBatch()
	out[0] = b
	for _, row := range r.buf[:n] {
		if row.Flaw == nil {
			b.AddPacked(r.shape, row.Cells)
			continue
		}
		bad := batch.Row{Shape: r.shape}
		bad.Unpack(row.Cells)
		b.AddBad(batch.BadRow{Row: bad.Object(), File: r.shape.File, Stage: "read", Reason: row.Flaw.Error()})
	}
	return 1, position, err
}

func (r *sqlReader) WholePosition(position []byte) []byte {
	return streamext.WholePosition(r.Reader, position)
}
