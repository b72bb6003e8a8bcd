package pipeline

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/millrace/millrace/internal/data/batch"
	sqlio "github.com/millrace/millrace/internal/data/sql"
	"github.com/millrace/millrace/internal/data/sql/rowsql"
	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
)

type sqlSink struct {
	database string
	sqlio.Target
}

func parseSQLSink(p *parser, n *yamlnode.Node) sink {
	p.Map(n, "sql", "database", "table", "mode", "key", "at_least_once")
	mode, key := p.Choice(n.Get("mode"), "mode", "insert", "upsert", "replace"), n.Get("key")
	s := &sqlSink{p.required(n, "sql", "database"), sqlio.Target{
		Table: p.required(n, "sql", "table"), Key: p.sqlKey(n), Replace: mode == "replace", AtLeastOnce: p.flag(n, "at_least_once", false),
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
		if p.written["replace "+place] || s.Replace && p.written[place] {
			p.Add(n.Pos, "two outputs write to the table %q, and one replaces it; give each a table of its own", s.Table)
		}
		p.written[place], p.written["replace "+place] = true, s.Replace
	}
	return s
}

func (s *sqlSink) insertsOnce() bool { return s.Key == nil && !s.Replace && !s.AtLeastOnce }

// tables lists the outputs that are in a database.
func (s *spec) tables() (tables []*sqlSink) {
	for _, to := range s.sinks() {
		if table, ok := to.(*sqlSink); ok {
			tables = append(tables, table)
		}
	}
	return tables
}

// exactTables returns the tables that are written exactly once, and their database, which keeps the checkpoints.
func (j *job) exactTables(create bool) (db *sql.DB, targets []sqlio.Target, err error) {
	for _, to := range j.tables() {
		if to.AtLeastOnce {
			continue
		}
		own, err := j.databases.open(to.database, &j.env, create)
		if err != nil {
			return nil, nil, err
		}
		if db != nil && own != db {
			return nil, nil, policy.Permanent(fmt.Errorf("the table %q is in a second database, and a step commits exactly once only in one; give it a step of its own, or at_least_once: true", to.Table))
		}
		db, targets = own, append(targets, to.Target)
	}
	return db, targets, nil
}

// A hostingLedger keeps the job's log where its rows go.
type hostingLedger struct {
	ledger
	db *sql.DB
}

func (l hostingLedger) OpenLog(ctx context.Context, name string) (stream.Log, error) {
	log, err := sqlio.OpenLog(ctx, l.db, name)
	l.insertedBefore = sqlio.InsertedInto(log)
	return log, err
}

// insertedInto returns a table that has rows of this step, which starting afresh would insert again, or "".
func (j *job) insertedInto() string {
	for _, to := range j.tables() {
		if j.published && to.insertsOnce() {
			return cmp.Or(j.insertedBefore, to.Table)
		}
	}
	return j.insertedBefore
}

func (s *sqlSink) needsColumns() bool { return true }

func (s *sqlSink) encoder(_ *job, columns []string) encoder {
	e := &sqlEncoder{}
	e.slots.Make = func(shape *batch.Shape) ([]int, error) {
		if len(columns) == 0 {
			return nil, batch.Mistakef("the first row has no columns, so those of the table %q are not known; name them with select", s.Table)
		}
		slots := make([]int, len(columns))
		for i, name := range columns {
			slots[i] = shape.Index(name)
		}
		for slot, name := range shape.Names {
			if !slices.Contains(slots, slot) {
				return nil, fmt.Errorf("the row has a column %q that the first row lacks; name the columns to write with select", name)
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

func (e *sqlEncoder) Append(dst []byte, r *batch.Row) ([]byte, error) {
	slots, err := e.slots.Get(r.Shape)
	if err != nil {
		return dst, err
	}
	var out []byte
	if len(dst) > 0 && r.Shape.File == e.file {
		out = binary.LittleEndian.AppendUint64(dst, uint64(r.Line)<<1)
	} else {
		e.file = r.Shape.File
		out = binary.LittleEndian.AppendUint64(dst, uint64(r.Line)<<1|1)
		out = append(binary.LittleEndian.AppendUint32(out, uint32(len(e.file))), e.file...)
	}
	out = append(out, 0, 0, 0, 0)
	start := len(out)
	for _, slot := range slots {
		var v batch.Value
		if slot >= 0 {
			v = r.Values[slot]
		}
		if out, err = rowsql.AppendCell(out, v); err != nil {
			return dst, err
		}
	}
	binary.LittleEndian.PutUint32(out[start-4:], uint32(len(out)-start))
	return out, nil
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

func (s *sqlSink) open(ctx context.Context, j *job, at opening) (output, error) {
	db, err := j.databases.open(s.database, &j.env, true)
	if err != nil {
		return nil, err
	}
	o := &sqlOutput{}
	if o.Writer, err = sqlio.OpenWriter[origin](ctx, db, s.Target, at.resume); err != nil {
		return nil, err
	}
	o.setColumns(at.columns)
	if at.refused == nil { // the first bad rows would not tell the types
		for i, kind := range []sqlio.Kind{sqlio.Text, sqlio.Text, sqlio.Int, sqlio.Text, sqlio.Text} {
			o.Columns[i].Kind = kind
		}
		return o, nil
	}
	o.Refused = func(from origin, cells []byte, reason error) error {
		r := batch.Row{Shape: &batch.Shape{Names: o.columns}, Values: rowsql.Values(cells)}
		object := batch.Value{S: batch.View(r.AppendJSON(nil)), Kind: batch.Nested}
		return at.refused(badRow{row: object, file: from.file, line: from.line, stage: "write", reason: reason.Error()})
	}
	return o, nil
}

func (o *sqlOutput) setColumns(names []string) {
	o.columns = names
	for _, name := range names {
		o.Columns = append(o.Columns, sqlio.Column{Name: name})
	}
}

func (o *sqlOutput) Write(ctx context.Context, l *lane) error {
	if len(o.columns) == 0 {
		o.setColumns(slices.Clone(l.columns))
	}
	rest := l.data
	next := func() []byte {
		field := rest[4:][:binary.LittleEndian.Uint32(rest)]
		rest = rest[4+len(field):]
		return field
	}
	var from origin
	for len(rest) > 0 {
		head := binary.LittleEndian.Uint64(rest)
		if from.line, rest = int64(head>>1), rest[8:]; head&1 == 1 {
			from.file = string(next())
		}
		if err := o.Add(ctx, next(), from); err != nil {
			return err
		}
	}
	return nil
}
