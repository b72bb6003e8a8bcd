package sqlitestore

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/core"
	"github.com/millrace/millrace/internal/journal"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newStore(t *testing.T, relaxed bool) *store {
	path := filepath.Join(t.TempDir(), "runs.db")
	s := must(Open(t.Context(), must(path, Prepare(t.Context(), path)), relaxed))
	t.Cleanup(func() { s.Close() })
	return s.(*store)
}

func TestListingsUseTheirIndexes(t *testing.T) {
	s := newStore(t, true)
	for index, q := range map[string]journal.Query{
		"unfinished": {States: []core.State{core.Active, core.Suspended}},
		"keyed":      {Key: "k", States: []core.State{core.Active}, Limit: 1},
	} {
		query, args := listing(q)
		var plan string
		err := s.reader.each(func(r row) error { plan += r.text(3) + "\n"; return nil }, "EXPLAIN QUERY PLAN "+query, args...)
		if err != nil || !strings.Contains(plan, "USING INDEX "+index) || strings.Contains(plan, "TEMP") {
			t.Errorf("%+v: %v\n%s", q, err, plan)
		}
	}
}

func TestWhatIsSynced(t *testing.T) {
	const normal, full = 1, 2
	for relaxed, usual := range map[bool]int64{true: normal, false: full} {
		s := newStore(t, relaxed)
		for _, asked := range []bool{false, true, false, true} {
			want := usual
			if asked {
				want = full
			}
			err := s.write(t.Context(), asked, func(c *conn) error {
				if got := must(c.one("SELECT * FROM pragma_synchronous")).int(0); got != want {
					t.Errorf("relaxed %v, asked to sync %v: level %d, want %d", relaxed, asked, got, want)
				}
				return nil
			})
			must(0, err)
		}
	}
}
