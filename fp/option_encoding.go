package fp

// MarshalJSON writes the value, or null for None.
func (o Option[T]) MarshalJSON() (data []byte, err error) {
	if o.some {
		data, err = marshalJSON("", o.value, "")
		return
	}
	return []byte("null"), nil
}

// UnmarshalJSON reads null as None, so a Some of nil comes back as None, and
// anything else as Some.
func (o *Option[T]) UnmarshalJSON(data []byte) error {
	decoded := Option[T]{some: !isNull(data)}
	if decoded.some {
		if err := unmarshalJSON(data, &decoded.value); err != nil {
			return err
		}
	}
	*o = decoded
	return nil
}

// MarshalText writes o as JSON, which keeps None apart from any string.
func (o Option[T]) MarshalText() ([]byte, error) { return o.MarshalJSON() }

// UnmarshalText reads what MarshalText wrote.
func (o *Option[T]) UnmarshalText(data []byte) error { return o.UnmarshalJSON(data) }

// AppendBinary appends a 0 for None, or a 1 and the gob of the value. For a
// boolean, a number or a string it allocates only if out has no room.
func (o Option[T]) AppendBinary(out []byte) ([]byte, error) {
	if !o.some {
		return append(out, 0), nil
	}
	return appendArm(out, 1, o.value)
}

// MarshalBinary returns what AppendBinary appends.
func (o Option[T]) MarshalBinary() ([]byte, error) { return o.AppendBinary(nil) }

// UnmarshalBinary reads what MarshalBinary wrote.
func (o *Option[T]) UnmarshalBinary(data []byte) error {
	err := checkTag(data, 2, "Option")
	if err != nil {
		return err
	}
	decoded := Option[T]{some: data[0] == 1}
	if decoded.some {
		err = readArm(data, &decoded.value)
	} else if len(data) > 1 {
		err = errTrailing
	}
	if err == nil {
		*o = decoded
	}
	return err
}

// GobEncode is MarshalBinary. Gob records which of the two a type has.
func (o Option[T]) GobEncode() ([]byte, error) { return o.MarshalBinary() }

// GobDecode is UnmarshalBinary.
func (o *Option[T]) GobDecode(data []byte) error { return o.UnmarshalBinary(data) }
