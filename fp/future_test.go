package fp_test

import (
	"context"
	"errors"
	"io"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace/millrace/fp"
)

// inBubble runs a test on a false clock, and fails it if a goroutine is left.
func inBubble(t *testing.T, name string, test func(*testing.T, context.Context)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) { test(t, context.Background()) })
	})
}

// later settles after that many seconds, unless it is told to stop.
func later(ctx context.Context, seconds int, err error) *fp.Future[int] {
	return fp.NewFuture(ctx, func(ctx context.Context) (int, error) {
		select {
		case <-time.After(time.Duration(seconds) * time.Second):
			return seconds, err
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	})
}

func increment(n int) (int, error) { return n + 1, nil }

var cancelled = fp.Err[int](context.Canceled)

func TestFutureChains(t *testing.T) {
	inBubble(t, "values and errors", func(t *testing.T, ctx context.Context) {
		mend := func(error) (int, error) { return 10, nil }
		same(t, later(ctx, 1, nil).Then(increment).Catch(mend).Result(), fp.Ok(2))
		same(t, later(ctx, 1, io.EOF).Then(increment).Result(), fp.Err[int](io.EOF))
		same(t, later(ctx, 1, io.EOF).Then(increment).Catch(mend).Then(increment).Result(), fp.Ok(11))
		same(t, fp.Then(later(ctx, 1, nil), func(_ context.Context, n int) (string, error) { return strconv.Itoa(n), nil }).Result(), fp.Ok("1"))
	})
	inBubble(t, "every Then fires, and may wait for its parent or a sibling", func(t *testing.T, ctx context.Context) {
		parent := later(ctx, 1, nil)
		first := parent.Then(func(int) (int, error) { return parent.Collect() })
		second := parent.Then(func(int) (int, error) { return first.Then(increment).Collect() })
		same(t, []fp.Result[int]{second.Result(), first.Result(), parent.Then(increment).Result()}, []fp.Result[int]{fp.Ok(2), fp.Ok(1), fp.Ok(2)})
	})
	inBubble(t, "a long chain", func(t *testing.T, ctx context.Context) {
		f := later(ctx, 1, nil)
		for range 100_000 {
			f = f.Then(increment)
		}
		same(t, f.Result(), fp.Ok(100_001))
	})
	inBubble(t, "panics and Goexit", func(t *testing.T, ctx context.Context) {
		_, err := later(ctx, 1, nil).Then(func(int) (int, error) { panic(io.EOF) }).Then(increment).Collect()
		if p, ok := errors.AsType[*fp.PanicError](err); !ok || !errors.Is(err, io.EOF) || !strings.Contains(string(p.Stack), "future_test.go") {
			t.Errorf("got %v", err)
		}
		same(t, later(ctx, 1, nil).Then(func(int) (int, error) { runtime.Goexit(); return 0, nil }).Result().IsError(), true)
	})
}

func TestFutureCancellation(t *testing.T) {
	inBubble(t, "it settles although its function goes on", func(t *testing.T, ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, time.Minute)
		defer cancel()
		release := make(chan int)
		defer close(release)
		stuck := func(context.Context) (int, error) { return <-release, nil }
		byHand, byContext := fp.NewFuture(ctx, stuck), fp.NewFuture(ctx, stuck)
		inThen := later(ctx, 1, nil).Then(func(int) (int, error) { return stuck(ctx) })
		synctest.Wait()
		byHand.Cancel()
		same(t, byHand.Result(), cancelled)
		same(t, []error{byContext.Result().Err(), inThen.Result().Err()}, []error{context.DeadlineExceeded, context.DeadlineExceeded})
		same(t, byContext.Catch(func(error) (int, error) { return 1, nil }).Result(), fp.Ok(1))
		same(t, fp.NewFuture(ctx, func(context.Context) (int, error) { panic("started") }).Result().Err(), context.DeadlineExceeded)
	})
	inBubble(t, "it reaches the work that nothing else needs", func(t *testing.T, ctx context.Context) {
		root := later(ctx, 5, nil)
		cleaned := make(chan error)
		a, b := root.Then(increment), root.Then(increment).Finally(func(_ int, err error) (int, error) {
			cleaned <- err
			return 0, nil
		})
		a.Cancel()
		brief, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		_, err := root.Await(brief)
		same(t, err, context.DeadlineExceeded)
		b.Cancel()
		same(t, []fp.Result[int]{root.Result(), a.Result(), b.Result()}, []fp.Result[int]{cancelled, cancelled, cancelled})
		same(t, <-cleaned, context.Canceled)
	})
	inBubble(t, "it changes nothing once settled", func(t *testing.T, ctx context.Context) {
		f := later(ctx, 1, nil)
		<-f.Done()
		f.Cancel()
		same(t, f.Result(), fp.Ok(1))
	})
}

func TestCombiningFutures(t *testing.T) {
	inBubble(t, "All", func(t *testing.T, ctx context.Context) {
		same(t, fp.All(ctx, later(ctx, 3, nil), later(ctx, 1, nil)).Result(), fp.Ok([]int{3, 1}))
		same(t, fp.All[int](ctx).Result(), fp.Ok([]int{}))
		slow := later(ctx, 9, nil)
		same(t, fp.All(ctx, slow, later(ctx, 1, io.EOF)).Result(), fp.Err[[]int](io.EOF))
		same(t, slow.Result(), cancelled)
		slow = later(ctx, 9, nil)
		fp.All(ctx, slow).Cancel()
		same(t, slow.Result(), cancelled)
	})
	inBubble(t, "Any", func(t *testing.T, ctx context.Context) {
		same(t, fp.Any(ctx, later(ctx, 1, io.EOF), later(ctx, 3, nil), later(ctx, 2, nil)).Result(), fp.Ok(2))
		same(t, fp.Any(ctx, later(ctx, 2, io.EOF), later(ctx, 1, io.ErrShortWrite)).Result().Err(), errors.Join(io.EOF, io.ErrShortWrite))
		same(t, fp.Any[int](ctx).Result().IsError(), true)
	})
	inBubble(t, "Race", func(t *testing.T, ctx context.Context) {
		needed := later(ctx, 2, nil)
		follower := needed.Then(increment)
		same(t, fp.Race(ctx, needed, later(ctx, 1, io.EOF)).Result().Err(), io.EOF)
		same(t, follower.Result(), fp.Ok(3))
		same(t, fp.Race[int](ctx).Result().IsError(), true)
		brief, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		same(t, fp.Race(brief, later(ctx, 9, nil)).Result().Err(), context.DeadlineExceeded)
	})
}

func TestCancellingRacesWithEverything(t *testing.T) {
	for range 2000 {
		ctx, cancel := context.WithCancel(t.Context())
		root := fp.NewFuture(ctx, func(ctx context.Context) (int, error) { return 1, ctx.Err() })
		var all sync.WaitGroup
		all.Go(cancel)
		for i := range 3 {
			all.Add(1)
			all.Go(func() {
				f := root.Then(increment).Finally(func(n int, err error) (int, error) { all.Done(); return n, err })
				if i > 0 {
					f.Cancel()
				}
				if r := f.Result(); r != fp.Ok(2) && r != cancelled {
					t.Errorf("got %v", r)
				}
			})
		}
		all.Wait()
	}
}
