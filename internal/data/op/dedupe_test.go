package op

import (
	"testing"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/data/batch"
)

func TestDedupeSavesOnlyNewKeys(t *testing.T) {
	d := &Dedupe{Columns: []string{"n"}}
	add := d.Bind(Outlet{Onward: func(*batch.Row) error { return nil }, Passed: new(int64)})
	r := &batch.Row{Shape: &batch.Shape{Names: d.Columns}, Values: make([]batch.Value, 1)}
	sizeAfter := func(keys int64) int {
		for n := range keys {
			r.Values[0] = batch.OfInt(n)
			_ = add(r)
		}
		e := codec.NewEncoder(codec.Borsh, nil)
		_ = d.Save(e, false)
		return e.Len()
	}
	if first, second := sizeAfter(50_000), sizeAfter(50_010); first < 50_000 || second == 0 || second > 100 {
		t.Errorf("saved %d bytes for 50,000 keys, then %d for ten more", first, second)
	}
}
