package batch

// A Coder is a [Column] whose values may come from a dictionary, so that work on them can be done once for each entry.
type Coder interface {
	// Codes returns the entry of each row, if a dictionary of at most so many has all.
	Codes(s *Scratch, length, mostEntries int) (_ Coded, ok bool)
}

// Coded values are places in a dictionary.
type Coded struct {
	Codes   []int32
	Entries *Cells
	// Dictionary is the same number for the same entries, and never 0.
	Dictionary int64
}
