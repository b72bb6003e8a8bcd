package step_test

import (
	"bytes"
	"errors"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/millrace/millrace/stream"
)

var fuzzedStages = []string{
	`{check: {dear: price < 400}}, {limit: 25}`,
	`{dedupe: region}`,
	`{sort: [region, -price]}`,
	`{aggregate: {by: region, values: {s: sum(price / 7), t: sum(price), m: max(note), d: count_distinct(status), q: median(price)}}}`,
	`{aggregate: {values: {n: count(), z: last(note)}, window: {size: 25s, time: id}}}`,
	`{top: {n: 2, order: [-quantity], by: [region]}}`,
}

// A step goes on from its checkpoint to the output of one that never stopped. If a position, a token or
// a stage's state has been changed where no checksum tells, the step ends or is refused, and does not panic.
func FuzzStepCheckpoints(f *testing.F) {
	for which := range fuzzedStages {
		f.Add(uint8(which), uint16(0), []byte{})
		f.Add(uint8(which), uint16(150), []byte{0xff, 0xff})
	}
	f.Add(uint8(2), uint16(124), []byte{0xff, 0xff})
	inputs := someOrders(f, 30)
	f.Fuzz(func(t *testing.T, which uint8, fromEnd uint16, written []byte) {
		synctest.Test(t, func(t *testing.T) {
			job := `from: {csv: in.csv}, stages: [` + fuzzedStages[int(which)%len(fuzzedStages)] + `],
				to: {csv: out}, on_bad_row: {to: {csv: bad}}, checkpoint_every: 1ns`
			b, store := newBench(t, inputs), &crashingStore{left: 2}
			slowed(b, store)
			b.env.ChunkSize = 300
			if _, err := b.run(job); !errors.Is(err, errCrash) {
				t.Fatalf("got %v, want a crash", err)
			}
			last := store.frames[len(store.frames)-1]
			before := slices.Clone(last)
			copy(last[len(last)-1-int(fromEnd)%len(last):], written)

			store.left = 1 << 30
			_, err := b.run(job)
			if _, panicked := errors.AsType[*stream.PanicError](err); panicked {
				t.Fatalf("%+v", err)
			}
			if bytes.Equal(last, before) {
				calm := newBench(t, inputs)
				calm.mustRun(job)
				wantText(t, b.read("out"), calm.read("out"))
			}
		})
	})
}
