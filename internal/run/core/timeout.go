package core

import (
	"strings"
	"time"
)

// The journal keeps an error as text alone, so these words are all that marks a timeout.
const (
	timeoutWords = "timed out after "
	ofTheRun     = "the run "
)

// TimedOut is how the error of a step that has run out of time begins.
func TimedOut(after time.Duration) string { return timeoutWords + after.String() }

func runTimedOut(after time.Duration) string { return ofTheRun + TimedOut(after) }

// IsTimeout reports whether a stored error is that of a step or a run that ran out of time.
func IsTimeout(message string) bool {
	return strings.HasPrefix(strings.TrimPrefix(message, ofTheRun), timeoutWords)
}
