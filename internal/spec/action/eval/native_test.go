package eval

import (
	"reflect"
	"runtime"
	"testing"
	"time"
)

func TestACopyGoesWithItsOriginal(t *testing.T) {
	list := make([]any, worthRemembering)
	key := identity{reflect.ValueOf(list).Pointer(), len(list)}
	kept := func() bool {
		_, found := nativeCopies.Load(key)
		return found
	}
	native(list)
	if !kept() {
		t.Fatal("the copy was not kept")
	}
	runtime.KeepAlive(list)
	for range 1000 {
		runtime.GC()
		if !kept() {
			return
		}
		time.Sleep(time.Millisecond)
	}
	t.Error("the copy outlives its original")
}
