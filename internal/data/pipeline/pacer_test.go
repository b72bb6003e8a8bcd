package pipeline

import (
	"testing"
	"time"

	"github.com/millrace/millrace/internal/data/spill"
)

func TestCheckpointsAreSpacedByTheirCost(t *testing.T) {
	store := new(spill.Store)
	p := pacer{quickestCommit: 10 * time.Millisecond, bytesPerSecond: 100 << 20}
	for _, c := range []struct {
		moreBytes int
		want      time.Duration
	}{{0, 90 * time.Millisecond}, {50 << 20, 4590 * time.Millisecond}, {1 << 30, 9090 * time.Millisecond}} {
		store.NoteUnsaved(c.moreBytes)
		if got := p.leastInterval([]*spill.Store{store}); got != c.want {
			t.Errorf("with %d bytes: got %v, want %v", store.Unsaved(), got, c.want)
		}
	}
}
