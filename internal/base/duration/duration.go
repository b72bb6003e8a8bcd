// Package duration reads lengths of time as users write them.
package duration

import (
	"fmt"
	"math"
	"strings"
	"time"
)

// Parse reads Go's durations and a leading number of 24-hour days
// ("7d", "1d12h"). It refuses a negative one.
func Parse(text string) (time.Duration, error) {
	bad := func() (time.Duration, error) {
		return 0, fmt.Errorf("%q is not a duration; write it like 500ms, 30s, 1h30m or 7d", text)
	}
	rest := strings.ReplaceAll(text, " ", "")
	var days time.Duration
	if count, after, ok := strings.Cut(rest, "d"); ok {
		hours, err := time.ParseDuration(count + "h")
		if err != nil || hours < 0 || hours > math.MaxInt64/24 || strings.ContainsAny(count, "hms") {
			return bad()
		}
		days, rest = hours*24, after
		if rest == "" {
			return days, nil
		}
	}
	d, err := time.ParseDuration(rest)
	if err != nil || d < 0 || d > math.MaxInt64-days {
		return bad()
	}
	return days + d, nil
}
