package policy

import (
	"fmt"
	"slices"
)

// Backoff is the way in which the delay grows from one retry to the next. As
// text it is "exponential", "linear", "constant" or "none".
type Backoff uint8

// The kinds of backoff, with the delays that they make of a [Retry]'s Delay d.
const (
	Exponential Backoff = iota // d, 2d, 4d, …
	Linear                     // d, 2d, 3d, …
	Constant                   // d, d, d, …
	None                       // no delay
)

var backoffNames = []string{Exponential: "exponential", Linear: "linear", Constant: "constant", None: "none"}

// String returns the backoff's name.
func (b Backoff) String() string {
	if b > None {
		return fmt.Sprintf("Backoff(%d)", uint8(b))
	}
	return backoffNames[b]
}

// MarshalText returns the backoff's name.
func (b Backoff) MarshalText() ([]byte, error) {
	if b > None {
		return nil, unknownBackoff(b.String())
	}
	return []byte(b.String()), nil
}

// UnmarshalText sets the backoff from its name.
func (b *Backoff) UnmarshalText(text []byte) error {
	i := slices.Index(backoffNames, string(text))
	if i < 0 {
		return unknownBackoff(string(text))
	}
	*b = Backoff(i)
	return nil
}

func unknownBackoff(name string) error {
	return fmt.Errorf("unknown backoff %q: use none, constant, linear or exponential", name)
}
