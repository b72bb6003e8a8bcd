package busy

import (
	"context"
	"errors"
	"io"
	"testing"
	"testing/synctest"
	"time"
)

func TestRetryEndsWithTheLockOrTheContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		locked, calls := errors.New("locked"), 0
		isBusy := func(err error) bool { return errors.Is(err, locked) }
		err := Retry(t.Context(), isBusy, func() error {
			calls++
			return []error{locked, locked, io.EOF}[calls-1]
		})
		if !errors.Is(err, io.EOF) {
			t.Errorf("got %v after %d calls", err, calls)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := Retry(ctx, isBusy, func() error { return locked }); !isBusy(err) {
			t.Errorf("got %v", err)
		}
	})
}
