// Package inlined calls, one to a line, what the compiler must inline.
package inlined

import "github.com/millrace/millrace/fp"

func Calls(n int, err error, o fp.Option[int], r fp.Result[int], e fp.Either[int, string], p fp.Patch[int], f fp.Either5[int, int, int, int, int]) {
	_ = fp.Some(n)
	_ = fp.None[int]()
	_ = fp.TupleToOption(n, n > 0)
	_ = fp.PointerToOption(&n)
	_ = o.IsSome()
	_, _ = o.Get()
	_ = o.MustGet()
	_ = o.OrElse(n)
	_ = o.ToPointer()
	_ = fp.Ok(n)
	_ = fp.Err[int](err)
	_ = fp.TupleToResult(n, err)
	_ = r.IsOk()
	_, _ = r.Get()
	_ = r.MustGet()
	_ = r.OrElse(n)
	_ = fp.Left[int, string](n)
	_ = fp.Right[string](n)
	_, _ = e.Left()
	_, _ = e.Right()
	_ = e.MustLeft()
	_ = e.LeftOrElse(n)
	_ = fp.Set(n)
	_, _ = p.Get()
	_ = p.Apply(o)
	_ = fp.NewEither5Arg5[int, int, int, int, int](n)
	_, _ = f.Arg5()
	_ = f.MustArg5()
	_ = f.Arg5OrElse(n)
}
