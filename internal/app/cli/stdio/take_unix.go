//go:build unix

package stdio

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// Take moves standard input and output to where no path leads. A step that
// then opens /dev/stdin reads nothing, and /dev/stdout is standard error.
func Take() (in, out *os.File, err error) {
	empty, err := os.Open(os.DevNull)
	if err != nil {
		return nil, nil, err
	}
	defer empty.Close()
	in, inErr := displace(unix.Stdin, int(empty.Fd()))
	out, outErr := displace(unix.Stdout, unix.Stderr)
	return in, out, errors.Join(inErr, outErr)
}

// displace returns the file that a descriptor had, and gives it that of another.
func displace(fd, other int) (*os.File, error) {
	moved, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(moved), "the client's pipe"), unix.Dup2(other, fd)
}
