package fp_test

import (
	"context"
	"io"
	"testing"

	"github.com/samber/mo"

	"github.com/millrace/millrace/fp"
)

// yields measures work, which must return want. The computations are made outside
// it, so that the compiler cannot see through them on either side.
func yields(b *testing.B, name string, want int, work func() int) {
	b.Run(name, func(b *testing.B) {
		b.ReportAllocs()
		for range b.N {
			if got := work(); got != want {
				b.Fatalf("got %d, want %d", got, want)
			}
		}
	})
}

func answer() int { return 42 }

func answerOrError() (int, error) { return 42, nil }

func BenchmarkIO(b *testing.B) {
	ours, theirs := fp.NewIO(answer), mo.NewIO(answer)
	yields(b, "Run/impl=millrace", 42, func() int { return ours.Run() })
	yields(b, "Run/impl=mo", 42, func() int { return theirs.Run() })
	ourEither, theirEither := fp.NewIOEither(answerOrError), mo.NewIOEither(answerOrError)
	yields(b, "Either/impl=millrace", 42, func() int { return ourEither.Run().RightOrEmpty() })
	yields(b, "Either/impl=mo", 42, func() int { return theirEither.Run().RightOrEmpty() })
}

func BenchmarkTask(b *testing.B) {
	ctx := context.Background() // like mo's, these tasks have no context to watch
	ours, theirs := fp.NewIO(answer).ToTask(), mo.NewTaskFromIO(mo.NewIO(answer))
	yields(b, "Run/impl=millrace", 42, func() int { return ours.Run(ctx).Result().OrEmpty() })
	yields(b, "Run/impl=mo", 42, func() int { return theirs.Run().Result().OrEmpty() })
	ourEither := fp.NewTaskEither(func(context.Context) (int, error) { return 0, io.EOF })
	theirEither := mo.NewTaskEither(func() *mo.Future[int] {
		return mo.NewFuture(func(_ func(int), reject func(error)) { reject(io.EOF) })
	})
	yields(b, "Either/impl=millrace", 7, func() int { return ourEither.Run(ctx).Result().OrElse(7) })
	yields(b, "Either/impl=mo", 7, func() int { return theirEither.OrElse(7) })
}

func BenchmarkState(b *testing.B) {
	count := func(state int) (int, int) { return state, state + 1 }
	double := func(state int) int { return 2 * state }
	ours, theirs := fp.NewState(count), mo.NewState(count)
	yields(b, "Run/impl=millrace", 41, func() int {
		value, state := ours.Run(20)
		return value + state
	})
	yields(b, "Run/impl=mo", 41, func() int {
		value, state := theirs.Run(20)
		return value + state
	})
	ourModify, theirModify := fp.ModifyState(double), theirs.Modify(double)
	yields(b, "Modify/impl=millrace", 40, func() int {
		_, state := ourModify.Run(20)
		return state
	})
	yields(b, "Modify/impl=mo", 40, func() int {
		_, state := theirModify.Run(20)
		return state
	})
}

func BenchmarkDo(b *testing.B) {
	measure := func(name string, want int, present bool, err error) {
		ourOption, ourResult := fp.TupleToOption(40, present), fp.TupleToResult(2, err)
		theirOption, theirResult := mo.TupleToOption(40, present), mo.TupleToResult(2, err)
		yields(b, name+"/impl=millrace", want, func() int {
			return fp.Do(func() int { return ourOption.MustGet() + ourResult.MustGet() }).OrElse(-1)
		})
		yields(b, name+"/impl=mo", want, func() int {
			return mo.Do(func() int { return theirOption.MustGet() + theirResult.MustGet() }).OrElse(-1)
		})
	}
	measure("Ok", 42, true, nil)
	measure("None", -1, false, nil)
	measure("Err", -1, true, io.EOF)
}
