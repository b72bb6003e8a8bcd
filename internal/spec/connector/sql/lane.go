package sql

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/expr"
	"github.com/millrace/millrace/internal/data/pipeline"
	sqlio "github.com/millrace/millrace/internal/data/sql"
	"github.com/millrace/millrace/internal/data/sql/encoded"
)

// A lane is entries, each a mark, a length of four bytes and a body. That of a shape is its file and
// its names as encoded cells. It stands before the rows that have it, whose body is their line and their cells.
const (
	shapeMark byte = iota
	rowMark
	deletionMark

	entryHead = 5
)

func (s *sqlSink) Encoder(j *pipeline.Job, _ []string) pipeline.Encoder {
	e := &sqlEncoder{shapes: batch.Cache[[]byte]{Make: entryOfShape}, deleteText: s.deleteText}
	if s.deleteWhen != nil {
		e.deleteWhen = s.deleteWhen.Bind(func(text string) { j.Say("delete_when: "+text, true) })
	}
	return e
}

type sqlEncoder struct {
	shapes     batch.Cache[[]byte]
	deleteWhen *expr.Evaluator // or nil
	deleteText string
}

// blameDeleteWhen words a misfit here, since its row would later be told of that alone.
func (e *sqlEncoder) blameDeleteWhen(t *batch.Table, failures []batch.Failure) {
	var r batch.Row
	for n, failure := range failures {
		if _, isMisfit := errors.AsType[*batch.Misfit](failure.Err); isMisfit {
			t.Row(failure.Row, &r)
			failure.Err = errors.New(r.Explain(failure.Err, nil))
		}
		failures[n].Err = fmt.Errorf("delete_when %q: %w", e.deleteText, failure.Err)
	}
}

func beginEntry(dst []byte, mark byte) []byte { return append(dst, mark, 0, 0, 0, 0) }

func endEntry(entry []byte) { binary.LittleEndian.PutUint32(entry[1:], uint32(len(entry)-entryHead)) }

func entryOfShape(shape *batch.Shape) ([]byte, error) {
	entry := encoded.AppendCell(beginEntry(nil, shapeMark), encoded.Text, shape.File)
	for _, name := range shape.Names {
		entry = encoded.AppendCell(entry, encoded.Text, name)
	}
	endEntry(entry)
	return entry, nil
}

func (e *sqlEncoder) Append(dst []byte, t *batch.Table) (_ []byte, failures []batch.Failure) {
	var deletes *batch.Bools
	if e.deleteWhen != nil {
		deletes, failures = e.deleteWhen.Truths(t, t.Rows)
		t = t.Copy()
		t.Rows, failures = t.Without(slices.Clone(failures))
		e.blameDeleteWhen(t, failures)
	}
	for run := range t.Spelt {
		shape, _ := e.shapes.Get(run.Shape)
		dst = append(dst, shape...)
		for _, i := range run.Rows {
			mark := rowMark
			if deletes != nil && deletes.Truths[i] == batch.True {
				mark = deletionMark
			}
			longer, err := appendCells(binary.AppendUvarint(beginEntry(dst, mark), uint64(t.Lines[i])), run.Columns, i)
			if err != nil {
				failures = append(failures, batch.Failure{Row: i, Err: err})
				continue
			}
			endEntry(longer[len(dst):])
			dst = longer
		}
	}
	return dst, failures
}

func appendCells(dst []byte, columns []*batch.Cells, row int32) (_ []byte, err error) {
	for _, column := range columns {
		dst, err = encoded.AppendSpelt(dst, column.Kinds[row], column.Texts[row])
		if err != nil {
			return nil, err
		}
	}
	return dst, nil
}

// An origin is where a row was read.
type origin struct {
	file string
	line int64
}

func appendOrigin(dst []byte, from origin) []byte {
	return append(binary.AppendUvarint(dst, uint64(from.line)), from.file...)
}

func unpackOrigin(packed []byte, _ sqlio.Row) origin {
	line, size := binary.Uvarint(packed)
	return origin{string(packed[size:]), int64(line)}
}

type sqlOutput struct {
	*sqlio.Writer[origin]
	headers map[string]*sqlio.Header // by their encoded names
	file    string
	// unseen has the columns of delete_when that no row has had.
	unseen []string
	warn   func(text string)
}

func (o *sqlOutput) Prepare(ctx context.Context, final bool) ([]byte, error) {
	if final && len(o.headers) > 0 {
		for _, name := range o.unseen {
			o.warn(fmt.Sprintf("delete_when: no row has had the column %q; check its spelling, if some were to be deleted", name))
		}
	}
	return o.Writer.Prepare(ctx, final)
}

func (o *sqlOutput) Write(ctx context.Context, l *pipeline.Lane) error {
	var header *sqlio.Header
	for rest := l.Data; len(rest) > 0; {
		mark, body := rest[0], rest[entryHead:][:binary.LittleEndian.Uint32(rest[1:])]
		rest = rest[entryHead+len(body):]
		if mark == shapeMark {
			header = o.turnTo(body)
			continue
		}
		line, size := binary.Uvarint(body)
		row := sqlio.Row{Header: header, Cells: body[size:], Deletes: mark == deletionMark}
		if err := o.Add(ctx, row, origin{o.file, int64(line)}); err != nil {
			return err
		}
	}
	return nil
}

func (o *sqlOutput) turnTo(shape []byte) *sqlio.Header {
	_, file, names := encoded.Cut(shape)
	if file != o.file {
		o.file = strings.Clone(file)
	}
	if header := o.headers[string(names)]; header != nil {
		return header
	}
	if len(o.headers) == batch.MaxShapes {
		clear(o.headers)
	}
	header := new(sqlio.Header)
	for _, name := range encoded.Cells(names) {
		header.Names = append(header.Names, strings.Clone(name))
	}
	o.unseen = slices.DeleteFunc(o.unseen, func(name string) bool { return sqlio.Find(header.Names, name) >= 0 })
	o.headers[string(names)] = header
	return header
}
