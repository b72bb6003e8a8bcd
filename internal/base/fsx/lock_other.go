//go:build !unix && !windows

package fsx

import "errors"

func tryLock(uintptr) error { return errors.ErrUnsupported }
