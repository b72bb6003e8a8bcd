package storage

import (
	"os"

	"golang.org/x/sys/unix"
)

func startWriteback(f *os.File, offset, size int64) {
	// This is only a hint: the sync that follows reports any failure.
	_ = unix.SyncFileRange(int(f.Fd()), offset, size, unix.SYNC_FILE_RANGE_WRITE)
}
