//go:build !linux

package spill

func remap([]byte, int) []byte { return nil }

func unmap([]byte) {}
