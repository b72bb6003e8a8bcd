package stream

import (
	"bytes"
	"errors"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/fp"
)

// keepWhole gives s a state that is small enough to write whole, which it is
// only when it has changed.
func (s *stage) keepWhole(save func(*codec.Encoder), restore func(*codec.Decoder)) {
	var last []byte
	s.save = func(e *codec.Encoder, full bool) {
		if save(e); !full && bytes.Equal(e.Bytes(), last) {
			e.Reset()
			return
		}
		last = e.Bytes()
	}
	s.restore = restore
}

// keepValue gives s one value as its state.
func keepValue[S any](s *stage, state S) *S {
	encoding := encodingFor[S](s)
	s.keepWhole(func(e *codec.Encoder) { encoding.write(e, state) }, func(d *codec.Decoder) { state = encoding.read(d) })
	return &state
}

// keepFinished makes checkpoints record whether s has finished, for a stage
// that may do so before its input has.
func keepFinished(s *stage) {
	s.save, s.restore = func(*codec.Encoder, bool) {}, func(*codec.Decoder) {}
}

// keepLatest gives s at most one item as its state.
func keepLatest[T any](s *stage) *fp.Option[T] {
	encoding, latest := encodingFor[T](s), new(fp.Option[T])
	s.keepWhole(func(e *codec.Encoder) {
		item, ok := latest.Get()
		if e.WriteBool(ok); ok {
			encoding.write(e, item)
		}
	}, func(d *codec.Decoder) {
		if *latest = fp.None[T](); d.ReadBool() {
			*latest = fp.Some(encoding.read(d))
		}
	})
	return latest
}

// A savedList grows at its end and is emptied as a whole. A frame has the
// number of items that stay from the frame before, and the new ones.
type savedList[T any] struct {
	items   []T
	saved   int
	emptied bool
}

func (l *savedList[T]) take() []T {
	items := l.items
	l.items, l.saved, l.emptied = nil, 0, true
	return items
}

// keep makes the list the state of s.
func (l *savedList[T]) keep(s *stage) {
	encoding := encodingFor[T](s)
	s.save = func(e *codec.Encoder, full bool) {
		if full {
			l.saved = 0
		}
		if l.emptied || l.saved < len(l.items) {
			e.WriteUvarint(uint64(l.saved))
			encoding.writeAll(e, l.items[l.saved:])
		}
		l.saved, l.emptied = len(l.items), false
	}
	s.restore = func(d *codec.Decoder) {
		staying := d.ReadUvarint()
		if staying > uint64(len(l.items)) {
			d.Fail(errors.New("a part of it is missing"))
			return
		}
		l.items = encoding.readAll(d, l.items[:staying])
		l.saved = len(l.items)
	}
}
