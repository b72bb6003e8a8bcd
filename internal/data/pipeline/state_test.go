package pipeline

import (
	"strings"
	"testing"
)

func TestNewerStateIsRefused(t *testing.T) {
	_, err := openState([]byte{stateVersion + 1}, 0, "")
	if err == nil || !strings.Contains(err.Error(), "upgrade") || !strings.Contains(err.Error(), "format 2") {
		t.Errorf("got %v", err)
	}
}
