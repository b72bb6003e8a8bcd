package codec_test

import (
	"bytes"
	"io"
	"slices"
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
	wantError(t, errorOf(codec.ViewSliceAs[T](nil)), codec.ErrUnsupported, want)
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

func TestViewSliceAs(t *testing.T) {
	want, buf := [2]account{{Balance: 1}, {Kind: -1}}, make([]byte, 64)
	if _, err := codec.MarshalInto(codec.Borsh, buf, &want); err != nil {
		t.Fatal(err)
	}
	view, err := codec.ViewSliceAs[account](buf[:32])
	if err != nil || !slices.Equal(view, want[:]) || cap(view) != 2 {
		t.Fatalf("got %v, %v", view, err)
	}
	if view[1].Balance = 7; buf[16] != 7 {
		t.Errorf("the view did not patch the bytes: %x", buf)
	}
	if none, err := codec.ViewSliceAs[account](buf[1:1]); none != nil || err != nil {
		t.Errorf("no bytes gave %v, %v", none, err)
	}
	wantError(t, errorOf(codec.ViewSliceAs[account](buf[1:33])), codec.ErrMisaligned, "multiple of")
	wantError(t, errorOf(codec.ViewSliceAs[account](buf[:35])), io.ErrUnexpectedEOF, "at byte 32: unexpected EOF: the last codec_test.account has 3 of its 16")
}
