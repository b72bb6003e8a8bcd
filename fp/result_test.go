package fp_test

import (
	"encoding/json"
	"errors"
	"io"
	"testing"

	"github.com/millrace/millrace/fp"
)

func TestOk(t *testing.T) {
	for _, r := range []fp.Result[int]{fp.Ok(5), fp.Try(func() (int, error) { return 5, nil })} {
		value, err := r.Get()
		if value != 5 || err != nil || !r.IsOk() || r.IsError() || r.Err() != nil || r.MustGet() != 5 || r.OrElse(9) != 5 || r.OrEmpty() != 5 {
			t.Errorf("%v does not behave as Ok(5)", r)
		}
	}
}

func TestErr(t *testing.T) {
	for _, r := range []fp.Result[int]{fp.Err[int](io.EOF), fp.TupleToResult(5, io.EOF)} {
		value, err := r.Get()
		if value != 0 || !errors.Is(err, io.EOF) || r.IsOk() || !r.IsError() || !errors.Is(r.Err(), io.EOF) || r.OrElse(9) != 9 || r.OrEmpty() != 0 {
			t.Errorf("%v does not behave as Err(EOF)", r)
		}
		if err := panicOf(func() { r.MustGet() }); !errors.Is(err, io.EOF) {
			t.Errorf("MustGet panicked with %v", err)
		}
	}
	if fp.Err[int](nil).IsOk() {
		t.Error("Err(nil) passes for a success")
	}
}

func TestResultJSON(t *testing.T) {
	for text, r := range map[string]fp.Result[[]int]{
		`{"result":[1]}`:              fp.Ok([]int{1}),
		`{"result":null}`:             fp.Ok[[]int](nil),
		`{"error":{"message":"EOF"}}`: fp.Err[[]int](io.EOF),
		`{"error":{"message":""}}`:    fp.Err[[]int](errors.New("")),
	} {
		checkJSON(t, r, text)
		for _, used := range []fp.Result[[]int]{fp.Ok([]int{7, 8}), fp.Err[[]int](io.ErrClosedPipe)} {
			if err := json.Unmarshal([]byte(text), &used); err != nil {
				t.Fatal(err)
			}
			checkJSON(t, used, text)
		}
	}
}

func TestMalformedResultJSON(t *testing.T) {
	for _, text := range []string{`{}`, `nul`, `[]`, `{"error":"text"}`, `{"result":"text"}`} {
		r := fp.Ok(5)
		if err := json.Unmarshal([]byte(text), &r); err == nil || r != fp.Ok(5) {
			t.Errorf("%s gave %v, %v", text, r, err)
		}
	}
}

func TestNullIsOkWithTheZeroValue(t *testing.T) {
	for _, text := range []string{"null", " null\n"} {
		for _, r := range []fp.Result[int]{fp.Ok(1), fp.Errf[int]("old")} {
			same(t, r.UnmarshalJSON([]byte(text)), nil)
			same(t, r, fp.Ok(0))
		}
	}
}
