package fp

// foldable is an Option, a Result or an Either.
type foldable[L, R any] interface {
	sides() (value R, failed bool, failure L)
}

// Fold returns what onValue makes of the value of an [Option], a [Result] or a
// right [Either], or else what onFailure makes of [ErrNone], the error or the left
// value. The value's function comes first, as in mo and unlike in [MatchEither].
func Fold[L, R, T any, F foldable[L, R]](from F, onValue func(R) T, onFailure func(L) T) T {
	value, failed, failure := from.sides()
	if failed {
		return onFailure(failure)
	}
	return onValue(value)
}

func (o Option[T]) sides() (T, bool, error) { return o.value, !o.some, ErrNone }

func (r Result[T]) sides() (T, bool, error) { return r.value, r.err != nil, r.err }

func (e Either[L, R]) sides() (R, bool, L) { return e.right, e.isLeft, e.left }
