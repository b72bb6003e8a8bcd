package files

import (
	"encoding"
	"errors"
	"reflect"
	"strings"
	"time"

	"github.com/millrace/millrace/fp"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
)

// A cell converts between one Go type and a column. The values that it gets are addressable.
type cell struct {
	// declared is the type to which the reader converts the column first.
	declared format.Type
	// stored is the type of a column that is made for it.
	stored *batch.Type
	set    func(reflect.Value, batch.Value) error
	get    func(reflect.Value) (batch.Value, error)
}

var errEmpty = errors.New(`the cell is empty; fill it in, or make the field an fp.Option or a pointer, or tag it optional`)

// A mapping is the way in which the fields of a struct are read or written.
type mapping struct {
	format  *format.Format
	reading bool
}

// isTyped reports whether the format has bytes, NaN and nested values.
func (m mapping) isTyped() bool { return m.format.OpenGrid != nil }

var textType = &batch.Type{Class: batch.TextClass}

func (m mapping) cellOf(t reflect.Type) (cell, bool) {
	pointer := reflect.PointerTo(t)
	switch {
	case t == reflect.TypeFor[time.Time]():
		return required(format.Date, &batch.Type{Class: batch.InstantClass, Loose: true}, setTime, getTime), true
	case t == reflect.TypeFor[time.Duration]():
		return required(format.Raw, textType, setDuration, getDuration), true
	case t.PkgPath() == reflect.TypeFor[fp.Option[int]]().PkgPath() && strings.HasPrefix(t.Name(), "Option["):
		return m.optionCell(t)
	case m.reading && pointer.Implements(reflect.TypeFor[encoding.TextUnmarshaler]()),
		!m.reading && pointer.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		return cell{format.Raw, textType, unmarshalText, marshalText}, true
	}
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.Pointer && t.Elem().Kind() != reflect.Pointer:
		return m.pointerCell(t)
	case t.Kind() == reflect.String:
		return cell{format.Raw, textType, setString, getString}, true
	case t.Kind() == reflect.Bool:
		return required(format.Bool, &batch.Type{Class: batch.BoolClass}, setBool, getBool), true
	case zero.CanInt():
		return required(format.Int, &batch.Type{Class: batch.IntClass, Size: t.Bits()}, setInt, getInt), true
	case zero.CanUint():
		declared := format.Int
		if t.Bits() == 64 {
			declared = format.Raw // it may not fit in an int64
		}
		return required(declared, &batch.Type{Class: batch.IntClass, Size: t.Bits(), Unsigned: true}, setUint, getUint), true
	case zero.CanFloat() && m.isTyped():
		return required(format.Raw, &batch.Type{Class: batch.FloatClass, Size: t.Bits()}, setAnyFloat, getAnyFloat), true
	case zero.CanFloat():
		return required(format.Float, &batch.Type{Class: batch.FloatClass, Size: t.Bits()}, setFloat, getFloat), true
	case m.isTyped():
		return m.nestedCell(t)
	}
	return cell{}, false
}

func required(
	declared format.Type, stored *batch.Type,
	set func(reflect.Value, batch.Value) error, get func(reflect.Value) (batch.Value, error),
) cell {
	return cell{declared, stored, func(to reflect.Value, v batch.Value) error {
		if v.Kind == batch.Null {
			return errEmpty
		}
		return set(to, v)
	}, get}
}

func (m mapping) pointerCell(t reflect.Type) (cell, bool) {
	inner, ok := m.cellOf(t.Elem())
	return cell{inner.declared, inner.stored, func(to reflect.Value, v batch.Value) error {
		if v.Kind == batch.Null {
			return nil
		}
		to.Set(reflect.New(t.Elem()))
		return inner.set(to.Elem(), v)
	}, func(from reflect.Value) (batch.Value, error) {
		if from.IsNil() {
			return batch.Value{}, nil
		}
		return inner.get(from.Elem())
	}}, ok
}

// optionCell reaches into an fp.Option, since reflection cannot call fp.Some for a type found at run time.
func (m mapping) optionCell(t reflect.Type) (cell, bool) {
	open := func(option reflect.Value, i int) reflect.Value {
		return reflect.NewAt(option.Field(i).Type(), option.Field(i).Addr().UnsafePointer()).Elem()
	}
	const value, isSome = 0, 1 // a test holds fp to this order
	inner, ok := m.cellOf(t.Field(value).Type)
	return cell{inner.declared, inner.stored, func(to reflect.Value, v batch.Value) error {
		if v.Kind == batch.Null {
			return nil
		}
		open(to, isSome).SetBool(true)
		return inner.set(open(to, value), v)
	}, func(from reflect.Value) (batch.Value, error) {
		if !from.Field(isSome).Bool() {
			return batch.Value{}, nil
		}
		return inner.get(open(from, value))
	}}, ok
}
