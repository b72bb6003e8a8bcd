package jsontype

import (
	"encoding/json"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/fp"
)

type tree struct {
	Name     string
	Children []*tree
	Cache    func() `json:"-"`
}

type base struct{ ID int }

type writeOnly struct{ N int }

func (writeOnly) MarshalJSON() ([]byte, error) { return []byte("1"), nil }

type hidden struct{ sum int }

type stamped struct {
	time.Time
	Sum int
}

type day struct{ time.Time }

// whole and wholeOf hide the methods of their time with their own.
type whole stamped

func (whole) MarshalJSON() ([]byte, error) { return nil, nil }
func (*whole) UnmarshalJSON([]byte) error  { return nil }

type wholeOf[T any] struct {
	time.Time
	Sum T
}

func (w wholeOf[T]) MarshalJSON() ([]byte, error) { return json.Marshal([]any{w.Time, w.Sum}) }
func (w *wholeOf[T]) UnmarshalJSON(data []byte) error {
	return json.Unmarshal(data, &[]any{&w.Time, &w.Sum})
}

type stampedOf[T any] struct {
	time.Time
	Sum T
}

type halfOwn stamped

func (halfOwn) MarshalJSON() ([]byte, error) { return nil, nil }

// JSON prefers the MarshalJSON of the time to these.
type textOnly stamped

func (textOnly) MarshalText() ([]byte, error) { return nil, nil }
func (*textOnly) UnmarshalText([]byte) error  { return nil }

func TestCheck(t *testing.T) {
	tests := []struct {
		value any
		want  string
	}{
		{tree{}, ""},
		{map[int]time.Time{}, ""},
		{map[string]any{}, ""},
		{struct{ base }{}, ""},
		{struct{}{}, ""},
		{[]struct{ total int }{{total: 1}}, "total is unexported"},
		{struct{ Err error }{}, "Err is the interface error"},
		{struct{ C chan int }{}, "C is a chan"},
		{map[float64]int{}, "keys of type float64"},
		{fp.Some(hidden{1}), "sum is unexported"},
		{fp.Result[[]hidden]{}, "sum is unexported"},
		{fp.Patch[hidden]{}, "sum is unexported"},
		{fp.Either[hidden, int]{}, "sum is unexported"},
		{fp.Either[error, int]{}, "is the interface error"},
		{fp.Either3[int, int, hidden]{}, "sum is unexported"},
		{fp.Either4[int, int, int, stamped]{}, "lose its field Sum"},
		{fp.Either5[int, int, int, int, fp.Option[hidden]]{}, "sum is unexported"},
		{struct{ fp.Option[hidden] }{}, "sum is unexported"},
		{map[fp.Option[hidden]]int{}, "sum is unexported"},
		{fp.Either5[int, string, fp.Result[tree], fp.Option[time.Time], fp.Patch[day]]{}, ""},
		{stamped{}, "MarshalJSON from the embedded time.Time, so JSON would lose its field Sum"},
		{stampedOf[int]{}, "lose its field Sum"},
		{struct{ stamped }{}, "lose its field Sum"},
		{map[stamped]int{}, "lose its field Sum"},
		{halfOwn{}, "UnmarshalJSON from the embedded time.Time"},
		{textOnly{}, "lose its field Sum"},
		{struct {
			*netip.Addr
			Port int
		}{}, "MarshalText from the embedded *netip.Addr"},
		{day{}, ""},
		{whole{}, ""},
		{wholeOf[int]{}, ""},
		{struct{ whole }{}, ""},
		{writeOnly{}, "cannot decode itself"},
		{struct {
			base
			ID string
		}{}, "same JSON name"},
	}
	for _, test := range tests {
		err := Check(reflect.TypeOf(test.value))
		if (err == nil) != (test.want == "") || err != nil && !strings.Contains(err.Error(), test.want) {
			t.Errorf("Check(%T) = %v, want %q", test.value, err, test.want)
		}
	}
}

// refusedIfLost holds CheckValue to what encoding/json really does with a value.
func refusedIfLost[T any](t *testing.T, values ...T) {
	t.Helper()
	for _, value := range values {
		var back T
		data, err := json.Marshal(value)
		if err == nil {
			err = json.Unmarshal(data, &back)
		}
		if err != nil {
			t.Fatal(err)
		}
		if err := CheckValue(&value); (err == nil) != reflect.DeepEqual(back, value) {
			t.Errorf("%#v comes back as %#v, and CheckValue gives %v", value, back, err)
		}
	}
}

func TestCheckValue(t *testing.T) {
	type body struct {
		Tagged fp.Patch[int] `json:",omitzero"`
		Bare   fp.Patch[[]int]
	}
	refusedIfLost(t, fp.None[[]int](), fp.Some([]int{}), fp.Some([]int(nil)))
	refusedIfLost(t, fp.Some(new(1)), fp.Some[*int](nil))
	refusedIfLost(t, fp.Some(fp.Some(0)), fp.Some(fp.None[int]()))
	refusedIfLost(t, fp.Some(json.RawMessage("1")), fp.Some(json.RawMessage("null")))
	refusedIfLost(t, fp.Some[any](nil), fp.Some[any](1.5), fp.Some[any]([]any{int64(1<<53 + 1)}))
	refusedIfLost(t, body{Bare: fp.Null[[]int]()}, body{}, body{Bare: fp.Set([]int(nil))}, body{fp.Set(0), fp.Set([]int{1})})
	refusedIfLost(t, map[string][]fp.Result[fp.Option[*int]]{"a": {fp.Ok(fp.None[*int]()), fp.Ok(fp.Some[*int](nil))}})
	refusedIfLost(t, fp.None[fp.Result[*int]](), fp.Some(fp.Ok[*int](nil))) // a Result reads null, but never writes it
	refusedIfLost(t, fp.Left[int, fp.Patch[int]](1))
}
