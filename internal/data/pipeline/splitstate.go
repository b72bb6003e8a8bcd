package pipeline

import (
	"encoding/json"
	"errors"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/data/batch"
)

// The state of a splitter is its count. If rows wait in it, there follow the number of
// rows read that the sink set has not been told of, and then entries of these kinds.
const (
	shapeEntry uint8 = iota // that of the rows from here on
	rowEntry
	badEntry
)

func (s *splitter) Save(bool) ([]byte, error) {
	e := newState(0)
	e.WriteVarint(s.count)
	waiting := &s.group
	if s.restored.Len() > 0 {
		waiting = &s.restored
	}
	if waiting.Len() == 0 {
		return e.Bytes(), nil
	}
	e.WriteVarint(s.counted.read)
	if err := waiting.Each(&s.groupScratch, false, func(t *batch.Table) error { return saveTable(e, t) }); err != nil {
		return nil, err
	}
	return s.job.seal(sealedState, e.Bytes()), e.Err()
}

func saveTable(e *codec.Encoder, t *batch.Table) error {
	bad := t.Bad
	var cells []byte
	for run := range t.Spelt {
		types, err := json.Marshal(run.Shape.Types)
		if err != nil {
			return err
		}
		e.WriteUint8(shapeEntry)
		e.WriteBytes(types)
		e.WriteBytes([]byte(run.Shape.File))
		e.WriteBool(run.Shape.Fixed)
		e.WriteLen(len(run.Shape.Names))
		for _, name := range run.Shape.Names {
			e.WriteBytes([]byte(name))
		}
		for _, i := range run.Rows {
			for ; len(bad) > 0 && bad[0].At <= i; bad = bad[1:] {
				saveBad(e, bad[0])
			}
			cells = batch.PackRow(cells[:0], run.Columns, i)
			e.WriteUint8(rowEntry)
			e.WriteVarint(t.Lines[i])
			e.WriteBytes(cells)
		}
	}
	for _, last := range bad {
		saveBad(e, last)
	}
	return nil
}

func saveBad(e *codec.Encoder, bad batch.BadRow) {
	e.WriteUint8(badEntry)
	e.WriteUint8(uint8(bad.Row.Kind))
	e.WriteBytes([]byte(bad.Row.S))
	e.WriteBytes([]byte(bad.File))
	e.WriteVarint(bad.Line)
	e.WriteBytes([]byte(bad.Stage))
	e.WriteBytes([]byte(bad.Reason))
	e.WriteVarint(int64(bad.Meter))
}

func (s *splitter) Restore(saved []byte) error {
	saved, err := s.job.unseal(sealedState, saved)
	if err != nil {
		return err
	}
	d, _, err := openState(saved, 0, "the call stage")
	if err != nil {
		return err
	}
	s.count, s.counted.read, s.restored = d.ReadVarint(), 0, batch.Builder{}
	if d.Remaining() > 0 {
		s.counted.read = d.ReadVarint()
	}
	shape := new(batch.Shape)
	for d.Err() == nil && d.Remaining() > 0 {
		switch d.ReadUint8() {
		case shapeEntry:
			shape = restoreShape(d)
		case rowEntry:
			columns, row := s.restored.Next(shape, d.ReadVarint())
			batch.UnpackRow(readText(d), columns, row)
		case badEntry:
			bad := restoreBad(d)
			if bad.Meter >= len(s.job.metrics.meters) {
				return changed("the list of stages")
			}
			s.restored.AddBad(bad)
		default:
			return errors.New("the checkpoint of the call stage is damaged; start afresh")
		}
	}
	return d.Finish()
}

func restoreShape(d *codec.Decoder) *batch.Shape {
	shape := new(batch.Shape)
	if err := json.Unmarshal(d.BorrowBytes(), &shape.Types); err != nil {
		d.Fail(err)
	}
	shape.File, shape.Fixed = readText(d), d.ReadBool()
	for range d.ReadLen(1) {
		shape.Names = append(shape.Names, readText(d))
	}
	return shape
}

func restoreBad(d *codec.Decoder) batch.BadRow {
	return batch.BadRow{
		Row: batch.Spelt(batch.Kind(d.ReadUint8()), readText(d)), File: readText(d), Line: d.ReadVarint(),
		Stage: readText(d), Reason: readText(d), Meter: int(d.ReadVarint()),
	}
}

// readText takes bytes, since the name of a file or a row that could not be read need not be UTF-8.
func readText(d *codec.Decoder) string { return string(d.BorrowBytes()) }
