package hot_test

import (
	"runtime"
	"testing"

	"github.com/millrace/millrace/hot"
)

func TestFlag(t *testing.T) {
	var flag hot.Flag
	if flag.Done() {
		t.Fatal("the zero Flag is done")
	}
	reason := ""
	go func() {
		reason = "enough"
		flag.Cancel()
	}()
	for !flag.Done() {
		runtime.Gosched()
	}
	if reason != "enough" {
		t.Error("a write before Cancel is not visible after Done")
	}
	if flag.Reset(); flag.Done() {
		t.Error("done after Reset")
	}
}
