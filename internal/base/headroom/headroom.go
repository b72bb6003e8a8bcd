// Package headroom keeps the collector from running three times while the command's libraries are
// initialised, which would be a quarter of its start-up. It imports nothing, and so is initialised before them.
package headroom

// The collector waits until the heap has doubled. These bytes are never touched, and so take no memory.
var ballast = make([]byte, 12<<20) //nolint:unused // it has only to exist

// Release lets the collector go by the real heap from its next cycle on.
func Release() { ballast = nil }
