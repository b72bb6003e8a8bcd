package hot_test

import (
	"context"
	"runtime"
	"testing"
	"testing/synctest"

	"github.com/millrace/millrace/hot"
)

func TestFlag(t *testing.T) {
	var flag hot.Flag
	if flag.Done() {
		t.Fatal("the zero Flag is done")
	}
	reason := ""
	go func() {
		reason = "enough"
		flag.Cancel()
	}()
	for !flag.Done() {
		runtime.Gosched()
	}
	if reason != "enough" {
		t.Error("a write before Cancel is not visible after Done")
	}
	if flag.Reset(); flag.Done() {
		t.Error("done after Reset")
	}
}

func TestFlagFollowsAContextUntilStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // which fails if a goroutine is left behind
		ctx, cancel := context.WithCancel(t.Context())
		var watching, stopped, late, forgotten hot.Flag
		defer watching.Watch(ctx)()
		stop := stopped.Watch(ctx)
		stop()
		stop()
		forgotten.Watch(context.Background())
		if synctest.Wait(); watching.Done() {
			t.Error("done before the context ended")
		}
		cancel()
		if late.Watch(ctx); !late.Done() {
			t.Error("an ended context did not cancel the flag at once")
		}
		if synctest.Wait(); !watching.Done() || stopped.Done() || forgotten.Done() {
			t.Errorf("watching %v, stopped %v, forgotten %v", watching.Done(), stopped.Done(), forgotten.Done())
		}
	})
}

func TestResetHoldsAfterWatchHasStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var flag hot.Flag
		for range 100 {
			ctx, cancel := context.WithCancel(t.Context())
			stop := flag.Watch(ctx)
			cancel()
			stop()
			flag.Reset()
			if synctest.Wait(); flag.Done() {
				t.Fatal("the old context cancelled the flag after Reset")
			}
		}
	})
}

func TestCancelersAgree(t *testing.T) {
	for _, flag := range []hot.Canceler{new(hot.Flag), hot.NewContextFlag(t.Context())} {
		if allocs := testing.AllocsPerRun(10, func() { flag.Done() }); allocs != 0 || flag.Done() {
			t.Errorf("%T: %v allocations, done %v", flag, allocs, flag.Done())
		}
		if flag.Cancel(); !flag.Done() {
			t.Errorf("%T is not done after Cancel", flag)
		}
	}
}
