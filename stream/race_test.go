//go:build race

package stream_test

// The race detector makes each random job several times slower.
func init() { *seeds = 30 }
