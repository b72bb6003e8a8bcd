//go:build !unix && !windows

package filelock

import "errors"

func held(uintptr) (bool, error) { return false, errors.ErrUnsupported }
