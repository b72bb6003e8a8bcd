package codec_test

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/millrace/millrace/codec"
)

// A subject has the generic functions for one type, so that a table can hold it.
type subject struct {
	fresh     func() any
	marshal   func(codec.Format, any) ([]byte, error)
	unmarshal func(codec.Format, []byte, any, ...codec.Option) error
}

func of[T any]() subject {
	return subject{
		func() any { return new(T) },
		func(f codec.Format, v any) ([]byte, error) { return marshalEveryWay(f, v.(*T)) },
		func(f codec.Format, data []byte, v any, opts ...codec.Option) error {
			return codec.Unmarshal(f, data, v.(*T), opts...)
		},
	}
}

// marshalEveryWay is Marshal, and panics unless its kin agree with it.
func marshalEveryWay[T any](f codec.Format, v *T) ([]byte, error) {
	out, err := codec.Marshal(f, v)
	appended, appendErr := codec.Append(f, []byte{9}, v)
	fixed := make([]byte, len(out))
	n, intoErr := codec.MarshalInto(f, fixed, v)
	var written bytes.Buffer
	encodeErr := codec.NewEncoderTo(f, &written).Encode(*v)
	size, sizeErr := codec.Size(f, v)
	for _, other := range []error{appendErr, intoErr} {
		if fmt.Sprint(other) != fmt.Sprint(err) {
			panic(fmt.Sprintf("Marshal says %v, and another %v", err, other))
		}
	}
	if !bytes.Equal(appended, append([]byte{9}, out...)) || !bytes.Equal(fixed[:n], out) || !bytes.Equal(written.Bytes(), out) ||
		err == nil && (size != len(out) || sizeErr != nil || encodeErr != nil) {
		panic(fmt.Sprintf("Marshal %x, Append %x, MarshalInto %x, Encode %x %v, Size %d %v", out, appended, fixed, &written, encodeErr, size, sizeErr))
	}
	return out, err
}

func unhex(t testing.TB, text string) []byte {
	t.Helper()
	b, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	if err != nil {
		t.Fatal(err)
	}
	return b
}

// wire checks that v and the bytes turn into each other, and that no shorter
// input is accepted.
func wire[T any](t *testing.T, f codec.Format, v T, want string) {
	t.Helper()
	data := unhex(t, want)
	if got, err := marshalEveryWay(f, &v); !bytes.Equal(got, data) || err != nil {
		t.Errorf("%v: %+v became %x, %v; want %s", f, v, got, err, want)
	}
	var back T
	if err := codec.Unmarshal(f, data, &back); err != nil || !reflect.DeepEqual(back, v) {
		t.Errorf("%v: %s became %+v, %v; want %+v", f, want, back, err, v)
	}
	for n := range data {
		if err := codec.Unmarshal(f, data[:n], new(T)); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("%v: %s cut to %d bytes: %v", f, want, n, err)
		}
	}
}

func wantError(t *testing.T, err, kind error, text string) {
	t.Helper()
	if _, placed := errors.AsType[*codec.Error](err); !placed || kind != nil && !errors.Is(err, kind) || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v\nwant %v with %q", err, kind, text)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func allocatedBy(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}
