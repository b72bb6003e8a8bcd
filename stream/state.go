package stream

import (
	"bytes"
	"errors"
	"reflect"

	"github.com/millrace/millrace/codec"
)

// keepWhole gives s a state that is small enough to write whole, which it is
// only when it has changed.
//
//go:noinline
func (s *stage) keepWhole(save func(*codec.Encoder), restore func(*codec.Decoder)) {
	s.save = func(e *codec.Encoder, full bool) {
		save(e)
		if !full && bytes.Equal(e.Bytes(), s.lastState) {
			e.Reset()
			return
		}
		s.lastState = e.Bytes()
	}
	s.restore = restore
}

// keepValue makes the variable that pointer points to the state of s.
func (s *stage) keepValue(pointer any) {
	value := reflect.ValueOf(pointer).Elem()
	encoding := s.encodingOf(value.Type(), s.valueFitsJSON)
	s.keepWhole(func(e *codec.Encoder) { encoding.write(e, value) }, func(d *codec.Decoder) { encoding.read(d, value) })
}

//go:noinline
func (s *stage) keepFlag(flag *bool) {
	s.keepWhole(func(e *codec.Encoder) { e.WriteBool(*flag) }, func(d *codec.Decoder) { *flag = d.ReadBool() })
}

// keepFinished makes checkpoints record whether s has finished, for a stage
// that may do so before its input has.
//
//go:noinline
func keepFinished(s *stage) {
	s.save, s.restore = func(*codec.Encoder, bool) {}, func(*codec.Decoder) {}
}

// keepOptional is keepValue for a variable that counts only while present is set.
func (s *stage) keepOptional(pointer any, present *bool) {
	value := reflect.ValueOf(pointer).Elem()
	encoding := s.encodingOf(value.Type(), s.valueFitsJSON)
	s.keepWhole(func(e *codec.Encoder) {
		e.WriteBool(*present)
		if *present {
			encoding.write(e, value)
		}
	}, func(d *codec.Decoder) {
		value.SetZero()
		*present = d.ReadBool()
		if *present {
			encoding.read(d, value)
		}
	})
}

// A savedList grows at its end and is emptied as a whole. A frame has the
// number of items that stay from the frame before, and the new ones.
type savedList[T any] struct {
	items []T
	listChanges
}

// listChanges says how a savedList stands to the last frame.
type listChanges struct {
	saved   int // how many of its items that frame covers
	emptied bool
}

// keepList makes a savedList, given as pointers to its two fields, the state of s.
func (s *stage) keepList(items any, changes *listChanges) {
	list := reflect.ValueOf(items).Elem()
	encoding := s.encodingOf(list.Type().Elem(), s.valueFitsJSON)
	s.save = func(e *codec.Encoder, full bool) {
		if full {
			changes.saved = 0
		}
		length := list.Len()
		if changes.emptied || changes.saved < length {
			e.WriteUvarint(uint64(changes.saved))
			e.WriteLen(length - changes.saved)
			for i := changes.saved; i < length; i++ {
				encoding.write(e, list.Index(i))
			}
		}
		*changes = listChanges{saved: length}
	}
	s.restore = func(d *codec.Decoder) {
		staying := d.ReadUvarint()
		if staying > uint64(list.Len()) {
			d.Fail(errors.New("a part of it is missing"))
			return
		}
		added := d.ReadLen(1)
		list.SetLen(int(staying))
		for range added {
			last := list.Len()
			list.Grow(1)
			list.SetLen(last + 1)
			encoding.read(d, list.Index(last))
		}
		changes.saved = list.Len()
	}
}
