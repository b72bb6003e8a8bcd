//go:build race

package hot_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/millrace/millrace/hot"
)

func TestASecondGoroutineOnOneSideIsCaught(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		full, empty := hot.NewRing[int](1), hot.NewRing[int](1)
		defer full.Close()
		defer empty.Close()
		go func() { _, _ = full.PushBatchWait(t.Context(), []int{1, 2}) }()
		go func() { _, _ = empty.PopWait(t.Context()) }()
		synctest.Wait()
		for name, intrude := range map[string]func(){
			"Push":      func() { full.Push(3) },
			"PushBatch": func() { full.PushBatch([]int{3}) },
			"Pop":       func() { empty.Pop() },
			"PopBatch":  func() { empty.PopBatch([]int{0}) },
		} {
			func() {
				defer func() {
					if got := fmt.Sprint(recover()); !strings.Contains(got, "two goroutines") {
						t.Errorf("%s: panic = %s", name, got)
					}
				}()
				intrude()
			}()
		}
	})
}
