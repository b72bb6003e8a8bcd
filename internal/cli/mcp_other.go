//go:build !unix

package cli

import "os"

// takeStdio has nothing to do where no path leads to standard input or output.
func takeStdio() (in, out *os.File, err error) { return os.Stdin, os.Stdout, nil }
