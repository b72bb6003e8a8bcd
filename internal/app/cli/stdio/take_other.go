//go:build !unix

package stdio

import "os"

// Take has nothing to do where no path leads to standard input or output.
func Take() (in, out *os.File, err error) { return os.Stdin, os.Stdout, nil }
