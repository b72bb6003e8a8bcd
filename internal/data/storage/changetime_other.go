//go:build !linux && !darwin

package format

import "io/fs"

// changeTime is not known here, which leaves the size and the time of modification.
func changeTime(fs.FileInfo) int64 { return 0 }
