package parquet

import (
	"encoding/binary"
	"fmt"
	"math"

	meta "github.com/parquet-go/parquet-go/format"

	"github.com/millrace/millrace/internal/data/batch"
)

// A strip is the slots of a leaf for some rows, not yet in pages.
type strip struct {
	// reps is empty unless the leaf lies in a list.
	defs, reps []uint8
	values     []byte // in the plain encoding, but with a byte for each bool
}

func (s *strip) reset() { s.defs, s.reps, s.values = s.defs[:0], s.reps[:0], s.values[:0] }

func (s *strip) size() int { return len(s.defs) + len(s.reps) + len(s.values) }

func (s *strip) extend(more strip) {
	s.defs, s.reps, s.values = append(s.defs, more.defs...), append(s.reps, more.reps...), append(s.values, more.values...)
}

func (s *strip) addSlot(l *leaf, def, rep uint8) {
	s.defs = append(s.defs, def)
	if l.mostRep > 0 {
		s.reps = append(s.reps, rep)
	}
}

func (s *strip) addRaw(l *leaf, raw string) {
	if l.width == 0 {
		s.values = binary.LittleEndian.AppendUint32(s.values, uint32(len(raw)))
	}
	s.values = append(s.values, raw...)
}

// add adds a slot that has a value.
func (s *strip) add(l *leaf, v batch.Value, rep uint8) error {
	var fits bool
	if s.values, fits = l.appendRaw(s.values, v); !fits {
		return fmt.Errorf("%s does not fit the type %s", v.Describe(), l.Name)
	}
	s.addSlot(l, l.mostDef, rep)
	return nil
}

// convert appends the slots of another strip, both of flat columns. The type must hold its values.
func (s *strip) convert(to *leaf, old strip, from *leaf) error {
	var space batch.Space
	data := batch.View(old.values)
	for _, def := range old.defs {
		if def == 0 {
			s.addSlot(to, 0, 0)
			continue
		}
		size := from.width
		if size == 0 {
			size, data = int(load32(data)), data[lengthSize:]
		}
		if err := s.add(to, from.value(data[:size], &space), 0); err != nil {
			return err
		}
		data, space = data[size:], space[:0]
	}
	return nil
}

// gather adds the selected rows of a flat column. After a failure the strip is of no use.
func (s *strip) gather(l *leaf, t *batch.Table, v batch.Vector, fail func(row int32, err error)) {
	addAny := func(row int32) {
		if value := batch.AsStored(v, row); value.Kind == batch.Null {
			s.addSlot(l, 0, 0)
		} else if err := s.add(l, value, 0); err != nil {
			fail(row, err)
		}
	}
	switch _, isNumber := l.numberForm(); {
	case l.Class == batch.TextClass && l.width == 0:
		s.gatherTexts(t.AsCells(v, t.Rows), t.Rows)
	case l.physical == meta.Double:
		s.gatherFloats(t.AsNumbers(v, t.Rows), t.Rows, addAny)
	case isNumber && l.width > 0:
		s.gatherExact(l, t.AsNumbers(v, t.Rows), t.Rows, addAny)
	default:
		for _, i := range t.Rows {
			addAny(i)
		}
	}
}

func (s *strip) gatherTexts(cells *batch.Cells, rows []int32) {
	defs, values := s.defs, s.values
	for _, i := range rows {
		if cells.Kinds[i] == batch.Null {
			defs = append(defs, 0)
			continue
		}
		text := cells.Texts[i]
		defs, values = append(defs, 1), append(binary.LittleEndian.AppendUint32(values, uint32(len(text))), text...)
	}
	s.defs, s.values = defs, values
}

func (s *strip) gatherFloats(numbers *batch.Numbers, rows []int32, addAny func(row int32)) {
	for _, i := range rows {
		bits, form := numbers.Bits[i], numbers.Forms[i]
		isShort := form.IsExact() && bits < 1e15 && bits > -1e15
		if bits == 0 || form != batch.FloatForm && !isShort { // only its text has the sign of a zero
			addAny(i)
			continue
		}
		s.defs = append(s.defs, 1)
		s.values = binary.LittleEndian.AppendUint64(s.values, math.Float64bits(batch.FloatOf(bits, form)))
	}
}

func (s *strip) gatherExact(l *leaf, numbers *batch.Numbers, rows []int32, addAny func(row int32)) {
	least, most := l.limits()
	for _, i := range rows {
		units, form := numbers.Bits[i], numbers.Forms[i]
		fits := form.IsExact()
		if fits && form.Scale() != l.Scale {
			units, fits = rescale(units, form.Scale(), l.Scale)
		}
		switch {
		case !fits || units < least || units > most:
			addAny(i)
		case l.physical == meta.Int64:
			s.defs, s.values = append(s.defs, 1), binary.LittleEndian.AppendUint64(s.values, uint64(units))
		default:
			s.defs, s.values = append(s.defs, 1), l.appendUnits(s.values, units)
		}
	}
}
