package suggest

import "testing"

func TestTail(t *testing.T) {
	known := []string{"timeout", "retry", "région", "exponential"}
	for name, want := range map[string]string{
		"timeuot": `; did you mean "timeout"?`,
		" RETRY ": `; did you mean "retry"?`,
		"region":  `; did you mean "région"?`,
		"expo":    `; did you mean "exponential"?`,
		"x":       "; choose from timeout, retry, région, exponential",
	} {
		if got := Tail(name, known); got != want {
			t.Errorf("%q gave %q, want %q", name, got, want)
		}
	}
	if got := Tail("x", nil); got != "" {
		t.Errorf("with no names, got %q", got)
	}
}
