package fp

// Patch is a field of a PATCH body: absent (leave it), null (clear it) or set to
// a value. The zero value is absent. Tag the field omitzero, so that an absent
// one is not written as null.
type Patch[T any] struct {
	to      Option[T]
	present bool
}

// Absent returns a Patch that changes nothing.
func Absent[T any]() Patch[T] { return Patch[T]{} }

// Null returns a Patch that clears its field.
func Null[T any]() Patch[T] { return Patch[T]{present: true} }

// Set returns a Patch that sets its field to value.
func Set[T any](value T) Patch[T] { return Patch[T]{Some(value), true} }

// IsAbsent reports whether the field was left out.
func (p Patch[T]) IsAbsent() bool { return !p.present }

// IsNull reports whether the field was null.
func (p Patch[T]) IsNull() bool { return p.present && !p.to.some }

// IsSet reports whether the field had a value.
func (p Patch[T]) IsSet() bool { return p.to.some }

// IsZero is IsAbsent under the name that the JSON tag omitzero looks for.
func (p Patch[T]) IsZero() bool { return !p.present }

// Get returns the value and true if p is set, or the zero value and false.
func (p Patch[T]) Get() (T, bool) { return p.to.Get() }

// Apply returns what current is after the patch: itself, None or the new value.
func (p Patch[T]) Apply(current Option[T]) Option[T] {
	if !p.present {
		return current
	}
	return p.to
}

// Equal reports whether both are in the same state, with values that are equal
// as [reflect.DeepEqual] has it.
func (p Patch[T]) Equal(other Patch[T]) bool {
	return p.present == other.present && p.to.Equal(other.to)
}

// MarshalJSON writes the value, or null if p is not set.
func (p Patch[T]) MarshalJSON() ([]byte, error) { return p.to.MarshalJSON() }

// UnmarshalJSON reads null or a value. It is not called for a field that is left
// out, so decode each body into a new struct.
func (p *Patch[T]) UnmarshalJSON(data []byte) error {
	err := p.to.UnmarshalJSON(data)
	p.present = p.present || err == nil
	return err
}
