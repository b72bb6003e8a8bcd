package stream

import (
	"fmt"
	"reflect"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/spill"
)

// filedStates are those of a [MapKeyed] under a budget. None stays a Go value between two
// items: its size could not be known, and a result could depend on when it had to leave.
//
// A record is the time at which the state was set, and the state unless that is a nil slice.
type filedStates[K comparable, S any] struct {
	filedMap[K]
	values  encoding[S]
	isSlice bool // whose encoding may not tell nil from empty
	held    cell[K, S]
	encoder *codec.Encoder
	decoder *codec.Decoder
}

func newFiledStates[K comparable, S any](s *stage, keys encoding[K], values encoding[S]) (*filedStates[K, S], error) {
	m, err := newFiledMap(s, keys)
	t := reflect.TypeFor[S]()
	return &filedStates[K, S]{
		filedMap: m, values: values, isSlice: t.Kind() == reflect.Slice,
		encoder: codec.NewEncoder(stateFormat, nil), decoder: codec.NewDecoder(stateFormat, nil),
	}, err
}

func (f *filedStates[K, S]) start(store *spill.Store) { f.ledger = spill.NewLedger(store, f.isExpired) }

func (f *filedStates[K, S]) isExpired(record string) bool {
	setAt, _ := batch.Uvarint(record)
	return f.stage.ttl > 0 && f.stage.run.wall()-int64(setAt) >= int64(f.stage.ttl)
}

// blank returns a cell with the zero state. It is valid until the next call of blank or load.
func (f *filedStates[K, S]) blank(key K) *cell[K, S] {
	f.held = cell[K, S]{key: key}
	return &f.held
}

// load returns nil if the run has failed, since a state may then have been lost.
func (f *filedStates[K, S]) load(key K) *cell[K, S] {
	c := f.blank(key)
	if err := f.read(c); err != nil {
		f.stage.abort(err)
	}
	if f.stage.run.halted() {
		return nil
	}
	return c
}

func (f *filedStates[K, S]) read(c *cell[K, S]) error {
	if isUnique(c.key) || f.stage.run.halted() {
		return nil
	}
	form, err := f.form.of(c.key)
	if err != nil {
		return err
	}
	record, found, err := f.ledger.Get(form)
	if !found {
		return err
	}
	d := f.decoder
	d.Reset([]byte(record)) // a copy, which an Encoding may keep
	c.setAt = int64(d.ReadUvarint())
	if d.Remaining() > 0 {
		c.state = f.values.read(d)
	}
	if err := d.Err(); err != nil {
		return fmt.Errorf("a state cannot be decoded as it was encoded; check its type and its Encoding: %w", err)
	}
	return nil
}

func (f *filedStates[K, S]) store(c *cell[K, S]) {
	if err := f.write(c); err != nil {
		f.stage.abort(err)
	}
}

func (f *filedStates[K, S]) write(c *cell[K, S]) error {
	if isUnique(c.key) || f.stage.run.halted() {
		return nil
	}
	form, err := f.form.of(c.key)
	if err != nil {
		return err
	}
	e := f.encoder
	e.Reset()
	e.WriteUvarint(uint64(c.setAt))
	if !f.isSlice || !reflect.ValueOf(&c.state).Elem().IsNil() {
		f.values.write(e, c.state)
	}
	return f.ledger.Put(form, batch.View(e.Bytes()))
}

func (f *filedStates[K, S]) save(e *codec.Encoder) error    { return f.ledger.Save(e) }
func (f *filedStates[K, S]) restore(d *codec.Decoder) error { return f.ledger.Restore(d) }

func (f *filedStates[K, S]) replay(d *codec.Decoder) {
	readCells(d, f.keys, f.values, func(c *cell[K, S]) { d.Fail(f.write(c)) })
}
