package stream_test

import (
	"context"
	"errors"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/stream"
)

// statefulStreams have each kind of state that a frame holds.
var statefulStreams = []func(stream.Stream[int]) stream.Stream[int]{
	func(s stream.Stream[int]) stream.Stream[int] { return stream.Scan(stream.Dedupe(s, lastDigit), 0, add) },
	func(s stream.Stream[int]) stream.Stream[int] { return stream.Dedupe(s, lastDigit, stream.MaxKeys(4)) },
	func(s stream.Stream[int]) stream.Stream[int] { return stream.Unbatch(stream.Batch(s, 7)) },
	func(s stream.Stream[int]) stream.Stream[int] { return stream.Unbatch(stream.SlidingBatch(s, 5, 2)) },
	func(s stream.Stream[int]) stream.Stream[int] {
		return stream.Unbatch(stream.ChunkBy(s, func(n int) int { return n / 5 }))
	},
	func(s stream.Stream[int]) stream.Stream[int] {
		return stream.MapKeyed(s, lastDigit, func(_ context.Context, sum, n int) (int, int, error) {
			return sum + n, sum, nil
		})
	},
	func(s stream.Stream[int]) stream.Stream[int] {
		return stream.Expand(s, pure(func(n int) []int { return []int{n / 2} }), stream.VisitOnce(same[int]))
	},
	sumsOver(stream.Sliding(6*time.Second, 2*time.Second)),
	sumsOver(stream.Session(3 * time.Second)),
}

func lastDigit(n int) int { return n % 10 }

func sumsOver(windows stream.Windows) func(stream.Stream[int]) stream.Stream[int] {
	return func(s stream.Stream[int]) stream.Stream[int] {
		byItem := stream.EventTime(func(n int) time.Time { return time.Unix(int64(n), 0) }, 2*time.Second)
		sums := stream.Window(s, windows, func(n int) int { return n % 2 }, add, byItem, stream.SkipErrors())
		return stream.Map(sums, pure(func(w stream.Windowed[int, int]) int { return w.Value }))
	}
}

// A job goes on from its checkpoint to the result of one that never stopped. If the last frame has
// been changed where no checksum tells, the job ends or is refused, and does not panic.
func FuzzCheckpoints(f *testing.F) {
	for which := range statefulStreams {
		f.Add(uint8(which), uint8(which), uint16(0), uint8(0), []byte{})
		f.Add(uint8(which), uint8(2), uint16(3), uint8(1), []byte{0xff, 0xff, 0xff, 0x7f})
	}
	f.Fuzz(func(t *testing.T, which, crashAt uint8, fromEnd uint16, dropped uint8, inserted []byte) {
		bubble(t, func(t *testing.T) {
			items := statefulStreams[int(which)%len(statefulStreams)](slowly(stream.FromSlice(upTo(14)), 700*ms))
			store, sink := &memStore{crashAt: 3 + int(crashAt%4)}, new(memSink[int])
			_, err := items.To(sink).Run(t.Context(), stream.Checkpoint(store))
			equal(t, "crashed", errors.Is(err, errCrash), true)

			last := &store.frames[len(store.frames)-1]
			end := len(*last) - int(fromEnd)%len(*last)
			*last = slices.Replace(*last, max(end-int(dropped), 0), end, inserted...)
			store.crashAt = 0
			_, err = items.To(sink).Run(t.Context(), stream.Checkpoint(store))
			if panicked, ok := errors.AsType[*stream.PanicError](err); ok {
				t.Fatalf("%v\n%s", panicked, panicked.Stack)
			}
			if dropped == 0 && len(inserted) == 0 {
				check.OK(t, err)
				want(t, sink.visible(), collect(t, items)...)
			}
		})
	})
}

// A changed checkpoint file is refused, unless the change could be a torn last record. It never gives other frames.
func FuzzCheckpointFile(f *testing.F) {
	f.Add(uint8(0), []byte{}, uint8(0))
	f.Add(uint8(21), []byte{1}, uint8(0))
	f.Add(uint8(60), []byte{0xff, 0, 3}, uint8(0))
	f.Add(uint8(90), []byte{8}, uint8(4))
	var whole []byte
	var path string
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, at uint8, flips []byte, cut uint8) {
		if whole == nil {
			path, whole = writeLog(t, dir)
		}
		data, start := slices.Clone(whole), int(at)%len(whole)
		for i, flip := range flips[:min(len(flips), len(data)-start)] {
			data[start+i] ^= flip
		}
		data = data[:len(data)-int(cut)%len(data)]
		check.OK(t, os.WriteFile(path, data, 0o600))
		frames, err := framesIn(t, dir)
		endIsWhole := len(data) == len(whole) && slices.Equal(data[len(data)-lastRecord:], whole[len(data)-lastRecord:])
		switch isWhole := slices.Equal(data, whole); {
		case isWhole:
			want(t, frames, "full", "first", "second")
		case err != nil, endIsWhole:
			check.Error(t, err, path)
		default:
			want(t, frames, []string{"full", "first"}[:max(len(frames), 1)]...)
		}
	})
}
