package codec_test

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace/millrace/codec"
)

// A relay reads one value, writes it again and returns it as the vectors spell it.
type relay struct {
	size int
	run  func(*codec.Decoder, *codec.Encoder) string
}

func scalar[T any](size int, read func(*codec.Decoder) T, write func(*codec.Encoder, T)) relay {
	return relay{size, func(d *codec.Decoder, e *codec.Encoder) string {
		v := read(d)
		write(e, v)
		return fmt.Sprint(v)
	}}
}

var scalars = map[string]relay{
	"bool":   scalar(1, (*codec.Decoder).ReadBool, (*codec.Encoder).WriteBool),
	"u8":     scalar(1, (*codec.Decoder).ReadUint8, (*codec.Encoder).WriteUint8),
	"u16":    scalar(2, (*codec.Decoder).ReadUint16, (*codec.Encoder).WriteUint16),
	"u32":    scalar(4, (*codec.Decoder).ReadUint32, (*codec.Encoder).WriteUint32),
	"u64":    scalar(8, (*codec.Decoder).ReadUint64, (*codec.Encoder).WriteUint64),
	"i8":     scalar(1, (*codec.Decoder).ReadInt8, (*codec.Encoder).WriteInt8),
	"i16":    scalar(2, (*codec.Decoder).ReadInt16, (*codec.Encoder).WriteInt16),
	"i32":    scalar(4, (*codec.Decoder).ReadInt32, (*codec.Encoder).WriteInt32),
	"f32":    scalar(4, (*codec.Decoder).ReadFloat32, (*codec.Encoder).WriteFloat32),
	"f64":    scalar(8, (*codec.Decoder).ReadFloat64, (*codec.Encoder).WriteFloat64),
	"String": scalar(1, (*codec.Decoder).ReadString, (*codec.Encoder).WriteString),
}

// relayFor knows the scalars, lengths and lists of scalars.
func relayFor(rustType string) (relay, bool) {
	if rustType == "ShortU16" {
		return scalar(1, func(d *codec.Decoder) int {
			n := d.ReadLen(1)
			d.BorrowRaw(d.Remaining()) // the test's padding
			return n
		}, (*codec.Encoder).WriteLen), true
	}
	inner, isList := strings.CutPrefix(strings.TrimPrefix(rustType, "Short"), "Vec<")
	element, ok := scalars[strings.TrimSuffix(inner, ">")]
	if !isList {
		return element, ok
	}
	return relay{1, func(d *codec.Decoder, e *codec.Encoder) string {
		values := make([]string, d.ReadLen(element.size))
		e.WriteLen(len(values))
		for i := range values {
			values[i] = element.run(d, e)
		}
		return fmt.Sprint(values)
	}}, ok
}

func TestVectorsOfTheRustCrates(t *testing.T) {
	lines, err := os.ReadFile("testdata/codec-vectors.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	named := map[string]codec.Format{"borsh": codec.Borsh, "bincode": codec.Bincode, "shortvec": codec.CompactU16}
	checked := 0
	for line := range bytes.Lines(lines) {
		var v struct {
			Format, Name, Type, Hex, Reject string
			Value                           any
		}
		if err := json.Unmarshal(line, &v); err != nil {
			t.Fatal(err)
		}
		relay, ok := relayFor(v.Type)
		// Primitives carry NaNs and invalid UTF-8 as they are.
		if !ok || strings.HasPrefix(v.Name, "nan_") || strings.HasPrefix(v.Name, "utf8_") {
			continue
		}
		checked++
		t.Run(v.Format+"/"+v.Name, func(t *testing.T) {
			data, err := hex.DecodeString(v.Hex)
			if err != nil {
				t.Fatal(err)
			}
			if v.Type == "ShortU16" && !strings.HasPrefix(v.Name, "truncated") {
				data = append(data, make([]byte, 1<<22)...) // room for any length
			}
			d, e := codec.NewDecoder(named[v.Format], data), codec.NewEncoder(named[v.Format], nil)
			got := relay.run(d, e)
			if err := d.Finish(); (err != nil) != (v.Reject != "") {
				t.Fatalf("error %v; the crate says %q", err, v.Reject)
			}
			if v.Reject != "" {
				return
			}
			want := fmt.Sprint(v.Value)
			if number, err := strconv.ParseFloat(want, 64); err == nil && v.Type[0] == 'f' {
				want = fmt.Sprint(number)
			}
			if written := hex.EncodeToString(e.Bytes()); got != want || written != v.Hex {
				t.Errorf("read %s and wrote %s, want %s and %s", got, written, want, v.Hex)
			}
		})
	}
	if checked < 60 {
		t.Errorf("only %d vectors were checked", checked)
	}
}
