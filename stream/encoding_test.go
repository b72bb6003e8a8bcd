package stream_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/millrace/millrace/stream"
)

func comesBack[T any](t *testing.T, items ...T) {
	t.Helper()
	bubble(t, func(t *testing.T) {
		var sink memSink[T]
		untilDone(t, stream.Unbatch(stream.Batch(slowly(stream.FromSlice(items), 1100*ms), 9)).To(&sink), &memStore{crashAt: 2, crashAfter: true})
		equal(t, "items", fmt.Sprintf("%#v", sink.visible()), fmt.Sprintf("%#v", items))
	})
}

func TestWhatJSONWouldDamageIsSavedExactly(t *testing.T) {
	comesBack(t, math.NaN(), math.Inf(-1), 0.1)
	comesBack[uint64](t, math.MaxUint64, 1, 2)
	comesBack(t, "\xff", "", "a")
	comesBack(t, []byte{0xff}, []byte{1, 2}, []byte{3})
}

func TestAKeyThatWouldNotComeBackEqualIsRefused(t *testing.T) {
	type key struct{ Parts [1]*int }
	_, err := stream.Dedupe(stream.FromSlice([]key{{}}), same).Count(t.Context(), stream.Checkpoint(new(memStore)))
	wantError(t, err, `stage "dedupe"`, "holds a pointer", "Encoding")
}
