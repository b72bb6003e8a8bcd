package storage

import (
	"io/fs"
	"syscall"
)

// ChangeTime returns a time that a writer cannot set back, as it can the time of modification.
func ChangeTime(info fs.FileInfo) int64 { return info.Sys().(*syscall.Stat_t).Ctimespec.Nano() }
