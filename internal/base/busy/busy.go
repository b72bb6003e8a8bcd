// Package busy waits for a SQLite file that another connection has locked.
// SQLite's own waiting gives up at a fixed time, knows no context, and is
// skipped where two connections race to set a file up.
package busy

import (
	"context"
	"time"
)

// Retry calls f until it returns something that isBusy does not claim. If ctx
// ends first, it returns the last error, which isBusy did claim.
func Retry(ctx context.Context, isBusy func(error) bool, f func() error) error {
	for pause := 50 * time.Microsecond; ; pause = min(2*pause, 5*time.Millisecond) {
		err := f()
		if !isBusy(err) {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(pause):
		}
	}
}
