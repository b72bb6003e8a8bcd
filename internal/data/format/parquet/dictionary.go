package parquet

import (
	"sync"
	"sync/atomic"

	meta "github.com/parquet-go/parquet-go/format"

	"github.com/millrace/millrace/internal/data/batch"
)

// A dictionary has the values that the pages of a chunk refer to.
type dictionary struct {
	page
	scalar *scalar
	serial int64
	// bits has the values if they are integers or doubles.
	bits []int64

	// cells has their spellings and last a null. They are made when they are first needed.
	mu      sync.Mutex
	isSpelt bool
	cells   batch.Cells
	space   batch.Space
}

var dictionaries = sync.Pool{New: func() any { return new(dictionary) }}

var lastDictionary atomic.Int64

func (d *dictionary) decode(s *storedPage, l *leaf) (err error) {
	defer survive(&err)
	d.scalar, d.isSpelt, d.values.count = l.scalar, false, 0
	d.serial = lastDictionary.Add(1)
	data, err := s.unpack(&d.room, 0)
	count := int(s.DictionaryPageHeader.V.NumValues)
	switch {
	case err != nil:
		return err
	case count < 0 || count > 8*len(data):
		return errShort
	}
	if err := d.decodeValues(l, meta.Plain, data, count); err != nil {
		return err
	}
	d.bits = d.bits[:0]
	for i := 0; i < count && (l.isInteger() || l.physical == meta.Double); i++ {
		d.bits = append(d.bits, l.integer(d.values.at(i)))
	}
	return nil
}

func (d *dictionary) spelt() *batch.Cells {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.isSpelt {
		count := d.values.count
		d.cells.Texts, d.cells.Kinds = batch.Resize(d.cells.Texts, count+1), batch.Resize(d.cells.Kinds, count+1)
		d.cells.Texts[count], d.cells.Kinds[count], d.space = "", batch.Null, d.space[:0]
		for i := range count {
			d.cells.Set(int32(i), d.scalar.value(d.values.at(i), &d.space), &d.space)
		}
		d.isSpelt = true
	}
	return &d.cells
}
