package fp

import (
	"fmt"
	"log/slog"
	"strings"
)

// Format prints Some(value) or None. The verb and its flags apply to the value,
// as they would to an element of a slice.
func (o Option[T]) Format(f fmt.State, verb rune) {
	if o.some {
		printArm(f, verb, "Some", o.value)
	} else {
		fmt.Fprint(f, "None")
	}
}

// LogValue gives log/slog the value, or else what reads None as text and null as JSON.
func (o Option[T]) LogValue() slog.Value {
	if o.some {
		return slog.AnyValue(o.value)
	}
	return slog.AnyValue(nothing("None"))
}

// Format prints Ok(value) or Err(error), as [Option.Format] does.
func (r Result[T]) Format(f fmt.State, verb rune) {
	switch {
	case r.err == nil:
		printArm(f, verb, "Ok", r.value)
	case verb == 'q', verb == 'v' && !f.Flag('#'):
		printArm(f, verb, "Err", r.err)
	default: // the verb was meant for the value
		fmt.Fprintf(f, "Err(%v)", r.err)
	}
}

// LogValue gives log/slog a group with the keys that JSON has.
func (r Result[T]) LogValue() slog.Value {
	if r.err != nil {
		return logArm("error", logArm("message", r.err))
	}
	return logArm("result", r.value)
}

// Format prints Left(value) or Right(value), as [Option.Format] does.
func (e Either[L, R]) Format(f fmt.State, verb rune) {
	if e.isLeft {
		printArm(f, verb, "Left", e.left)
	} else {
		printArm(f, verb, "Right", e.right)
	}
}

// LogValue gives log/slog a group with the key that JSON has.
func (e Either[L, R]) LogValue() slog.Value {
	if e.isLeft {
		return logArm("left", e.left)
	}
	return logArm("right", e.right)
}

// Format prints Set(value), Null or Absent, as [Option.Format] does.
func (p Patch[T]) Format(f fmt.State, verb rune) {
	if p.to.some {
		printArm(f, verb, "Set", p.to.value)
	} else {
		fmt.Fprint(f, p.unset())
	}
}

// LogValue gives log/slog the value, or else what reads Null or Absent as text and null as JSON.
func (p Patch[T]) LogValue() slog.Value {
	if p.to.some {
		return slog.AnyValue(p.to.value)
	}
	return slog.AnyValue(p.unset())
}

func (p Patch[T]) unset() nothing {
	if p.present {
		return "Null"
	}
	return "Absent"
}

// nothing is the name of a state that has no value.
type nothing string

func (nothing) MarshalJSON() ([]byte, error) { return []byte("null"), nil }

// printArm prints value as the element of an array. On its own, fmt would follow
// a pointer, and values that point to each other would never end.
func printArm(f fmt.State, verb rune, name string, value any) {
	text := fmt.Sprintf(fmt.FormatString(f, verb), [1]any{value})
	text = strings.TrimPrefix(text, "[1]interface {}") // under %#v
	fmt.Fprintf(f, "%s(%s)", name, text[1:len(text)-1])
}

func logArm(key string, value any) slog.Value { return slog.GroupValue(slog.Any(key, value)) }
