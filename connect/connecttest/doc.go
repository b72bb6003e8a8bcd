// Package connecttest checks that a source, a sink or a checkpoint store keeps
// the promises on which the guarantees of package stream rest. Describe yours
// with a [Source], a [Sink] or a [Store], and call its Test method from a test.
//
// A crash is simulated: the job fails at a chosen moment and the connector is
// closed. What only a killed process shows, such as a missing sync, is not found.
package connecttest

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"testing"
	"time"
)

const (
	leastItems = 10
	checkLimit = time.Minute
)

// check runs f as a subtest, with a context that ends if f hangs.
func check(t *testing.T, name string, f func(context.Context, *testing.T) error) {
	t.Helper()
	t.Run(name, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), checkLimit)
		defer cancel()
		if err := f(ctx, t); err != nil {
			t.Error(err)
		}
	})
}

func needItems(t *testing.T, count int) {
	t.Helper()
	if count < leastItems {
		t.Fatalf("connecttest needs at least %d different Items, and was given %d", leastItems, count)
	}
}

// An equality compares items; nil stands for reflect.DeepEqual.
type equality[T any] func(a, b T) bool

func (equal equality[T]) same(a, b T) bool {
	if equal == nil {
		return reflect.DeepEqual(a, b)
	}
	return equal(a, b)
}

// without returns the items that are not among others.
func (equal equality[T]) without(items, others []T) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool {
		return slices.ContainsFunc(others, func(other T) bool { return equal.same(item, other) })
	})
}

// compare ignores order, and repeats too if they are allowed.
func (equal equality[T]) compare(got, want []T, repeats bool) error {
	if lost := equal.without(want, got); len(lost) > 0 {
		return fmt.Errorf("%d of %d items are lost, among them %+v", len(lost), len(want), lost[0])
	}
	if strange := equal.without(got, want); len(strange) > 0 {
		return fmt.Errorf("%d items should not be there, among them %+v", len(strange), strange[0])
	}
	if !repeats && len(got) != len(want) {
		return fmt.Errorf("%d items are repeated", len(got)-len(want))
	}
	return nil
}
