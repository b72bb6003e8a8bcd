package fp

// State is a computation that takes a state of type S, and gives a value of type
// A and the next state.
type State[S, A any] func(S) (A, S)

// NewState returns f as a State.
func NewState[S, A any](f func(S) (A, S)) State[S, A] { return f }

// ReturnState gives value, and leaves the state alone.
func ReturnState[S, A any](value A) State[S, A] {
	return func(state S) (A, S) { return value, state }
}

// GetState gives the state as its value.
func GetState[S any]() State[S, S] {
	return func(state S) (S, S) { return state, state }
}

// PutState replaces the state.
func PutState[S any](state S) State[S, struct{}] {
	return ModifyState(func(S) S { return state })
}

// ModifyState replaces the state with what f makes of it.
func ModifyState[S any](f func(S) S) State[S, struct{}] {
	return func(state S) (struct{}, S) { return struct{}{}, f(state) }
}

// Run returns the value and the last state, starting from the given one.
func (s State[S, A]) Run(state S) (A, S) { return s(state) }

// MapState runs s and gives what f makes of its value.
func MapState[S, A, B any](s State[S, A], f func(A) B) State[S, B] {
	return func(state S) (B, S) {
		value, state := s(state)
		return f(value), state
	}
}

// FlatMapState runs s, and then on its state the State that f makes of its value.
func FlatMapState[S, A, B any](s State[S, A], f func(A) State[S, B]) State[S, B] {
	return func(state S) (B, S) {
		value, state := s(state)
		return f(value)(state)
	}
}
