package files

import (
	"encoding"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/millrace/millrace/internal/data/batch"
)

func getString(from reflect.Value) (batch.Value, error) { return batch.OfText(from.String()), nil }

func getBool(from reflect.Value) (batch.Value, error) { return batch.OfBool(from.Bool()), nil }

func getInt(from reflect.Value) (batch.Value, error) { return batch.OfInt(from.Int()), nil }

func getUint(from reflect.Value) (batch.Value, error) {
	return batch.Value{S: strconv.FormatUint(from.Uint(), 10), Kind: batch.Numeral}, nil
}

func getTime(from reflect.Value) (batch.Value, error) {
	return batch.OfTime(*from.Addr().Interface().(*time.Time)), nil
}

func getDuration(from reflect.Value) (batch.Value, error) {
	return batch.OfSpan(time.Duration(from.Int())), nil
}

func setString(to reflect.Value, v batch.Value) error {
	to.SetString(strings.Clone(v.String()))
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

// setAnyFloat also takes NaN and the infinities, which are text.
func setAnyFloat(to reflect.Value, v batch.Value) error {
	f, err := strconv.ParseFloat(v.String(), to.Type().Bits())
	if err != nil {
		return doesNotFit(to, v)
	}
	to.SetFloat(f)
	return nil
}

func getAnyFloat(from reflect.Value) (batch.Value, error) {
	switch f := from.Float(); {
	case f-f != 0:
		return batch.OfText(strconv.FormatFloat(f, 'g', -1, 64)), nil
	case f == 0 && math.Signbit(f):
		return batch.Spelt(batch.Float, "-0.0"), nil
	}
	return getFloat(from)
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
	return to.Addr().Interface().(encoding.TextUnmarshaler).UnmarshalText([]byte(v.String()))
}

func marshalText(from reflect.Value) (batch.Value, error) {
	text, err := from.Addr().Interface().(encoding.TextMarshaler).MarshalText()
	return batch.OfText(string(text)), err
}
