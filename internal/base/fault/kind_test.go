package fault

import (
	"errors"
	"fmt"
	"io"
	"testing"
)

func TestAKindChangesNeitherTextNorCause(t *testing.T) {
	err := fmt.Errorf("run a: %w", Invalid.Errorf("reading: %w", io.EOF))
	if KindOf(err) != Invalid || err.Error() != "run a: reading: EOF" || !errors.Is(err, io.EOF) {
		t.Errorf("got %q of kind %d", err, KindOf(err))
	}
	if kind := KindOf(Conflict.Mark(err)); kind != Conflict {
		t.Errorf("the outer kind lost to %d", kind)
	}
	if Invalid.Mark(nil) != nil || KindOf(io.EOF) != 0 || KindOf(nil) != 0 {
		t.Error("a kind came from nowhere")
	}
}
