package fp_test

import (
	"bytes"
	"encoding"
	"encoding/gob"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"math/big"
	"math/rand/v2"
	"reflect"
	"strconv"
	"testing"
	"time"

	"github.com/millrace/millrace/fp"
)

type (
	label string
	loud  int // encodes itself
)

func (l loud) MarshalText() ([]byte, error) { return []byte(strconv.Itoa(int(l)) + "!"), nil }

func (l *loud) UnmarshalText(text []byte) error {
	n, err := strconv.Atoi(string(bytes.TrimSuffix(text, []byte("!"))))
	*l = loud(n)
	return err
}

// roundTrip checks a value's bytes, and decodes it in each form into a used value.
func roundTrip[T encoding.BinaryMarshaler](t *testing.T, value, used T, want []byte) {
	t.Helper()
	binary, err := value.MarshalBinary()
	if err != nil || want != nil && !bytes.Equal(binary, want) {
		t.Errorf("%v is % x, %v; want % x", value, binary, err, want)
	}
	text, _ := json.MarshalIndent(value, "", " ")
	var stream bytes.Buffer
	_ = gob.NewEncoder(&stream).Encode(value)
	for _, decode := range []func(any) error{
		func(into any) error { return into.(encoding.BinaryUnmarshaler).UnmarshalBinary(binary) },
		func(into any) error { return json.Unmarshal(text, into) },
		gob.NewDecoder(&stream).Decode,
	} {
		got := used
		same(t, decode(&got), nil)
		same(t, got, value)
	}
}

func TestStoredForms(t *testing.T) {
	roundTrip(t, fp.Some(42), fp.None[int](), []byte{1, 3, 4, 0, 0x54})
	roundTrip(t, fp.None[int](), fp.Some(1), []byte{0})
	roundTrip(t, fp.Left[string, bool]("a"), fp.Right[string](true), []byte{1, 4, 0x0c, 0, 1, 'a'})
	roundTrip(t, fp.Right[string](true), fp.Left[string, bool]("a"), []byte{0, 3, 2, 0, 1})
	roundTrip(t, fp.Some(point{X: 1}), fp.Some(point{Y: 2}), nil)
	roundTrip(t, fp.Some(map[string]int{"a": 1}), fp.Some(map[string]int{"b": 2}), nil)
	roundTrip(t, fp.Some(time.Unix(5, 0).UTC()), fp.None[time.Time](), nil)
	roundTrip(t, fp.Some(*big.NewInt(5)), fp.None[big.Int](), nil)
	roundTrip(t, fp.Some[any]("a"), fp.Some[any](1), nil)
	roundTrip(t, fp.NewEither3Arg3[int, int](fp.Some(0)), fp.NewEither3Arg1[int, int, fp.Option[int]](1), nil)
	checkJSON(t, []fp.Either[int, *int]{fp.Left[int, *int](1), fp.Right[int, *int](nil)}, `[{"left":1},{"right":null}]`)
	checkJSON(t, map[fp.Option[string]]int{fp.Some("a"): 1, {}: 2}, `{"\"a\"":1,"null":2}`)
}

func TestNilIsNoPanic(t *testing.T) {
	if _, err := fp.Some[*int](nil).MarshalBinary(); err == nil {
		t.Error("gob has no form for a nil pointer, yet there is no error")
	}
	o := fp.Some[any](nil)
	value, err := o.Value()
	_, _ = o.MarshalBinary()
	same(t, []any{o.IsZero(), o.Equal(o), value, err}, []any{false, true, nil, nil})
}

func TestPatch(t *testing.T) {
	type body struct {
		Age fp.Patch[int] `json:"age,omitzero"`
	}
	for text, want := range map[string]fp.Option[int]{`{}`: fp.Some(30), `{"age":null}`: {}, `{"age":0}`: fp.Some(0)} {
		var b body
		same(t, json.Unmarshal([]byte(text), &b), nil)
		same(t, b.Age.Apply(fp.Some(30)), want)
		same(t, []bool{b.Age.IsAbsent(), b.Age.IsNull(), b.Age.IsSet()}, []bool{b.Age == fp.Absent[int](), b.Age == fp.Null[int](), b.Age == fp.Set(0)})
		checkJSON(t, b, text)
	}
}

// writes checks that the shortcuts write what the standard library does, and read it back alike.
func writes[T any](t *testing.T, value T) {
	t.Helper()
	want, wantErr := json.Marshal(value)
	if got, err := fp.Some(value).MarshalJSON(); !bytes.Equal(got, want) || (err == nil) != (wantErr == nil) {
		t.Fatalf("%T %#[1]v: JSON is %s, %v; want %s, %v", value, got, err, want, wantErr)
	}
	if got, _ := fp.Ok(value).MarshalJSON(); wantErr == nil && string(got) != `{"result":`+string(want)+`}` {
		t.Fatalf("%#v: the Result is %s", value, got)
	}
	reads[T](t, want)
	encoded := bytes.NewBufferString("before\x01")
	same(t, gob.NewEncoder(encoded).Encode(value), nil)
	if got, err := fp.Some(value).AppendBinary([]byte("before")); !bytes.Equal(got, encoded.Bytes()) {
		t.Fatalf("%T %#[1]v: binary is % x, %v; want % x", value, got, err, encoded)
	}
	readsAll(t, encoded.Bytes()[len("before\x01"):])
}

// reads checks that any bytes are taken or refused as the standard library would.
func reads[T any](t *testing.T, data []byte) {
	t.Helper()
	agree := func(format string, got fp.Option[T], err error, want *T, valid bool) {
		t.Helper()
		// Printing tells -0 from 0, and NaN from nothing else.
		if (err == nil) != valid || !valid && got.IsSome() || valid && fmt.Sprint(got) != fmt.Sprint(fp.PointerToOption(want)) {
			t.Fatalf("%s %q as %v: got %v, %v; want %v, valid: %v", format, data, reflect.TypeFor[T](), got, err, fp.PointerToOption(want), valid)
		}
	}
	var fromJSON, fromGob fp.Option[T]
	var want *T
	valid := json.Unmarshal(data, &want) == nil
	err := fromJSON.UnmarshalJSON(data)
	agree("JSON", fromJSON, err, want, valid)

	var r fp.Result[T]
	if whole := []byte(`{"result":` + string(data) + `}`); r.UnmarshalJSON(whole) == nil && !json.Valid(whole) {
		t.Fatalf("%s passed for a Result", whole)
	} else if valid && want != nil {
		agree("Result", r.ToOption(), nil, want, true)
	}

	want, rest := new(T), bytes.NewReader(data)
	valid = gob.NewDecoder(rest).Decode(want) == nil && rest.Len() == 0
	err = fromGob.UnmarshalBinary(append([]byte{1}, data...))
	agree("gob", fromGob, err, want, valid)
}

func readsAll(t *testing.T, data []byte) {
	t.Helper()
	for _, check := range []func(*testing.T, []byte){
		reads[int], reads[int8], reads[int32], reads[uint16], reads[uint64], reads[float32], reads[float64], reads[bool], reads[string],
	} {
		check(t, data)
	}
}

func randomText(random *rand.Rand, pieces ...string) (text string) {
	for range random.IntN(7) {
		text += pieces[random.IntN(len(pieces))]
	}
	return text
}

func TestShortcutsWriteWhatTheStandardLibraryDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		bits := random.Uint64() >> random.IntN(64)
		writes(t, bits)
		writes(t, -int(bits))
		writes(t, int8(bits))
		writes(t, uint16(bits))
		writes(t, int32(bits))
		writes(t, time.Duration(bits))
		writes(t, bits%2 == 0)
		writes(t, math.Float64frombits(random.Uint64()))
		writes(t, math.Float32frombits(random.Uint32()))
		writes(t, float32(bits))
		writes(t, -float64(bits)/math.Pow10(random.IntN(7)))
		writes(t, random.NormFloat64()*math.Pow10(random.IntN(34)-10))
		text := randomText(random, "a", `"`, `\`, "/", "<&>", "é", "😀", "\u2028", "\u2029", "\ufffd", "\xed\xa0\x80", string([]byte{byte(bits)}))
		writes(t, label(text))
		want, _ := json.Marshal(map[string]any{"error": map[string]string{"message": text}})
		got, _ := fp.Errf[int]("%s", text).MarshalJSON()
		same(t, string(got), string(want))
	}
	for _, f := range []float64{0, math.Copysign(0, -1), 1e-6, 9.99e-7, 1e20, 1e21, 1 << 53, math.NaN(), math.Inf(1), math.MaxFloat64} {
		writes(t, f)
		writes(t, float32(f))
	}
	for c := range 256 {
		writes(t, string([]byte{byte(c)}))
	}
	writes(t, math.MinInt64)
	writes(t, uint64(math.MaxUint64))
	writes(t, string(make([]byte, 70_000)))
	writes(t, json.Number("12"))
	checkJSON(t, fp.Some(loud(3)), `"3!"`)
	reads[loud](t, []byte(`"3!"`))
}

func TestShortcutsReadWhatTheStandardLibraryDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 1500 {
		readsAll(t, []byte(randomText(random, "0", "1", "9", "-", "+", ".", "e", "E", "_", "x", " ", "127", "922337203685477580", "null", "true")))
		readsAll(t, []byte(`"`+randomText(random, "a", `"`, `\`, `\n`, `\/`, `\u`, "00e9", "+0e9", `\ud83d`, `\ude00`, "\n", "é", "\xff", "\x7f")+`"`))
		body := randomText(random, "\x00", "\x01", "\x02", "a", "\x80", "\xf8", "\xfe", "\xff")
		readsAll(t, append([]byte{byte(len(body) + 2), byte(2 * random.IntN(7)), 0}, body...))
	}
}

func FuzzDecoding(f *testing.F) {
	for _, seed := range []string{"", "\x00\x00", "\x05", "\x01\x03\x04\x00", "\x03\x04\x00\x54", `{}`, `{"left":1,"right":2}`, `{"arg6":1}`, `{"error":{"message":"}}`, `-1.5e3`, `"a\u00e9"`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		readsAll(t, data)
		for _, used := range []any{fp.Some(point{X: 1}), fp.Left[int, []string](1), five{}, fp.Ok(1), fp.Set(1)} {
			into := reflect.New(reflect.TypeOf(used))
			into.Elem().Set(reflect.ValueOf(used))
			binary, hasBinary := into.Interface().(encoding.BinaryUnmarshaler)
			if into.Interface().(json.Unmarshaler).UnmarshalJSON(data) != nil && (!hasBinary || binary.UnmarshalBinary(data) != nil) {
				same(t, into.Elem().Interface(), used)
			}
		}
	})
}

func TestMalformedInput(t *testing.T) {
	for _, data := range []string{"", "\x05\x03\x04\x00\x54", "\x00\x00", "\x01\x03\x04\x00", "\x01\x03\x04\x00\x54\x00", "\x01\x03\x02\x00\x01"} {
		for _, into := range []encoding.BinaryUnmarshaler{new(fp.Option[int]), new(fp.Either[int, int]), new(five)} {
			if into.UnmarshalBinary([]byte(data)) == nil {
				t.Errorf("%T took % x", into, data)
			}
		}
	}
	for _, text := range []string{`{}`, `null`, `{"left":1,"right":2}`, `{"left":"a"}`, `{"middle":1}`} {
		if new(fp.Either[int, int]).UnmarshalJSON([]byte(text)) == nil {
			t.Errorf("an Either took %s", text)
		}
	}
}

func TestAllocations(t *testing.T) {
	number, text, place, e := fp.Some(1<<40), fp.Some("a <b>"), fp.Some(point{1, 2, "a"}), fp.NewEither5Arg4[int, int, int, int, int](1<<40)
	ok, failed := fp.Ok(1.5), fp.Err[int](io.EOF)
	room, binary, digits, null, result := make([]byte, 0, 64), []byte{1, 3, 4, 0, 0x54}, []byte("12345"), []byte("null"), []byte(`{"result":1.5}`)
	var kept []byte
	for name, c := range map[string]struct {
		most float64
		run  func()
	}{
		"AppendBinary":    {0, func() { kept, _ = text.AppendBinary(room); kept, _ = e.AppendBinary(room) }},
		"MarshalBinary":   {1, func() { kept, _ = e.MarshalBinary() }},
		"UnmarshalBinary": {0, func() { _, _ = new(fp.Option[int]).UnmarshalBinary(binary), new(five).UnmarshalBinary(binary) }},
		"Some to JSON":    {1, func() { kept, _ = text.MarshalJSON() }},
		"Ok to JSON":      {1, func() { kept, _ = ok.MarshalJSON() }},
		"Err to JSON":     {1, func() { kept, _ = failed.MarshalJSON() }},
		"from JSON":       {0, func() { _, _, _ = number.UnmarshalJSON(null), number.UnmarshalJSON(digits), ok.UnmarshalJSON(result) }},
		"Equal":           {0, func() { _, _, _ = number.Equal(number), text.Equal(text), place.Equal(place) }},
	} {
		if got := testing.AllocsPerRun(50, c.run); got > c.most {
			t.Errorf("%s: %v allocations, want at most %v", name, got, c.most)
		}
	}
	_ = kept
}
