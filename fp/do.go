package fp

// unmet is the panic of a Must accessor, which Do tells from any other.
type unmet struct{ error }

func (u unmet) Unwrap() error { return u.error }

// These are made once, since putting an unmet into an interface allocates.
var unmetNone, unmetArm error = unmet{ErrNone}, unmet{ErrOtherArm}

// Do returns Ok of what f returns. If a MustGet, or another Must accessor of
// this package, fails within f, Do returns its error instead: that of the
// Result, [ErrNone] or [ErrOtherArm]. Any other panic goes on.
func Do[T any](f func() T) (result Result[T]) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case unmet:
			result = Err[T](cause.error)
		default:
			panic(cause)
		}
	}()
	return Ok(f())
}
