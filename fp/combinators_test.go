package fp_test

import (
	"context"
	"errors"
	"io"
	"math"
	"reflect"
	"slices"
	"strconv"
	"testing"

	"github.com/millrace/millrace/fp"
)

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func double(n int) int { return 2 * n }

func TestOptionCombinators(t *testing.T) {
	two, none := fp.Some(2), fp.None[int]()
	halve := func(n int) (int, bool) { return n / 2, n%2 == 0 }
	nine := func() (int, bool) { return 9, true }
	same(t, []fp.Option[int]{two.Map(halve), two.Map(halve).Map(halve), none.Map(halve)}, []fp.Option[int]{fp.Some(1), none, none})
	same(t, []fp.Option[int]{two.MapNone(nine), two.Match(halve, nine), none.Match(halve, nine)}, []fp.Option[int]{two, fp.Some(1), fp.Some(9)})
	same(t, []fp.Option[int]{two.MapValue(double), none.MapValue(double), none.Or(two), two.Or(fp.Some(3))}, []fp.Option[int]{fp.Some(4), none, two, two})
	same(t, []fp.Option[int]{two.FlatMap(fp.Some), none.FlatMap(fp.Some), fp.EmptyableToOption(0), fp.EmptyableToOption(2)}, []fp.Option[int]{two, none, none, two})
	same(t, two.Filter(func(n int) bool { return n > 2 }), none)
	same(t, fp.MapOption(two, strconv.Itoa), fp.Some("2"))
	same(t, fp.MatchOption(none, strconv.Itoa, func() string { return "-" }), "-")
	same(t, []fp.Result[int]{fp.OptionToResult(two, io.EOF), fp.OptionToResult(none, io.EOF)}, []fp.Result[int]{fp.Ok(2), fp.Err[int](io.EOF)})
	same(t, slices.Concat(slices.Collect(two.All()), slices.Collect(none.All())), []int{2})
	same(t, slices.Collect(fp.Somes(slices.Values([]fp.Option[int]{none, two, fp.Some(0)}))), []int{2, 0})
}

func TestResultCombinators(t *testing.T) {
	two, failed := fp.Ok(2), fp.Err[int](io.EOF)
	fail, mend := func(int) (int, error) { return 1, io.EOF }, func(error) (int, error) { return 2, nil }
	same(t, []fp.Result[int]{two.Match(fail, mend), failed.Match(fail, mend), two.MapErr(mend)}, []fp.Result[int]{failed, two, two})
	same(t, []fp.Result[int]{two.MapValue(double), failed.MapValue(double), failed.FlatMap(fp.Ok)}, []fp.Result[int]{fp.Ok(4), failed, failed})
	same(t, fp.MapResult(two, strconv.Itoa), fp.Ok("2"))
	same(t, fp.MatchResult(failed, strconv.Itoa, error.Error), "EOF")
	same(t, failed.ToEither(), fp.Left[error, int](io.EOF))
	same(t, errors.Is(fp.Errf[int]("a: %w", io.EOF).Err(), io.EOF), true)
	same(t, slices.Concat(slices.Collect(two.All()), slices.Collect(failed.All())), []int{2})
	same(t, fp.CollectResults(slices.Values([]fp.Result[int]{two, two})), fp.Ok([]int{2, 2}))
	same(t, fp.CollectResults(slices.Values([]fp.Result[int]{two, failed})), fp.Err[[]int](io.EOF))
}

func TestEither(t *testing.T) {
	left, right := fp.Left[int, int](1), fp.Right[int](2)
	same(t, []int{left.MustLeft(), left.LeftOrElse(9), left.RightOrElse(9), left.RightOrEmpty()}, []int{1, 1, 9, 0})
	same(t, []int{right.MustRight(), right.RightOrElse(9), right.LeftOrElse(9), right.Swap().MustLeft()}, []int{2, 2, 9, 2})
	same(t, []bool{left.IsLeft(), left.IsRight(), right.IsLeft(), right.IsRight()}, []bool{true, false, false, true})
	same(t, []fp.Option[int]{fp.TupleToOption(left.Left()), fp.TupleToOption(left.Right()), fp.TupleToOption(right.Left()), fp.TupleToOption(right.Right())}, []fp.Option[int]{fp.Some(1), {}, {}, fp.Some(2)})
	same(t, []fp.Result[int]{fp.Do(left.MustRight), fp.Do(right.MustLeft)}, slices.Repeat([]fp.Result[int]{fp.Err[int](fp.ErrOtherArm)}, 2))
	same(t, []bool{right.Equal(right), right.Equal(right.Swap()), right.Equal(left.Swap())}, []bool{true, false, false})
	var seen []int
	note := func(n int) { seen = append(seen, n) }
	left.ForEach(note, nil)
	right.ForEach(nil, note)
	fp.Ok(3).ForEach(note)
	fp.None[int]().ForEach(note)
	same(t, seen, []int{1, 2, 3})
	same(t, fp.MapLeft(left, strconv.Itoa), fp.Left[string, int]("1"))
	same(t, fp.MapLeft(right, strconv.Itoa), fp.Right[string](2))
	same(t, fp.MapRight(right, strconv.Itoa), fp.Right[int]("2"))
	same(t, []fp.Either[int, int]{left.MapLeft(fp.Right), left.MapRight(fp.Right), right.Match(fp.Right, fp.Left)}, []fp.Either[int, int]{fp.Right[int](1), left, right.Swap()})
	same(t, slices.Concat(slices.Collect(left.All()), slices.Collect(right.All())), []int{2})
}

type five = fp.Either5[int, int, int, int, int]

func TestEveryArm(t *testing.T) {
	arms := []func(int) five{
		fp.NewEither5Arg1[int, int, int, int, int],
		fp.NewEither5Arg2[int, int, int, int, int],
		fp.NewEither5Arg3[int, int, int, int, int],
		fp.NewEither5Arg4[int, int, int, int, int],
		fp.NewEither5Arg5[int, int, int, int, int],
	}
	for arm, with := range arms {
		e, want := with(7), make([]int, 5)
		want[arm] = 7
		a, b, c, d, last := e.Unpack()
		same(t, []int{a, b, c, d, last}, want)
		same(t, []int{e.Arg1OrElse(0), e.Arg2OrEmpty(), e.Arg3OrElse(0), e.Arg4OrEmpty(), e.Arg5OrElse(0)}, want)
		same(t, slices.Index([]bool{e.IsArg1(), e.IsArg2(), e.IsArg3(), e.IsArg4(), e.IsArg5()}, true), arm)
		same(t, e.Match(arms[1], arms[2], arms[3], arms[4], arms[0]), arms[(arm+1)%5](7))
		same(t, fp.MapEither5Arg3(e, double) == e, arm != 2)
		same(t, []bool{e.Equal(with(7)), e.Equal(with(8)), with(0).Equal(arms[(arm+1)%5](0))}, []bool{true, false, false})
		checkJSON(t, e, `{"arg`+strconv.Itoa(arm+1)+`":7}`)
		roundTrip(t, e, arms[(arm+1)%5](1), []byte{byte(arm), 3, 4, 0, 14})
	}
}

func agreesWithDeepEqual[T any](t *testing.T, values ...T) {
	t.Helper()
	for _, a := range values {
		for _, b := range values {
			want := reflect.DeepEqual(a, b)
			got := []bool{fp.Some(a).Equal(fp.Some(b)), fp.Ok(a).Equal(fp.Ok(b)), fp.Left[T, int](a).Equal(fp.Left[T, int](b)), fp.Set(a).Equal(fp.Set(b))}
			if slices.Contains(got, !want) || fp.Some(a).Equal(fp.None[T]()) || fp.Ok(a).Equal(fp.Err[T](io.EOF)) {
				t.Errorf("%v and %v: %v, want %v", a, b, got, want)
			}
		}
	}
}

type point struct {
	X, Y int
	Name string
}

func TestEqual(t *testing.T) {
	agreesWithDeepEqual(t, 0, 1)
	agreesWithDeepEqual(t, "", "a")
	agreesWithDeepEqual(t, 0, math.NaN())
	agreesWithDeepEqual(t, point{}, point{Name: "a"})
	agreesWithDeepEqual(t, nil, new(1), new(1), new(2))
	agreesWithDeepEqual(t, [1]*int{new(1)}, [1]*int{new(1)})
	agreesWithDeepEqual(t, nil, []int{}, []int{1})
	agreesWithDeepEqual(t, struct{ V any }{[]int{1}}, struct{ V any }{1})
	agreesWithDeepEqual[any](t, nil, 1, map[int]int{})
	same(t, fp.Err[int](errors.New("a")).Equal(fp.Err[int](errors.New("a"))), true)
}

func TestDo(t *testing.T) {
	same(t, fp.Do(func() int { return fp.Some(1).MustGet() + fp.Ok(2).MustGet() }), fp.Ok(3))
	same(t, fp.Do(fp.None[int]().MustGet), fp.Err[int](fp.ErrNone))
	same(t, fp.Do(fp.Err[int](io.EOF).MustGet), fp.Err[int](io.EOF))
	same(t, fp.Do(five{}.MustArg2), fp.Err[int](fp.ErrOtherArm))
	same(t, panicOf(func() { fp.Do(func() int { panic(io.EOF) }) }), io.EOF)
}

func TestStateLaws(t *testing.T) {
	type step = fp.State[int, struct{}]
	equivalent := func(a, b fp.State[int, int]) {
		t.Helper()
		for start := range 3 {
			valueA, endA := a.Run(start)
			valueB, endB := b.Run(start)
			same(t, [2]int{valueA, endA}, [2]int{valueB, endB})
		}
	}
	then := func(first step, second fp.State[int, int]) fp.State[int, int] {
		return fp.FlatMapState(first, func(struct{}) fp.State[int, int] { return second })
	}
	get, five := fp.GetState[int](), fp.ReturnState[int](5)
	equivalent(then(fp.PutState(5), get), then(fp.PutState(5), five))
	equivalent(then(fp.FlatMapState(get, fp.PutState), five), five)
	equivalent(then(fp.PutState(1), then(fp.PutState(2), get)), then(fp.PutState(2), get))
	equivalent(fp.FlatMapState(get, func(int) fp.State[int, int] { return get }), get)
	equivalent(then(fp.ModifyState(double), fp.MapState(get, double)), fp.NewState(func(n int) (int, int) { return 4 * n, 2 * n }))
}

func TestEffectsAreLazyAndRepeatable(t *testing.T) {
	calls, ctx := 0, t.Context()
	count := fp.NewIO(func() int { calls++; return calls })
	twice := fp.MapIO(fp.FlatMapIO(count, func(int) fp.IO[int] { return count }), double)
	task := fp.MapTask(fp.FlatMapTask(count.ToTask(), func(int) fp.Task[int] { return twice.ToTask() }), strconv.Itoa)
	same(t, calls, 0)
	same(t, []int{twice.Run(), twice.Run()}, []int{4, 8})
	same(t, task.Run(ctx).Result(), fp.Ok("14"))

	parse := func(text string) fp.IOEither[int] { return func() (int, error) { return strconv.Atoi(text) } }
	failing := fp.NewIOEither(func() (string, error) { return "1", io.EOF })
	same(t, fp.MapIOEither(parse("2"), double).Run(), fp.Right[error](4))
	same(t, fp.FlatMapIOEither(failing, parse).Run(), fp.Left[error, int](io.EOF))
	parsing := func(text string) fp.TaskEither[int] { return parse(text).ToTask() }
	three := fp.NewTaskEither(func(context.Context) (string, error) { return "3", nil })
	same(t, fp.MapTaskEither(fp.FlatMapTaskEither(three, parsing), double).Run(ctx).Result(), fp.Ok(6))
	same(t, fp.FlatMapTaskEither(failing.ToTask(), parsing).ToTask(9).Run(ctx).Result(), fp.Ok(9))
}
