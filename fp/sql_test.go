package fp_test

import (
	"database/sql"
	"database/sql/driver"
	"reflect"
	"testing"
	"time"

	"github.com/millrace/millrace/fp"
)

func scansAsSQLDoes[T any](t *testing.T) {
	for _, src := range []any{nil, int64(1), int64(300), int64(-1), 1.5, 2.0, true, "12", "t", "", []byte("1"), []byte{}, time.Unix(5, 0).UTC()} {
		var want sql.Null[T]
		if want.Scan(src) != nil {
			// Converting more is harmless for text, and wrong for anything else.
			if new(fp.Option[T]).Scan(src) == nil && reflect.TypeFor[T]().Kind() != reflect.String {
				t.Errorf("%#v was scanned into %T", src, want.V)
			}
			continue
		}
		got := fp.Some(*new(T))
		if err := got.Scan(src); err != nil || !got.Equal(fp.TupleToOption(want.V, want.Valid)) {
			t.Errorf("%#v as %T: got %#v, %v; want %#v", src, want.V, got, err, want)
		}
	}
}

func TestScan(t *testing.T) {
	for _, check := range []func(*testing.T){
		scansAsSQLDoes[int], scansAsSQLDoes[int8], scansAsSQLDoes[uint], scansAsSQLDoes[float32], scansAsSQLDoes[bool],
		scansAsSQLDoes[string], scansAsSQLDoes[label], scansAsSQLDoes[[]byte], scansAsSQLDoes[time.Time], scansAsSQLDoes[time.Duration],
		scansAsSQLDoes[any], scansAsSQLDoes[*int], scansAsSQLDoes[sql.NullInt32], scansAsSQLDoes[point],
	} {
		check(t)
	}
}

func TestScanCopiesTheDriversBytes(t *testing.T) {
	buffer := []byte("abc")
	var plain fp.Option[[]byte]
	var anything fp.Option[any]
	same(t, []error{plain.Scan(buffer), anything.Scan(buffer)}, []error{nil, nil})
	clear(buffer)
	same(t, []any{plain.MustGet(), anything.MustGet()}, []any{[]byte("abc"), []byte("abc")})
}

type cents int

func (c *cents) Value() (driver.Value, error) { return float64(*c) / 100, nil }

func TestValue(t *testing.T) {
	for valuer, want := range map[driver.Valuer]driver.Value{
		fp.None[int](): nil, fp.Some(int8(3)): int64(3), fp.Some(label("a")): "a", fp.Some(cents(150)): 1.5, fp.Some[*int](nil): nil,
	} {
		got, err := valuer.Value()
		same(t, []any{got, err}, []any{want, nil})
	}
}
