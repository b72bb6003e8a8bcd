//go:build !unix

package tables_test

import "os"

// peakRSS returns 0: the system does not tell once a process has ended.
func peakRSS(*os.ProcessState) int64 { return 0 }
