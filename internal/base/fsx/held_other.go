//go:build !unix && !windows

package fsx

import "errors"

func held(uintptr) (bool, error) { return false, errors.ErrUnsupported }
