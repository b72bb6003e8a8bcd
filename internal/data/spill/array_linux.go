package spill

import "golang.org/x/sys/unix"

// remap returns at least size bytes that start as the old ones did, or nil.
func remap(old []byte, size int) []byte {
	const hugePage = 2 << 20
	// A fault for each small page would take longer than the work on it. But an array
	// that grows leaves much of its last page unused, so it must be a few pages long.
	isHuge := size >= 4*hugePage || size >= hugePage && old == nil
	unit := leastMapped
	if isHuge {
		unit = hugePage
	}
	size = (size + unit - 1) / unit * unit

	var mapped []byte
	var err error
	if old == nil {
		mapped, err = unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	} else {
		mapped, err = unix.Mremap(old, size, unix.MREMAP_MAYMOVE)
	}
	if err != nil {
		return nil
	}
	if isHuge {
		_ = unix.Madvise(mapped, unix.MADV_HUGEPAGE) // only a hint
	}
	return mapped
}

func unmap(mapped []byte) { _ = unix.Munmap(mapped) } // it fails only for memory that was not mapped
