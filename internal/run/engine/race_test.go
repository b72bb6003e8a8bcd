//go:build race

package engine_test

// stride thins the sweeps out, since the race detector makes a trial far slower.
const stride = 11
