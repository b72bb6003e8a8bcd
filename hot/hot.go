// Package hot has the parts of loops that run millions of times a second: a
// cancel [Flag], a [Ticker] and a [Clock] that cost one load each, a [Ring] between
// two goroutines that takes no lock, a [MultiRing] for many producers, and a [Pool]
// that reuses its goroutines. None allocates per use.
//
// Flags, tickers and rings are polled, which suits a goroutine that has other
// work to do. A goroutine that would only wait is better off blocked on a
// channel, a context or a ring's Wait methods: polling would burn a core.
//
// [Canceler], [Periodic] and [Queue] cover both these types and the standard
// library's forms, so that a program can swap one for the other and measure.
//
// A size or an interval that is not positive is a programming error, and
// constructors panic on it, as make and time.NewTicker do.
package hot

import (
	"errors"
	"fmt"
	"time"
)

// ErrClosed is the error of using a [Pool] or a ring that has been closed.
var ErrClosed = errors.New("hot: closed")

func mustBePositive[N int | time.Duration](what string, n N) {
	if n <= 0 {
		panic(fmt.Sprintf("hot: %s must be positive, not %v", what, n))
	}
}
