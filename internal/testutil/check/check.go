// Package check holds the assertions that tests share.
package check

import (
	"strings"
	"testing"
)

// OK ends the test if there is an error.
func OK(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Error wants an error whose text has all the parts.
func Error(t testing.TB, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("got no error, want one with %q", parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("the error %q lacks %q", err, part)
		}
	}
}

// Must returns the value, or panics if there is an error. It takes no [testing.TB],
// so that it can wrap a call with two results, and works on any goroutine.
func Must[T any](value T, err error) T {
	MustOK(err)
	return value
}

// MustOK is [Must] for a call that returns only an error.
func MustOK(err error) {
	if err != nil {
		panic(err)
	}
}
