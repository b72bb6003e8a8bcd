package pipeline

import (
	"strings"
	"testing"
)

func TestNewerStateIsRefused(t *testing.T) {
	_, _, err := openState([]byte{stateVersion + 1}, 0, "")
	if err == nil || !strings.Contains(err.Error(), "upgrade") || !strings.Contains(err.Error(), "format 3") {
		t.Errorf("got %v", err)
	}
}
