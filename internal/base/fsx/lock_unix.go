//go:build unix

package fsx

import (
	"errors"

	"golang.org/x/sys/unix"
)

// flock belongs to the open file, so unlike a POSIX lock it survives the
// closing of other descriptors and also excludes holders in this process.
func tryLock(fd uintptr) error {
	for {
		switch err := unix.Flock(int(fd), unix.LOCK_EX|unix.LOCK_NB); {
		case errors.Is(err, unix.EINTR):
		case errors.Is(err, unix.EWOULDBLOCK):
			return ErrLocked
		default:
			return err
		}
	}
}
