package codec_test

import (
	"bytes"
	"io"
	"testing"

	"github.com/millrace/millrace/codec"
)

type account struct {
	Balance uint64
	Rate    float32
	Owner   [3]byte
	Kind    int8
}

func TestPlainData(t *testing.T) {
	v, buf := account{1, 1.5, [3]byte{2, 3, 4}, -1}, make([]byte, 32)
	want, _ := codec.Marshal(codec.Borsh, &v)
	if n, err := codec.MarshalPOD(buf[1:], &v); !bytes.Equal(buf[1:1+n], want) || err != nil {
		t.Fatalf("wrote %x, %v", buf, err)
	}
	var back account
	if err := codec.UnmarshalPOD(buf[1:], &back); back != v || err != nil {
		t.Errorf("read %+v, %v", back, err)
	}
	view, err := codec.ViewAs[account](buf[8:])
	if err != nil {
		t.Fatal(err)
	}
	if *view = v; !bytes.Equal(buf[8:24], want) {
		t.Errorf("the view did not patch the bytes: %x", buf)
	}
	wantError(t, errorOf(codec.ViewAs[account](buf[1:])), codec.ErrMisaligned, "UnmarshalPOD")
	wantError(t, errorOf(codec.ViewAs[account](buf[:15])), io.ErrUnexpectedEOF, "16 bytes")
	wantError(t, codec.UnmarshalPOD(buf[:15], &back), io.ErrUnexpectedEOF, "16 bytes")
	wantError(t, errorOf(codec.MarshalPOD(buf[:15], &v)), io.ErrShortBuffer, "16 bytes")
	wantError(t, codec.UnmarshalPOD(buf, (*account)(nil)), codec.ErrUnsupported, "not nil")
}

func refusedAsPlain[T any](t *testing.T, want string) {
	t.Helper()
	buf := make([]byte, 64)
	wantError(t, errorOf(codec.MarshalPOD(buf, new(T))), codec.ErrUnsupported, want)
	wantError(t, codec.UnmarshalPOD(buf, new(T)), codec.ErrUnsupported, want)
	wantError(t, errorOf(codec.ViewAs[T](buf)), codec.ErrUnsupported, want)
}

func TestWhatIsNotPlainDataIsRefused(t *testing.T) {
	refusedAsPlain[small](t, "small.B: unsupported type: string is not plain")
	refusedAsPlain[[2]*uint8](t, "*uint8 is not plain")
	refusedAsPlain[int](t, "int is not plain")
	refusedAsPlain[unit](t, "no bytes")
	refusedAsPlain[struct{ _ [1]bool }](t, "not every byte is a bool")
	refusedAsPlain[struct {
		A uint8
		B uint32
	}](t, "B: unsupported type: 3 bytes of padding come before it")
	refusedAsPlain[struct {
		A uint32
		B uint16
	}](t, "2 bytes of padding end it")
}
