//go:build !unix && !windows

package filelock

import "errors"

func tryLock(uintptr) error { return errors.ErrUnsupported }
