package hot_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace/millrace/hot"
)

func TestCalibrationErrsLow(t *testing.T) {
	first, start := hot.ReadCounter(), time.Now()
	rate := hot.CalibrateTSC(5 * time.Millisecond)
	elapsed := time.Since(start)
	highest := 1.02 * float64(hot.ReadCounter()-first) / float64(elapsed)
	if (rate > 0) != hot.CounterIsInvariant() || rate > highest {
		t.Errorf("the rate is %v, where the counter allows at most %v", rate, highest)
	}
}

func TestCalibrationEndsWhenTheClockStandsStill(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if rate := hot.CalibrateTSC(time.Millisecond); rate != 0 {
			t.Errorf("the rate is %v", rate)
		}
	})
}

func TestATickerTakesTheRateThatItIsGiven(t *testing.T) {
	if hot.NewTSCTickerAt(time.Second, 0).UsesCounter() || hot.NewTSCTickerAt(time.Second, 2.8).UsesCounter() != hot.CounterIsInvariant() {
		t.Error("UsesCounter does not follow the rate and the CPU")
	}
	for _, rate := range []float64{-1, 2800, math.NaN(), math.Inf(1)} {
		func() {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, "cycles in a nanosecond") {
					t.Errorf("a rate of %v: panic = %s", rate, got)
				}
			}()
			hot.NewTSCTickerAt(time.Second, rate)
		}()
	}
}
