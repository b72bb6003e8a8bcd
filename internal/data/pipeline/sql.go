package pipeline

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"

	"github.com/millrace/millrace/internal/data/batch"
	sqlio "github.com/millrace/millrace/internal/data/sql"
	"github.com/millrace/millrace/internal/data/sql/rowsql"
	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
)

var sqlConnector = connector{source: parseSQLSource, sink: parseSQLSink}

// databases has one handle for each that a step names, so that its outputs share a transaction.
type databases map[string]*sql.DB

func (d databases) open(name string, env *Env, create bool) (db *sql.DB, err error) {
	key := rowsql.Resolve(name, env.Dir)
	if db = d[key]; db == nil {
		if db, err = rowsql.Open(name, env.Dir, env.Fence, create); err == nil {
			d[key] = db
		}
	}
	return db, err
}

func (d databases) close() {
	for _, db := range d {
		db.Close()
	}
}

type sqlSource struct {
	database, table string
	query           sqlio.Query
}

func parseSQLSource(p *parser, n *yamlnode.Node) source {
	p.Map(n, "sql", "database", "table", "query", "args", "key")
	s := &sqlSource{database: p.required(n, "sql", "database"), table: p.text(n, "table")}
	s.query.SQL, s.query.Key = p.text(n, "query"), p.sqlKey(n)
	switch table, query := n.Get("table"), n.Get("query"); {
	case !n.Is(yamlnode.Map):
	case table.Absent() == query.Absent():
		p.Add(n.Pos, "sql reads either a table or a query; give one of the two")
	case query.HasTemplate():
		p.Add(query.Pos, "a query holds no template, as a value could then change its meaning; write $1 and put the value in args")
	case query.Absent() && !n.Get("args").Absent():
		p.Add(n.Get("args").Pos, "args fills the placeholders of a query, and a table has none")
	}
	p.List(n.Get("args"), "args")
	s.query.Args = rowsql.Arguments(n.Get("args"), s.database)
	return s
}

func (p *parser) sqlKey(n *yamlnode.Node) []string {
	if key := p.columnNames(n.Get("key"), "key"); len(key) > 0 {
		return key
	}
	return nil
}

func (s *sqlSource) open(ctx context.Context, j *job, batchBytes int) (input, error) {
	db, err := j.databases.open(s.database, &j.env, false)
	if err != nil {
		return nil, err
	}
	in := &sqlInput{db: db, query: s.query, batchRows: max(cmp.Or(batchBytes, 64<<10)/usualRow, 1)}
	if s.table != "" {
		in.query.SQL = sqlio.SelectAll(db, s.table)
	}
	if j.from == source(s) {
		j.workers = 1 // or they would read thousands of batches ahead of the checkpoints
		if in.oneWay = s.query.Key == nil; in.oneWay {
			if err := s.allowNoKey(j); err != nil {
				return nil, policy.Permanent(err)
			}
		}
	}
	columns, err := sqlio.Describe(ctx, db, in.query)
	if err != nil && s.table != "" {
		err = fmt.Errorf("reading the table %q: %w", s.table, err)
	}
	in.shape = &batch.Shape{Names: sqlio.Names(columns), File: cmp.Or(s.table, "the query"), Fixed: true}
	return in, err
}

// allowNoKey refuses the outputs that a source which starts again from its first row would harm.
func (s *sqlSource) allowNoKey(j *job) error {
	const cure = "give it a key: the columns that tell its rows apart"
	for _, to := range j.tables() {
		switch {
		case to.insertsOnce():
			return fmt.Errorf("after a crash the sql source would start again, and %q would get rows twice; %s", to.Table, cure)
		case !rowsql.IsPostgres(s.database) && rowsql.Resolve(s.database, j.env.Dir) == rowsql.Resolve(to.database, j.env.Dir):
			return errors.New("the sql source would lock the SQLite file that the step writes to; " + cure)
		}
	}
	j.say("the sql source has no key, so after a crash the step starts again from its first row", false)
	return nil
}

type sqlInput struct {
	db        *sql.DB
	query     sqlio.Query
	shape     *batch.Shape
	batchRows int
	oneWay    bool
}

func (in *sqlInput) sample() *batch.Shape { return in.shape }
func (in *sqlInput) close()               {}

func (in *sqlInput) digest() []byte {
	if in.oneWay {
		return nil
	}
	return in.query.Digest()
}

func (in *sqlInput) Open(ctx context.Context, resume stream.Resume) (stream.Reader[*Batch], error) {
	reader, err := sqlio.OpenReader(ctx, in.db, in.query, resume, func(columns []*sql.ColumnType) (d sqlio.Decoder[[]batch.Value], _ error) {
		if !slices.Equal(sqlio.Names(columns), in.shape.Names) {
			return d, errors.New("the query's columns changed as the step began; run it again")
		}
		return rowsql.NewDecoder(columns)
	})
	if err != nil {
		return nil, err
	}
	return &sqlReader{reader, in.shape, make([][]batch.Value, in.batchRows)}, nil
}

type sqlReader struct {
	*sqlio.Reader[[]batch.Value]
	shape *batch.Shape
	buf   [][]batch.Value
}

func (r *sqlReader) Read(ctx context.Context, out []*Batch) (int, []byte, error) {
	n, position, err := r.Reader.Read(ctx, r.buf)
	if n == 0 {
		return 0, position, err
	}
	b := newBatch()
	b.read, out[0] = int64(n), b
	for _, values := range r.buf[:n] {
		_ = b.lane(trunk).pack(&batch.Row{Shape: r.shape, Values: values})
	}
	return 1, position, err
}
