package stream_test

import (
	"context"
	"fmt"
	"math"
	"testing"

	"github.com/millrace/millrace/stream"
)

// comesBack makes each value the state of a key, and reads it after a crash.
func comesBack[T any](t *testing.T, values ...T) {
	t.Helper()
	bubble(t, func(t *testing.T) {
		var sink memSink[string]
		key := func(n int) int { return n % len(values) }
		shown := stream.MapKeyed(slowly(stream.FromSlice(upTo(2*len(values))), 1100*ms), key, func(_ context.Context, state T, n int) (T, string, error) {
			if n < len(values) {
				state = values[n]
			}
			return state, fmt.Sprintf("%#v", state), nil
		})
		untilDone(t, shown.To(&sink), &memStore{crashAt: 2, crashAfter: true})
		want(t, sink.visible()[len(values):], sink.visible()[:len(values)]...)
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
	_, err := stream.Dedupe(stream.FromSlice(upTo(1)), func(int) key { return key{} }).Count(t.Context(), stream.Checkpoint(new(memStore)))
	wantError(t, err, `stage "dedupe"`, "holds a pointer", "Encoding")
}
