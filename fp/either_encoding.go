package fp

// MarshalJSON writes {"left": value} or {"right": value}.
func (e Either[L, R]) MarshalJSON() ([]byte, error) {
	if e.isLeft {
		return marshalJSON(`{"left":`, e.left, "}")
	}
	return marshalJSON(`{"right":`, e.right, "}")
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (e *Either[L, R]) UnmarshalJSON(data []byte) error {
	arm, value, err := cutArm(data, "Either", "left", "right")
	if err != nil {
		return err
	}
	decoded := Either[L, R]{isLeft: arm == 0}
	if decoded.isLeft {
		err = unmarshalJSON(value, &decoded.left)
	} else {
		err = unmarshalJSON(value, &decoded.right)
	}
	if err == nil {
		*e = decoded
	}
	return err
}

// AppendBinary appends a 1 for Left or a 0 for Right, and the gob of the value.
// For a boolean, a number or a string it allocates only if out has no room.
func (e Either[L, R]) AppendBinary(out []byte) ([]byte, error) {
	if e.isLeft {
		return appendArm(out, 1, e.left)
	}
	return appendArm(out, 0, e.right)
}

// MarshalBinary returns what AppendBinary appends.
func (e Either[L, R]) MarshalBinary() ([]byte, error) { return e.AppendBinary(nil) }

// UnmarshalBinary reads what MarshalBinary wrote.
func (e *Either[L, R]) UnmarshalBinary(data []byte) error {
	err := checkTag(data, 2, "Either")
	if err != nil {
		return err
	}
	decoded := Either[L, R]{isLeft: data[0] == 1}
	if decoded.isLeft {
		err = readArm(data, &decoded.left)
	} else {
		err = readArm(data, &decoded.right)
	}
	if err == nil {
		*e = decoded
	}
	return err
}

// GobEncode is MarshalBinary. Gob records which of the two a type has.
func (e Either[L, R]) GobEncode() ([]byte, error) { return e.MarshalBinary() }

// GobDecode is UnmarshalBinary.
func (e *Either[L, R]) GobDecode(data []byte) error { return e.UnmarshalBinary(data) }
