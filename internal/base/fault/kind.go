package fault

// A Kind says what a caller can do about an error.
type Kind uint8

// The kinds.
const (
	// Stale means that a checkpoint no longer fits what it was made from. Another attempt would fail too.
	Stale Kind = iota + 1
	// Invalid means that what the user gave is wrong: a file, an option or a request.
	Invalid
)
