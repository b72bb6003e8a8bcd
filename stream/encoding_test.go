package stream_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/millrace/millrace/fp"
	"github.com/millrace/millrace/internal/testutil/check"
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
	check.Error(t, err, `stage "dedupe"`, "holds a pointer", "Encoding")
}

func foldsTo[S any](t *testing.T, state S) error {
	_, err := stream.Reduce(stream.FromSlice(upTo(1)), state, func(s S, _ int) S { return s }).
		Collect(t.Context(), stream.Checkpoint(new(memStore)))
	return err
}

func TestStateHiddenByAMarshallerIsRefused(t *testing.T) {
	type total struct{ sum int }
	type stamped struct {
		time.Time
		Sum int
	}
	check.Error(t, foldsTo(t, fp.Some(total{sum: 1})), "sum is unexported", "Encoding")
	check.Error(t, foldsTo(t, stamped{}), "would lose its field Sum", "Encoding")
	check.Error(t, foldsTo(t, fp.Some([]int(nil))), "holds nil or None")
	comesBack(t, fp.Some(7), fp.None[int](), fp.Some(0))
}

func TestAFieldThatIsNotUTF8IsNotSavedAsAnother(t *testing.T) {
	type entry struct {
		Path string
		Raw  json.RawMessage
	}
	check.Error(t, foldsTo(t, entry{Path: "caf\xe9", Raw: json.RawMessage(`"\ufffd"`)}), "not UTF-8", "Encoding")
	comesBack(t, entry{"caf\ufffd", json.RawMessage(`1`)}, entry{`\ufffd`, json.RawMessage(`2`)}, entry{"", json.RawMessage(`"\ufffd"`)})
}

func TestKeyedStateAfterAFailureIsTheSameWithAndWithoutACrash(t *testing.T) {
	type state struct {
		Plain   int
		InPlace map[string]int
	}
	sum := func(_ context.Context, s state, n int) (state, string, error) {
		if s.InPlace == nil {
			s.InPlace = map[string]int{}
		}
		s.Plain += n
		s.InPlace["sum"] += n
		if n == 2 {
			return s, "", errors.New("no")
		}
		return s, fmt.Sprint(s.Plain, s.InPlace["sum"]), nil
	}
	for _, workers := range []int{1, 2} {
		for crashAt := 2; crashAt <= 4; crashAt++ {
			bubble(t, func(t *testing.T) {
				var sink memSink[string]
				items := slowly(stream.FromSlice([]int{1, 2, 4}), 2100*ms)
				sums := stream.MapKeyed(items, func(int) int { return 0 }, sum, stream.SkipErrors(), stream.Workers(workers))
				untilDone(t, sums.To(&sink), &memStore{crashAt: crashAt, crashAfter: true})
				want(t, sink.visible(), "1 1", "5 7")
			})
		}
	}
}
