// Package fp_test compares package fp with github.com/samber/mo: their bytes,
// and their speed.
package fp_test

import (
	"bytes"
	"encoding"
	"encoding/gob"
	"encoding/json"
	"errors"
	"math"
	"reflect"
	"testing"
	"time"

	"github.com/samber/mo"

	"github.com/millrace/millrace/fp"
)

type point struct {
	X, Y int
	Name string
}

type format struct {
	name   string
	encode func(any) ([]byte, error)
	decode func([]byte, any) error
}

var formats = []format{
	{"JSON", json.Marshal, json.Unmarshal},
	{
		"text",
		func(v any) ([]byte, error) { return v.(encoding.TextMarshaler).MarshalText() },
		func(data []byte, v any) error { return v.(encoding.TextUnmarshaler).UnmarshalText(data) },
	},
	{
		"binary",
		func(v any) ([]byte, error) { return v.(encoding.BinaryMarshaler).MarshalBinary() },
		func(data []byte, v any) error { return v.(encoding.BinaryUnmarshaler).UnmarshalBinary(data) },
	},
	{
		"gob",
		func(v any) ([]byte, error) {
			var out bytes.Buffer
			err := gob.NewEncoder(&out).Encode(v)
			return out.Bytes(), err
		},
		func(data []byte, v any) error { return gob.NewDecoder(bytes.NewReader(data)).Decode(v) },
	},
}

func convert[To any](t *testing.T, f format, from any, want To) {
	t.Helper()
	var got To
	data, err := f.encode(from)
	if err == nil {
		err = f.decode(data, &got)
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%s: %T %[2]v became %q, and then %v, %v", f.name, from, data, got, err)
	}
}

func exchange[Ours, Theirs any](t *testing.T, formats []format, ours Ours, theirs Theirs) {
	t.Helper()
	for _, f := range formats {
		convert(t, f, ours, theirs)
		convert(t, f, theirs, ours)
	}
}

func exchangeAll[T any](t *testing.T, values ...T) {
	t.Helper()
	exchange(t, formats, fp.None[T](), mo.None[T]())
	exchange(t, formats[:1], fp.Err[T](errors.New(`no "<é>"`)), mo.Err[T](errors.New(`no "<é>"`)))
	for _, value := range values {
		exchange(t, formats, fp.Some(value), mo.Some(value))
		exchange(t, formats[:1], fp.Ok(value), mo.Ok(value))
		ours, ourErr := fp.Some(value).Value()
		theirs, theirErr := mo.Some(value).Value()
		if !reflect.DeepEqual(ours, theirs) || (ourErr == nil) != (theirErr == nil) {
			t.Errorf("SQL: %v gives %v, %v; mo gives %v, %v", value, ours, ourErr, theirs, theirErr)
		}
	}
}

func TestEachReadsWhatTheOtherWrites(t *testing.T) {
	exchangeAll(t, 0, 42, -129, math.MaxInt64, math.MinInt64)
	exchangeAll[uint8](t, 0, 255)
	exchangeAll[uint64](t, math.MaxUint64)
	exchangeAll(t, 0, 1.5, 1e-9, -1e300)
	exchangeAll[float32](t, 0.1)
	exchangeAll(t, true, false)
	exchangeAll(t, "", "null", "a \"<é>\"\n", string(make([]byte, 300)))
	exchangeAll(t, time.Hour)
	exchangeAll(t, time.Unix(5, 6).UTC())
	exchangeAll(t, []byte{1, 2})
	exchangeAll(t, []string{"a"})
	exchangeAll(t, map[string]int{"a": 1})
	exchangeAll(t, point{}, point{1, 2, "a"})
	exchangeAll(t, &point{X: 1})
}

func TestBothReadNullIntoAResult(t *testing.T) {
	ours, theirs := fp.Ok(1), mo.Ok(1)
	if err := errors.Join(json.Unmarshal([]byte("null"), &ours), json.Unmarshal([]byte("null"), &theirs)); err != nil {
		t.Fatal(err)
	}
	if want := fp.TupleToResult(theirs.Get()); ours != want {
		t.Errorf("got %v, and mo %v", ours, want)
	}
}
