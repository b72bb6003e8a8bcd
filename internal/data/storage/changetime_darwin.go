package format

import (
	"io/fs"
	"syscall"
)

// changeTime returns a time that a writer cannot set back, as it can the time of modification.
func changeTime(info fs.FileInfo) int64 { return info.Sys().(*syscall.Stat_t).Ctimespec.Nano() }
