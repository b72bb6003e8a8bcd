package files

import (
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/millrace/millrace/fp"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
)

// A cell converts between one Go type and CSV. The values that it gets are addressable.
type cell struct {
	// declared is the type to which the reader converts the column first.
	declared format.Type
	set      func(reflect.Value, batch.Value) error
	get      func(reflect.Value) (batch.Value, error)
}

var errEmpty = errors.New(`the cell is empty; fill it in, or make the field an fp.Option or a pointer, or tag it optional`)

func cellOf(t reflect.Type, reading bool) (cell, bool) {
	pointer := reflect.PointerTo(t)
	switch {
	case t == reflect.TypeFor[time.Time]():
		return required(format.Date, setTime, func(v reflect.Value) batch.Value {
			return batch.OfTime(*v.Addr().Interface().(*time.Time))
		}), true
	case t == reflect.TypeFor[time.Duration]():
		return required(format.Raw, setDuration, func(v reflect.Value) batch.Value {
			return batch.OfSpan(time.Duration(v.Int()))
		}), true
	case t.PkgPath() == reflect.TypeFor[fp.Option[int]]().PkgPath() && strings.HasPrefix(t.Name(), "Option["):
		return optionCell(t, reading)
	case reading && pointer.Implements(reflect.TypeFor[encoding.TextUnmarshaler]()),
		!reading && pointer.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		return cell{format.Raw, unmarshalText, marshalText}, true
	}
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.Pointer && t.Elem().Kind() != reflect.Pointer:
		return pointerCell(t, reading)
	case t.Kind() == reflect.String:
		return cell{format.Raw, setString, func(v reflect.Value) (batch.Value, error) {
			return batch.OfText(v.String()), nil
		}}, true
	case t.Kind() == reflect.Bool:
		return required(format.Bool, setBool, func(v reflect.Value) batch.Value { return batch.OfBool(v.Bool()) }), true
	case zero.CanInt():
		return required(format.Int, setInt, func(v reflect.Value) batch.Value { return batch.OfInt(v.Int()) }), true
	case zero.CanUint():
		declared := format.Int
		if t.Bits() == 64 {
			declared = format.Raw // it may not fit in an int64
		}
		return required(declared, setUint, func(v reflect.Value) batch.Value {
			return batch.OfText(strconv.FormatUint(v.Uint(), 10))
		}), true
	case zero.CanFloat():
		c := required(format.Float, setFloat, nil)
		c.get = getFloat
		return c, true
	}
	return cell{}, false
}

func required(declared format.Type, set func(reflect.Value, batch.Value) error, get func(reflect.Value) batch.Value) cell {
	return cell{declared, func(to reflect.Value, v batch.Value) error {
		if v.Kind == batch.Null {
			return errEmpty
		}
		return set(to, v)
	}, func(from reflect.Value) (batch.Value, error) { return get(from), nil }}
}

func pointerCell(t reflect.Type, reading bool) (cell, bool) {
	inner, ok := cellOf(t.Elem(), reading)
	return cell{inner.declared, func(to reflect.Value, v batch.Value) error {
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
func optionCell(t reflect.Type, reading bool) (cell, bool) {
	open := func(option reflect.Value, i int) reflect.Value {
		return reflect.NewAt(option.Field(i).Type(), option.Field(i).Addr().UnsafePointer()).Elem()
	}
	const value, isSome = 0, 1 // a test holds fp to this order
	inner, ok := cellOf(t.Field(value).Type, reading)
	return cell{inner.declared, func(to reflect.Value, v batch.Value) error {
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

func setString(to reflect.Value, v batch.Value) error {
	to.SetString(strings.Clone(v.S))
	return nil
}

func setBool(to reflect.Value, v batch.Value) error {
	to.SetBool(v.IsTrue())
	return nil
}

func doesNotFit(to reflect.Value, v batch.Value) error {
	return fmt.Errorf("%s does not fit the type %s; correct the cell, or change the field's type", v.Describe(), to.Type())
}

func setInt(to reflect.Value, v batch.Value) error {
	if to.OverflowInt(v.Int()) {
		return doesNotFit(to, v)
	}
	to.SetInt(v.Int())
	return nil
}

func setUint(to reflect.Value, v batch.Value) error {
	n, err := strconv.ParseUint(v.String(), 10, to.Type().Bits())
	if err != nil {
		return doesNotFit(to, v)
	}
	to.SetUint(n)
	return nil
}

func setFloat(to reflect.Value, v batch.Value) error {
	if to.OverflowFloat(v.Float()) {
		return doesNotFit(to, v)
	}
	to.SetFloat(v.Float())
	return nil
}

func getFloat(from reflect.Value) (batch.Value, error) {
	f := from.Float()
	if f-f != 0 {
		return batch.Value{}, fmt.Errorf("%v is not a finite number, and could not be read back", f)
	}
	if from.Kind() == reflect.Float32 {
		f, _ = strconv.ParseFloat(strconv.FormatFloat(f, 'g', -1, 32), 64) // 0.1 rather than 0.10000000149
	}
	return batch.OfFloat(f), nil
}

func setTime(to reflect.Value, v batch.Value) error {
	t, err := v.Time()
	if _, offset := t.Zone(); offset == 0 {
		t = t.UTC()
	}
	*to.Addr().Interface().(*time.Time) = t
	return err
}

func setDuration(to reflect.Value, v batch.Value) error {
	d, err := time.ParseDuration(v.S)
	if err != nil {
		return fmt.Errorf("%s is not a duration; write it like 90s or 1h30m", v.Describe())
	}
	to.SetInt(int64(d))
	return nil
}

func unmarshalText(to reflect.Value, v batch.Value) error {
	return to.Addr().Interface().(encoding.TextUnmarshaler).UnmarshalText([]byte(v.S))
}

func marshalText(from reflect.Value) (batch.Value, error) {
	text, err := from.Addr().Interface().(encoding.TextMarshaler).MarshalText()
	return batch.OfText(string(text)), err
}
