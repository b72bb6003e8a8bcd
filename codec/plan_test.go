package codec

import (
	"errors"
	"reflect"
	"testing"
)

func TestNeighboursAreOneCopyAndFixedTypesNeedNoWalk(t *testing.T) {
	if bigEndianHost {
		t.Skip("each number is reversed here")
	}
	type point struct{ X, Y int32 }
	type record struct {
		A, B   uint64
		Where  [2]point
		Key    [32]byte
		Points []point
	}
	p, err := Borsh.compile(reflect.TypeFor[record]())
	if err != nil || len(p.ops) != 2 || p.ops[0].size != 64 || !p.ops[1].elem.flat {
		t.Errorf("plan %+v, %v", p, err)
	}
	p, err = Borsh.compile(reflect.TypeFor[[100]struct {
		A bool
		B *point
	}]())
	if err != nil || len(p.varying) != 0 || p.fixedSize != 900 {
		t.Errorf("plan %+v, %v", p, err)
	}
}

func TestPlainDataIsRefusedOnABigEndianHost(t *testing.T) {
	defer func(was bool) { bigEndianHost = was }(bigEndianHost)
	bigEndianHost = true
	type unseen uint32
	if _, err := ViewAs[unseen](make([]byte, 8)); !errors.Is(err, ErrUnsupported) {
		t.Errorf("got %v", err)
	}
}
