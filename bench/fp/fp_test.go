package fp_test

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"strings"
	"testing"

	"github.com/samber/mo"

	"github.com/millrace/millrace/fp"
)

const text = "a line of ordinary text"

// writing measures an encoder, whose bytes escape as they would to encoding/json.
func writing(b *testing.B, name, want string, encode func() ([]byte, error)) {
	b.Run(name, func(b *testing.B) {
		b.ReportAllocs()
		var got []byte
		var err error
		for b.Loop() {
			got, err = encode()
		}
		if err != nil || string(got) != want {
			b.Fatalf("got %q, %v; want %q", got, err, want)
		}
	})
}

func reading(b *testing.B, name, input string, decode func([]byte) error, correct func() bool) {
	b.Run(name, func(b *testing.B) {
		b.ReportAllocs()
		data := []byte(input)
		var err error
		for b.Loop() {
			err = decode(data)
		}
		if err != nil || !correct() {
			b.Fatalf("wrong result, or %v", err)
		}
	})
}

// gobArm is a tag and a gob encoder's output. It stands in for mo, whose Eithers
// have no binary form in v1.16.0.
func gobArm(tag byte, value any) ([]byte, error) {
	out := bytes.NewBuffer([]byte{tag})
	err := gob.NewEncoder(out).Encode(value)
	return out.Bytes(), err
}

func optionBinary[T comparable](b *testing.B, name string, value T) {
	want, _ := gobArm(1, value)
	room := make([]byte, 0, 64)
	ours, theirs := fp.Some(value), mo.Some(value)
	writing(b, "Marshal"+name+"/impl=millrace", string(want), ours.MarshalBinary)
	writing(b, "Marshal"+name+"/impl=millrace-append", string(want), func() ([]byte, error) { return ours.AppendBinary(room) })
	writing(b, "Marshal"+name+"/impl=mo", string(want), theirs.MarshalBinary)
	var our fp.Option[T]
	var their mo.Option[T]
	reading(b, "Unmarshal"+name+"/impl=millrace", string(want), our.UnmarshalBinary, func() bool { return our == ours })
	reading(b, "Unmarshal"+name+"/impl=mo", string(want), their.UnmarshalBinary, func() bool { return their == theirs })
}

func BenchmarkOptionBinary(b *testing.B) {
	optionBinary(b, "Int", 123456)
	optionBinary(b, "Float", 19.99)
	optionBinary(b, "String", text)
}

func BenchmarkEitherBinary(b *testing.B) {
	const want = "\x01\x03\x04\x00\x54"
	two, five := fp.Left[int, string](42), fp.NewEither5Arg2[bool, int, string, float64, point](42)
	writing(b, "Marshal/impl=millrace", want, two.MarshalBinary)
	writing(b, "Marshal/impl=millrace-either5", want, five.MarshalBinary)
	writing(b, "Marshal/impl=gob", want, func() ([]byte, error) { return gobArm(1, 42) })
	var gotTwo fp.Either[int, string]
	var gotFive fp.Either5[bool, int, string, float64, point]
	var got int
	reading(b, "Unmarshal/impl=millrace", want, gotTwo.UnmarshalBinary, func() bool { return gotTwo == two })
	reading(b, "Unmarshal/impl=millrace-either5", want, gotFive.UnmarshalBinary, func() bool { return gotFive == five })
	reading(b, "Unmarshal/impl=gob", want, func(data []byte) error { return gob.NewDecoder(bytes.NewReader(data[1:])).Decode(&got) }, func() bool { return got == 42 })
}

func optionJSON[T comparable](b *testing.B, name, want string, ours fp.Option[T]) {
	theirs := mo.TupleToOption(ours.Get())
	writing(b, "Marshal"+name+"/impl=millrace", want, ours.MarshalJSON)
	writing(b, "Marshal"+name+"/impl=mo", want, theirs.MarshalJSON)
	var our fp.Option[T]
	var their mo.Option[T]
	reading(b, "Unmarshal"+name+"/impl=millrace", want, our.UnmarshalJSON, func() bool { return our == ours })
	reading(b, "Unmarshal"+name+"/impl=mo", want, their.UnmarshalJSON, func() bool { return their == theirs })
}

func BenchmarkOptionJSON(b *testing.B) {
	optionJSON(b, "Int", "123456", fp.Some(123456))
	optionJSON(b, "Float", "19.99", fp.Some(19.99))
	optionJSON(b, "String", `"`+text+`"`, fp.Some(text))
	optionJSON(b, "None", "null", fp.None[int]())
}

func resultJSON(b *testing.B, name, want string, ours fp.Result[int]) {
	writing(b, "Marshal"+name+"/impl=millrace", want, ours.MarshalJSON)
	writing(b, "Marshal"+name+"/impl=mo", want, mo.TupleToResult(ours.Get()).MarshalJSON)
	var our fp.Result[int]
	var their mo.Result[int]
	reading(b, "Unmarshal"+name+"/impl=millrace", want, our.UnmarshalJSON, func() bool { return our.Equal(ours) })
	reading(b, "Unmarshal"+name+"/impl=mo", want, their.UnmarshalJSON, func() bool { return fp.TupleToResult(their.Get()).Equal(ours) })
}

func BenchmarkResultJSON(b *testing.B) {
	resultJSON(b, "Ok", `{"result":123456}`, fp.Ok(123456))
	resultJSON(b, "Err", `{"error":{"message":"`+text+`"}}`, fp.Err[int](errors.New(text)))
}

// equal compares inside the loop, since a call through a closure would cost as
// much as the comparison.
func equal[T comparable](b *testing.B, name string, x, y T) {
	ours, theirs := []fp.Option[T]{fp.Some(x), fp.Some(y)}, []mo.Option[T]{mo.Some(x), mo.Some(y)}
	measure := func(impl string, loop func(n int) (matches int)) {
		b.Run(name+"/impl="+impl, func(b *testing.B) {
			b.ReportAllocs()
			if loop(b.N) != b.N {
				b.Fatal("not equal")
			}
		})
	}
	measure("millrace", func(n int) (matches int) {
		for i := range n {
			if ours[i&1].Equal(ours[^i&1]) {
				matches++
			}
		}
		return matches
	})
	measure("mo", func(n int) (matches int) {
		for i := range n {
			if theirs[i&1].Equal(theirs[^i&1]) {
				matches++
			}
		}
		return matches
	})
	measure("operator", func(n int) (matches int) {
		for i := range n {
			if ours[i&1] == ours[^i&1] {
				matches++
			}
		}
		return matches
	})
}

func BenchmarkEqual(b *testing.B) {
	equal(b, "Int", 123456, 123456)
	equal(b, "String", text, strings.Clone(text))
	equal(b, "Struct", point{1, 2, text}, point{1, 2, strings.Clone(text)})
}

func BenchmarkFuture(b *testing.B) {
	increment := func(n int) (int, error) { return n + 1, nil }
	measure := func(impl string, chain func() (int, error)) {
		b.Run("ThreeThens/impl="+impl, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if n, err := chain(); n != 4 {
					b.Fatalf("got %d, %v", n, err)
				}
			}
		})
	}
	under := func(ctx context.Context) func() (int, error) {
		return func() (int, error) {
			return fp.NewFuture(ctx, func(context.Context) (int, error) { return 1, nil }).Then(increment).Then(increment).Then(increment).Collect()
		}
	}
	measure("millrace", under(context.Background())) // like mo's, it has no context to watch
	measure("millrace-cancellable", under(b.Context()))
	measure("mo", func() (int, error) {
		return mo.NewFuture(func(resolve func(int), _ func(error)) { resolve(1) }).Then(increment).Then(increment).Then(increment).Collect()
	})
}
