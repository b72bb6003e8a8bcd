package codec_test

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/fp"
)

type (
	unit  = struct{}
	small struct {
		A uint8
		B string
	}
	abc struct {
		Tag uint8 `borsh_enum:"true"`
		A   unit
		B   struct{ T0 uint32 }
		C   struct{ X int16 }
	}
	benchShape struct {
		A, B uint64
		C    uint32
		D    [32]byte
		E    []uint64
	}
)

// goTypes has a Go type for each Rust type of the vectors. Fields named T0, T1…
// make a tuple.
var goTypes = map[string]subject{
	"bool": of[bool](), "u8": of[uint8](), "i8": of[int8](), "u16": of[uint16](), "i16": of[int16](),
	"u32": of[uint32](), "i32": of[int32](), "u128": of[codec.Uint128](), "i128": of[codec.Int128](),
	"f32": of[float32](), "f64": of[float64](), "String": of[string](), "ShortU16": of[codec.ShortU16](),
	"[u8;0]": of[[0]byte](), "[u8;32]": of[[32]byte](), "[String;2]": of[[2]string](), "[bool;2]": of[[2]bool](),
	"Vec<u8>": of[[]byte](), "Vec<u16>": of[[]uint16](), "Vec<u32>": of[[]uint32](), "Vec<u64>": of[[]uint64](),
	"Vec<bool>": of[[]bool](), "Vec<f32>": of[[]float32](), "Vec<String>": of[[]string](), "Vec<()>": of[[]unit](),
	"Vec<Option<u32>>": of[[]fp.Option[uint32]](), "Option<u8>": of[fp.Option[uint8]](), "Option<u32>": of[fp.Option[uint32]](),
	"Option<String>": of[fp.Option[string]](), "Option<Option<u8>>": of[fp.Option[fp.Option[uint8]]](),

	"HashMap<String,u8>": of[map[string]uint8](), "HashMap<i32,u8>": of[map[int32]uint8](),
	"HashMap<u16,u8>": of[map[uint16]uint8](), "HashMap<u128,u8>": of[map[codec.Uint128]uint8](),
	"HashMap<i128,u8>": of[map[codec.Int128]uint8](), "HashMap<[u8;3],u8>": of[map[[3]byte]uint8](),
	"HashMap<bool,u8>": of[map[bool]uint8](), "HashMap<Option<u16>,u8>": of[map[fp.Option[uint16]]uint8](),
	"HashMap<u8,u8>": of[map[uint8]uint8](), "HashMap<u8,HashMap<String,u8>>": of[map[uint8]map[string]uint8](),
	"BTreeMap<String,u8>": of[map[string]uint8](), "BTreeMap<i16,u8>": of[map[int16]uint8](),
	"HashSet<String>": of[map[string]unit](), "HashSet<i16>": of[map[int16]unit](),
	"HashSet<u32>": of[map[uint32]unit](), "HashSet<[u8;2]>": of[map[[2]byte]unit](),
	"HashMap<(u16,i8),u8>": of[map[struct {
		T0 uint16
		T1 int8
	}]uint8](),

	"struct{a:u8,b:String}":                          of[small](),
	"enum{A,B(u32),C{x:i16}}":                        of[abc](),
	"struct{a:u64,b:u64,c:u32,d:[u8;32],e:Vec<u64>}": of[benchShape](),
	"(u8,i32,String)": of[struct {
		T0 uint8
		T1 int32
		T2 string
	}](),
	"struct{a:u8,b:u64,c:u16,d:bool}": of[struct {
		A uint8
		B uint64
		C uint16
		D bool
	}](),
	"struct{s:struct{a:u8,b:String},o:Option<struct{a:u8,b:String}>,e:Vec<enum{A,B(u32),C{x:i16}}>}": of[struct {
		S small
		O fp.Option[small]
		E []abc
	}](),
	"enum{V(Vec<u8>),K([u8;4]),O(Option<u16>)}": of[struct {
		Tag uint8 `bin:"enum"`
		V   struct{ T0 []byte }
		K   struct{ T0 [4]byte }
		O   struct{ T0 fp.Option[uint16] }
	}](),
	"struct{sigs:u8,ro_signed:u8,ro_unsigned:u8,keys:Vec<[u8;32]>,blockhash:[u8;32]}": of[struct {
		Sigs      uint8
		Signed    uint8 `json:"ro_signed"`
		Unsigned  uint8 `json:"ro_unsigned"`
		Keys      [][32]byte
		Blockhash [32]byte
	}](),
	"Vec<struct{program:u8,accounts:Vec<u8>,data:Vec<u8>}>": of[[]struct {
		Program        uint8
		Accounts, Data []byte
	}](),
}

type vector struct {
	Format, Name, Type, Hex, Reject string
	Value                           any
}

func TestVectorsOfTheRustCrates(t *testing.T) {
	lines, err := os.ReadFile("testdata/codec-vectors.jsonl")
	if err != nil || bytes.Count(lines, []byte("\n")) < 148 {
		t.Fatal("vectors are missing", err)
	}
	named := map[string]codec.Format{"borsh": codec.Borsh, "bincode": codec.Bincode, "shortvec": codec.CompactU16}
	for line := range bytes.Lines(lines) {
		var v vector
		if err := json.Unmarshal(line, &v); err != nil {
			t.Fatal(err)
		}
		t.Run(v.Format+"/"+v.Name, func(t *testing.T) {
			s, ok := goTypes[strings.ReplaceAll(v.Type, "ShortVec", "Vec")]
			if !ok {
				t.Fatalf("no Go type for %s", v.Type)
			}
			got := s.fresh()
			if err := s.unmarshal(named[v.Format], unhex(t, v.Hex), got); (err != nil) != (v.Reject != "") {
				t.Fatalf("error %v; the crate says %q", err, v.Reject)
			}
			if v.Reject != "" {
				return
			}
			if !matches(reflect.ValueOf(got).Elem(), v.Value) {
				t.Errorf("read %v, want %v", reflect.ValueOf(got).Elem(), v.Value)
			}
			for range 10 { // a map's order differs each time
				if written, err := s.marshal(named[v.Format], got); hex.EncodeToString(written) != v.Hex || err != nil {
					t.Fatalf("wrote %x, %v; want %s", written, err, v.Hex)
				}
			}
		})
	}
}

// matches reports whether v is the value that the vectors spell as want.
func matches(v reflect.Value, want any) bool {
	list, _ := want.([]any)
	switch v.Kind() {
	case reflect.Float32, reflect.Float64:
		number, err := strconv.ParseFloat(want.(string), 64)
		return err == nil && fmt.Sprint(number) == fmt.Sprint(v.Float())
	case reflect.Array, reflect.Slice:
		return v.Len() == len(list) && matchEach(v.Index, list)
	case reflect.Map:
		for key, value := range v.Seq2() {
			if !slices.ContainsFunc(list, func(entry any) bool {
				if value.Type().Size() == 0 {
					return matches(key, entry)
				}
				return matches(key, entry.([]any)[0]) && matches(value, entry.([]any)[1])
			}) {
				return false
			}
		}
		return v.Len() == len(list)
	case reflect.Struct:
		if _, isNumber := want.(string); !isNumber {
			return matchStruct(v, want)
		}
	}
	return fmt.Sprint(v) == fmt.Sprint(want)
}

func matchEach(element func(int) reflect.Value, want []any) bool {
	for i, w := range want {
		if !matches(element(i), w) {
			return false
		}
	}
	return true
}

func matchStruct(v reflect.Value, want any) bool {
	object, _ := want.(map[string]any)
	if tuple, ok := want.([]any); ok {
		return v.NumField() == len(tuple) && matchEach(v.Field, tuple)
	}
	if get := v.MethodByName("Get"); get.IsValid() {
		option := get.Call(nil)
		return option[1].Bool() == (want != nil) && (want == nil || matches(option[0], object["some"]))
	}
	if v.Type().Field(0).Name == "Tag" {
		i := 1 + int(v.Field(0).Uint())
		payload, ok := object[v.Type().Field(i).Name]
		return ok && matches(v.Field(i), payload)
	}
	for field, value := range v.Fields() {
		if !matches(value, object[cmp.Or(field.Tag.Get("json"), strings.ToLower(field.Name))]) {
			return false
		}
	}
	return true
}
