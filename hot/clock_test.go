package hot_test

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace/millrace/hot"
)

func TestClockKeepsAReadingForItsResolution(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start, clock := time.Now(), hot.NewClock(100)
		for _, step := range []struct{ at, want time.Duration }{{30, 30}, {129, 30}, {130, 130}, {200, 130}, {9999, 9999}} {
			time.Sleep(step.at - time.Since(start))
			synctest.Wait()
			if got := clock.Now().Sub(start); got != step.want {
				t.Errorf("at %v the clock reads %v, want %v", step.at, got, step.want)
			}
		}
		if allocs := testing.AllocsPerRun(100, func() { clock.Now() }); allocs != 0 {
			t.Errorf("%v allocations", allocs)
		}
	})
}

func TestClockIsNeverAheadAndNeverGoesBack(t *testing.T) {
	clock := hot.NewClock(time.Microsecond)
	var readers sync.WaitGroup
	for range 4 {
		readers.Go(func() {
			var last time.Time
			for changes := 0; changes < 5; {
				now := clock.Now()
				if now.Before(last) || now.After(time.Now()) {
					t.Errorf("%v follows %v", now, last)
					return
				}
				if now.After(last) {
					last = now
					changes++
				}
			}
		})
	}
	readers.Wait()
}
