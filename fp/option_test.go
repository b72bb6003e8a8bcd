package fp_test

import (
	"encoding/json"
	"errors"
	"math/big"
	"testing"

	"github.com/millrace/millrace/fp"
)

func panicOf(f func()) (err error) {
	defer func() { err, _ = recover().(error) }()
	f()
	return nil
}

func checkJSON(t *testing.T, value any, want string) {
	t.Helper()
	if got, err := json.Marshal(value); err != nil || string(got) != want {
		t.Errorf("JSON = %s, %v; want %s", got, err, want)
	}
}

func TestSome(t *testing.T) {
	for _, o := range []fp.Option[int]{fp.Some(5), fp.TupleToOption(5, true), fp.PointerToOption(new(5))} {
		value, ok := o.Get()
		if value != 5 || !ok || !o.IsSome() || o.IsNone() || o.MustGet() != 5 || o.OrElse(9) != 5 || o.OrEmpty() != 5 || *o.ToPointer() != 5 {
			t.Errorf("%v does not behave as Some(5)", o)
		}
	}
}

func TestNone(t *testing.T) {
	for _, o := range []fp.Option[int]{{}, fp.None[int](), fp.TupleToOption(5, false), fp.PointerToOption[int](nil)} {
		value, ok := o.Get()
		if value != 0 || ok || o.IsSome() || !o.IsNone() || o.OrElse(9) != 9 || o.OrEmpty() != 0 || o.ToPointer() != nil {
			t.Errorf("%v does not behave as None", o)
		}
		if err := panicOf(func() { o.MustGet() }); !errors.Is(err, fp.ErrNone) {
			t.Errorf("MustGet panicked with %v", err)
		}
	}
}

func TestOptionToJSON(t *testing.T) {
	type row struct {
		N fp.Option[int] `json:"n,omitzero"`
	}
	checkJSON(t, row{fp.Some(0)}, `{"n":0}`)
	checkJSON(t, row{}, `{}`)
	checkJSON(t, fp.None[int](), `null`)
	checkJSON(t, fp.Some[any](nil), `null`)
	checkJSON(t, fp.Some(*big.NewInt(12)), `12`) // its MarshalJSON has a pointer receiver
}

func TestOptionFromJSONReplacesTheOldValue(t *testing.T) {
	type point struct{ X, Y int }
	old := fp.Some(point{1, 2})
	for text, want := range map[string]fp.Option[point]{`{"X":3}`: fp.Some(point{X: 3}), " null\n": {}} {
		got := old
		if err := got.UnmarshalJSON([]byte(text)); err != nil || got != want {
			t.Errorf("%q gave %v, %v", text, got, err)
		}
	}
	got := old
	if err := json.Unmarshal([]byte(`{"X":3,"Y":"no"}`), &got); err == nil || got != old {
		t.Errorf("bad input gave %v, %v", got, err)
	}
}

func TestNoAllocation(t *testing.T) {
	sum := 0
	allocs := testing.AllocsPerRun(100, func() {
		sum += fp.Some(sum).OrElse(1) + fp.None[int]().OrElse(1) + fp.Err[int](fp.ErrNone).OrElse(1)
		sum += fp.Try(func() (int, error) { return sum, nil }).MustGet()
	})
	if allocs != 0 {
		t.Errorf("%v allocations, want 0", allocs)
	}
}
