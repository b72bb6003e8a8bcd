//go:build !linux && !darwin

package storage

import "io/fs"

// ChangeTime is not known here, which leaves the size and the time of modification.
func ChangeTime(fs.FileInfo) int64 { return 0 }
