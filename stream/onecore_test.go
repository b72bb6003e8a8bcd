package stream_test

import (
	"testing"
	"time"

	"github.com/millrace/millrace/stream"
)

// AllocsPerRun leaves one core. Each barrier allocates, so the count tells how many went by before the reader had its turn.
func TestUnceasingCheckpointsLeaveASourceItsTurnOnOneCore(t *testing.T) {
	allocations := testing.AllocsPerRun(20, func() {
		job := stream.From[int](&memSource[int]{items: upTo(3)}).To(new(memSink[int]))
		run(t, job, stream.Checkpoint(new(memStore)), stream.CheckpointEvery(time.Nanosecond))
	})
	if allocations > 3000 {
		t.Errorf("a job of three items has made %.0f allocations", allocations)
	}
}
