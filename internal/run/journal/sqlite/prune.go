package sqlite

import (
	"cmp"
	"context"
	"math"

	"github.com/millrace/millrace/internal/run/core"
)

// Prune works in short transactions, so that running workflows get their turn.
func (s *store) Prune(ctx context.Context, before core.Time) (pruned []string, err error) {
	from := int64(0)
	for from < math.MaxInt64 && err == nil {
		var removed []string
		err = s.write(ctx, !s.relaxed, func(c *conn) (err error) {
			removed, from, err = s.pruneSome(c, from, before)
			return err
		})
		if err == nil {
			pruned = append(pruned, removed...)
			err = ctx.Err()
		}
	}
	if err == nil {
		_ = s.shrinker.shrink(ctx, 0) // the runs are gone all the same
	}
	return pruned, err
}

func (s *store) pruneSome(c *conn, from int64, before core.Time) (removed []string, next int64, err error) {
	const batch = 200
	var old []row
	err = c.each(func(r row) error {
		old = append(old, row{r[0], r[1], r[2]})
		return nil
	}, "SELECT number, id, owner FROM runs WHERE number > ? AND parent = '' AND state >= 2 AND ended < ? "+
		"ORDER BY number LIMIT ?", from, int64(before), int64(batch))
	if err != nil || len(old) == 0 {
		return nil, math.MaxInt64, cmp.Or(err, c.do("DELETE FROM plans WHERE number NOT IN (SELECT plan FROM runs)"))
	}
	for _, r := range old {
		retried, err := s.owners.alive(r.int(2))
		if err == nil && !retried {
			removed = append(removed, r.text(1))
			err = removeFamily(c, r.text(1))
		}
		if err != nil {
			return nil, 0, err
		}
	}
	return removed, old[len(old)-1].int(0), nil
}

// removeFamily deletes a run and its descendants, whose ids begin with its own and the mark.
func removeFamily(c *conn, id string) error {
	var family [][2]int64
	err := c.each(func(r row) error {
		family = append(family, [2]int64{r.int(0), r.int(1)})
		return nil
	}, "SELECT run, frame FROM runs JOIN heads ON run = number WHERE id = ? OR id >= ? AND id < ?",
		id, id+core.ChildMark, id+string(core.ChildMark[0]+1))
	for _, member := range family {
		err = cmp.Or(err,
			c.do(chain+"DELETE FROM frames WHERE number IN (SELECT number FROM chain)", member[1], int64(0)),
			c.do("DELETE FROM checkpoints WHERE run = ?", member[0]),
			c.do("DELETE FROM reports WHERE run = ?", member[0]),
			c.do("DELETE FROM inbox WHERE run = ?", member[0]),
			leaveQueue(c, member[0]),
			c.do("DELETE FROM heads WHERE run = ?", member[0]),
			c.do("DELETE FROM runs WHERE number = ?", member[0]))
	}
	return err
}
