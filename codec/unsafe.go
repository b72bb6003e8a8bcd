package codec

import "unsafe"

// viewString returns b as a string that shares its memory. That is sound while
// b does not change: a Decoder never writes to its data, and BorrowString puts
// the same duty on its caller.
func viewString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
