package codec

import (
	"fmt"
	"math"
	"math/bits"
)

// An Option adjusts how [Unmarshal] or a [Decoder] treats its input. Passing a
// bound is an [ErrLimit]. A negative bound counts as zero.
type Option struct {
	which setting
	value int64 // one more than the bound, so that zero is the default
}

type setting uint8

const (
	allowTrailing setting = iota
	maxSliceLen
	maxMapLen
	maxDepth
	maxAlloc
	settings
)

type options [settings]int64

var bounds = [settings]struct {
	standard   int64
	what, cure string
}{
	maxSliceLen: {1 << 24, "elements in a slice", "MaxSliceLen"},
	maxMapLen:   {1 << 20, "entries in a map", "MaxMapLen"},
	maxDepth:    {1000, "levels of nesting", "MaxDepth"},
	maxAlloc:    {4 << 20, "bytes of memory", "MaxAlloc"},
}

const allocPerInputByte = 64

func bound(which setting, n int) Option {
	return Option{which, min(max(int64(n), 0), math.MaxInt64/2) + 1}
}

// MaxSliceLen bounds the elements of any one slice; the default is 16,777,216.
// When given, it also bounds [Decoder.ReadLen] and the reads of bytes.
func MaxSliceLen(n int) Option { return bound(maxSliceLen, n) }

// MaxMapLen bounds the entries of any one map; the default is 1,048,576.
func MaxMapLen(n int) Option { return bound(maxMapLen, n) }

// MaxDepth bounds how deep pointers, slices, maps and types that decode
// themselves may nest; the default is 1,000.
func MaxDepth(n int) Option { return bound(maxDepth, n) }

// MaxAlloc bounds the bytes of memory that the strings, slices, maps and pointers
// decoded from one input may take, whether it is new or reused. The default is
// 4 MiB plus 64 times the input's length.
func MaxAlloc(bytes int) Option { return bound(maxAlloc, bytes) }

// AllowTrailing accepts bytes after the value, such as the unused end of a
// Solana account. Rust's bincode::deserialize accepts them too. It also hides a
// type that does not match the data, so use it only for a layout known to be right.
func AllowTrailing() Option { return Option{allowTrailing, 1} }

func (d *Decoder) limit(which setting) int64 {
	if given := d.options[which]; given != 0 {
		return given - 1
	}
	if which == maxAlloc {
		return bounds[which].standard + allocPerInputByte*int64(len(d.data))
	}
	return bounds[which].standard
}

// within fails, for the value that begins at start, if n is past a bound.
func (d *Decoder) within(which setting, start int, n int64) bool {
	if n > d.limit(which) {
		d.failLimit(which, start)
		return false
	}
	return true
}

func (d *Decoder) failLimit(which setting, start int) {
	b := bounds[which]
	d.failAt(start, fmt.Errorf("%w: more than %d %s; if the input is sound, raise codec.%s", ErrLimit, d.limit(which), b.what, b.cure))
}

// spend accounts for n values of a size, before they are allocated.
func (d *Decoder) spend(start, n, size int) bool {
	over, cost := bits.Mul64(uint64(n), uint64(size))
	if over != 0 || cost > math.MaxInt || int64(cost) > d.limit(maxAlloc)-d.spent {
		d.failLimit(maxAlloc, start)
		return false
	}
	d.spent += int64(cost)
	return true
}

// descend enters a level of nesting, which the caller leaves if it returns true.
func (d *Decoder) descend() bool {
	if !d.within(maxDepth, d.offset, int64(d.depth)+1) {
		return false
	}
	d.depth++
	return true
}
