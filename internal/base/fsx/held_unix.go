//go:build unix

package fsx

import (
	"errors"

	"golang.org/x/sys/unix"
)

func held(fd uintptr) (bool, error) {
	err := unix.Flock(int(fd), unix.LOCK_SH|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) {
		return true, nil
	}
	return false, err
}
