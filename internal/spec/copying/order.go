package copying

import (
	"context"
	"slices"

	sqlio "github.com/millrace/millrace/internal/data/sql"
	"github.com/millrace/millrace/internal/spec/location"
)

// putParentsFirst changes the order of loads only where the foreign keys of a database ask for it, and form no cycle.
// tableOf gives a load's table in that database, with nil facts if it is missing.
func putParentsFirst(ctx context.Context, db *location.Database, loads []*load, tableOf func(*load) (string, *sqlio.Facts)) error {
	parents := map[*load][]*load{}
	for _, parent := range loads {
		name, facts := tableOf(parent)
		if facts == nil {
			continue
		}
		children, err := db.Children(ctx, name)
		if err != nil {
			return err
		}
		for _, l := range loads {
			if _, facts := tableOf(l); facts != nil && slices.Contains(children, facts.Identity) {
				parents[l] = append(parents[l], parent)
			}
		}
	}
	var ordered []*load
	var place func(*load)
	place = func(l *load) {
		if slices.Contains(ordered, l) {
			return
		}
		for _, parent := range parents[l] {
			if !descends(parent, l, parents, map[*load]bool{}) {
				place(parent)
			}
		}
		ordered = append(ordered, l)
	}
	for _, l := range loads {
		place(l)
	}
	copy(loads, ordered)
	return nil
}

// descends reports whether a load is another, or leads to it by way of parents that have not been seen.
func descends(l, from *load, parents map[*load][]*load, seen map[*load]bool) bool {
	seen[l] = true
	return l == from || slices.ContainsFunc(parents[l], func(p *load) bool { return !seen[p] && descends(p, from, parents, seen) })
}
