//go:build !unix

package product

import "os"

// PeakRSS returns 0: the system does not tell once a process has ended.
func PeakRSS(*os.ProcessState) int64 { return 0 }
