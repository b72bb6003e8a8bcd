package op

import (
	"context"
	"encoding/binary"
	"slices"
	"strconv"
	"time"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/expr"
	"github.com/millrace/millrace/internal/data/spill"
)

// StateV1 is a stage's part of a checkpoint of the first release.
type StateV1 struct {
	Context context.Context
	// Changes has what each checkpoint added, oldest first.
	Changes []*codec.Decoder
	// Given is the number of rows that a [Blocking] stage had given. It may change that to suit its new state.
	Given int64
	// SortFile is where a sort kept its rows.
	SortFile string
}

func (s *StateV1) each(read func(*codec.Decoder) error) error {
	for _, d := range s.Changes {
		if err := read(d); err != nil {
			return err
		}
		if err := d.Finish(); err != nil {
			return err
		}
	}
	return nil
}

// unpackV1 reads a value: its kind, its bits if the kind's top bit says so, and its text.
func unpackV1(packed string) (_ batch.Value, rest string) {
	const hasBits = 0x80
	kind, bits, rest := batch.Kind(packed[0]&^hasBits), int64(0), packed[1:]
	if packed[0]&hasBits != 0 {
		bits, rest = int64(binary.LittleEndian.Uint64([]byte(rest[:8]))), rest[8:]
	}
	size, rest := batch.Uvarint(rest)
	text, rest := rest[:size], rest[size:]
	switch {
	case kind == batch.Bool:
		return batch.OfBool(bits != 0), rest
	case kind != batch.Int && kind != batch.Float:
		return batch.Spelt(kind, text), rest
	case text != "":
		return batch.Spelt(batch.Numeral, text), rest
	case kind == batch.Int:
		return batch.OfInt(bits), rest
	}
	v, _ := batch.AsWritten(batch.FloatOf(bits, batch.FloatForm)) // it was finite
	return v, rest
}

// appendKeyV1 converts a key, each of whose parts is its length and kind in one number, and its text.
func appendKeyV1(dst []byte, old string) []byte {
	for old != "" {
		tag, rest := batch.Uvarint(old)
		kind, text := batch.Kind(tag&15), rest[:tag>>4]
		var v batch.Value
		if kind == batch.Time {
			micros, _ := strconv.ParseInt(text, 10, 64)
			v = batch.OfTime(time.UnixMicro(micros).UTC())
		} else {
			v = batch.Spelt(kind, text)
		}
		dst, old = v.AppendKey(dst, batch.SameFloat), rest[len(text):]
	}
	return dst
}

// eachKeyV1 visits the keys of a set, each of which lies after its length.
func eachKeyV1(log string, visit func(key string) error) error {
	for log != "" {
		size, rest := batch.Uvarint(log)
		if err := visit(rest[:size]); err != nil {
			return err
		}
		log = rest[size:]
	}
	return nil
}

func (s *seenSet) addV1(key []byte) error {
	s.rule = batch.SameFloat
	hash := s.seed.Hash(batch.View(key))
	return s.maps[partitionOf(hash)].Add(hash, batch.View(key), unknownSpelling)
}

// RestoreV1 implements [Stateful].
func (d *Dedupe) RestoreV1(old *StateV1) error {
	return old.each(func(saved *codec.Decoder) error {
		log := batch.View(saved.BorrowRaw(saved.Remaining()))
		return eachKeyV1(log, func(key string) error { return d.seen.addV1(appendKeyV1(nil, key)) })
	})
}

// RestoreV1 implements [Stateful]. It takes only the rows that have not been given, as the order may now be a finer one.
func (s *Sort) RestoreV1(old *StateV1) error {
	var shapes []*batch.Shape
	var ends []int64
	err := old.each(func(d *codec.Decoder) error {
		for range d.ReadLen(1) {
			shapes = append(shapes, readShape(d))
		}
		ends = ends[:0]
		for range d.ReadLen(1) {
			ends = append(ends, d.ReadVarint())
		}
		return nil
	})
	if err != nil {
		return err
	}
	sorter := s.newSorting(Outlet{Warn: func(string) {}})
	rows := maker{Outlet: Outlet{Next: func(t *batch.Table) error {
		if err := sorter.pack(t); err != nil {
			return err
		}
		return s.records.Add(old.Context, sorter.records)
	}}}
	var r batch.Row
	err = spill.EachV1(old.SortFile, ends, func(packed string) error {
		if old.Given > 0 {
			old.Given--
			return nil
		}
		unpackRowV1(packed, shapes, &r)
		return rows.add(&r, 0)
	})
	if err != nil {
		return err
	}
	return rows.emit(false)
}

func unpackRowV1(packed string, shapes []*batch.Shape, r *batch.Row) {
	shape, packed := batch.Uvarint(packed)
	line, packed := batch.Uvarint(packed)
	r.Shape, r.Line, r.Values = shapes[shape], int64(line), batch.Resize(r.Values, len(shapes[shape].Names))
	for n := range r.Values {
		r.Values[n], packed = unpackV1(packed)
	}
}

// Calculates reports whether a stage does arithmetic, which the first release did in floats.
func Calculates(stage Stage) bool {
	var all []*expr.Expr
	switch s := stage.(type) {
	case Filter:
		all = []*expr.Expr{s.Test}
	case Check:
		all = s.Exprs
	case Set:
		all = s.Exprs
	case *Aggregate:
		all = argumentsOf(s.values)
	case *Windowed:
		all = argumentsOf(s.values)
	}
	return slices.ContainsFunc(all, func(e *expr.Expr) bool { return e != nil && e.Calculates })
}
