package sqlite

import (
	"cmp"
	"context"
	"errors"
	"math"

	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
)

// The stages of the [journal.Queue]. They are text, since SQLite uses a partial
// index only for a query that spells its condition out.
const (
	delayed = "0"
	ready   = "1"
	parked  = "2"
	seated  = "3"
)

// queueSchema takes a file from format 1 to 2. A run's rank is the complement of its
// priority, so that one ascending index has the order of the line.
const queueSchema = `
ALTER TABLE runs ADD COLUMN priority INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN not_before INTEGER NOT NULL DEFAULT 0;
CREATE TABLE queue (
	run INTEGER PRIMARY KEY, workflow TEXT NOT NULL, key TEXT NOT NULL,
	stage INTEGER NOT NULL, rank INTEGER NOT NULL, due INTEGER NOT NULL);
CREATE INDEX delayed ON queue (due) WHERE stage = ` + delayed + `;
CREATE INDEX ready ON queue (workflow, rank) WHERE stage = ` + ready + `;
CREATE INDEX contending ON queue (workflow, key, stage, rank) WHERE key != '';
`

const (
	// isWaiting is a condition on the runs called r.
	isWaiting = "EXISTS (SELECT 1 FROM queue q WHERE q.run = r.number AND stage != " + seated + ")"
	ofKey     = "queue INDEXED BY contending WHERE workflow = ? AND key = ? AND key != '' AND stage = "
	enterAt   = "INSERT INTO queue (run, workflow, key, rank, due, stage) " +
		"SELECT r.number, workflow, key, ~priority, not_before, "
	enterRun = " FROM runs r JOIN plans p ON p.number = plan WHERE r.number = ? " +
		"ON CONFLICT DO UPDATE SET stage = excluded.stage"
)

// place brings a run's row in the queue up to date.
func place(c *conn, w *journal.Write) error {
	switch {
	case w.Ended != 0:
		return leaveQueue(c, w.Lease.Run)
	case w.Place == journal.Seated:
		return c.do(enterAt+seated+enterRun, w.Lease.Run)
	case w.Place == journal.InLine:
		return c.do(enterAt+"iif(not_before, "+delayed+", "+ready+")"+enterRun+" WHERE stage = "+seated, w.Lease.Run)
	}
	return nil
}

func leaveQueue(c *conn, run int64) error {
	r, err := c.one("SELECT workflow, key, stage IN ("+ready+", "+seated+") FROM queue WHERE run = ?", run)
	if r == nil {
		return err
	}
	if err := c.do("DELETE FROM queue WHERE run = ?", run); err != nil {
		return err
	}
	if makesRoom := r.int(2) != 0; !makesRoom {
		return nil
	}
	return unpark(c, r.text(0), r.text(1))
}

func unpark(c *conn, workflow, key string) error {
	if key == "" {
		return nil
	}
	return c.do("UPDATE queue SET stage = "+ready+" WHERE run = (SELECT run FROM "+ofKey+parked+
		" ORDER BY rank, run LIMIT 1)", workflow, key)
}

func (s *store) Lines(ctx context.Context, now core.Time) (workflows []string, next core.Time, err error) {
	for {
		err = s.read(ctx, func(c *conn) (err error) {
			workflows, next, err = lines(c)
			return err
		})
		if err != nil || next == 0 || next > now {
			return workflows, next, err
		}
		err = s.write(ctx, false, func(c *conn) error {
			return c.do("UPDATE queue INDEXED BY delayed SET stage = "+ready+" WHERE stage = "+delayed+" AND due <= ?",
				int64(now))
		})
		if err != nil {
			return nil, 0, err
		}
	}
}

// lines leaps from one workflow to the next, so that long lines cost no more than short ones.
func lines(c *conn) (workflows []string, next core.Time, _ error) {
	for last := ""; ; {
		r, err := c.one("SELECT (SELECT min(workflow) FROM queue INDEXED BY ready WHERE stage = "+ready+" AND workflow > ?), "+
			"(SELECT min(due) FROM queue INDEXED BY delayed WHERE stage = "+delayed+")", last)
		if err != nil {
			return nil, 0, err
		}
		last = r.text(0)
		if last == "" {
			return workflows, core.Time(r.int(1)), nil
		}
		workflows = append(workflows, last)
	}
}

func (s *store) Line(ctx context.Context, q journal.LineQuery) (found []journal.Waiter, err error) {
	after := cmp.Or(q.After, &journal.Waiter{Priority: math.MaxInt})
	self := cmp.Or(s.owners.self.Load(), -1)
	onlyOf := int64(0)
	if q.OnlyMine {
		onlyOf = self
	}
	alive := map[int64]bool{}
	visit := func(r row) error {
		live, err := s.owners.aliveOnce(r.int(4), alive)
		w := journal.Waiter{
			ID: r.text(0), Priority: int(r.int(2)), Number: r.int(3), Mine: r.int(4) == self, Free: !live && r.text(5) == "",
		}
		copy(w.Plan[:], r.bytes(1))
		found = append(found, w)
		return err
	}
	err = s.read(ctx, func(c *conn) error {
		return c.each(visit, `SELECT id, hash, priority, run, owner, parent
			FROM queue q INDEXED BY ready CROSS JOIN runs r ON r.number = run CROSS JOIN plans p ON p.number = plan
			WHERE stage = `+ready+` AND q.workflow = ? AND (rank, run) > (?, ?) AND ? IN (0, owner)
			ORDER BY rank, run LIMIT ? + 0`, // with a bare parameter there, SQLite compiles the query at each call
			q.Workflow, int64(^after.Priority), after.Number, onlyOf, int64(q.Limit))
	})
	return found, err
}

// Take does not sync, for the same reason as Claim.
func (s *store) Take(ctx context.Context, bids []*journal.Bid) error {
	return s.write(ctx, false, func(c *conn) error {
		self, err := s.owners.join(c)
		for _, bid := range bids {
			if err == nil {
				err = s.take(c, self, bid)
			}
		}
		return err
	})
}

func (s *store) take(c *conn, self int64, bid *journal.Bid) error {
	r, err := c.one("SELECT "+historyColumns+", epoch FROM "+historyTables+
		" WHERE id = ? AND (SELECT stage FROM queue q WHERE q.run = r.number) = "+ready, bid.ID)
	if r == nil {
		return err
	}
	history, err := s.history(c, r, journal.End)
	if err != nil {
		return blame(bid, err)
	}
	owned := bid.Lease != journal.Lease{}
	if owned && bid.Lease.Epoch != r.int(len(r)-1) || !owned && history.Live {
		return nil
	}
	room, err := roomOfKey(c, &history.Record, bid.KeyLimit)
	if err != nil {
		return err
	}
	if room <= 0 {
		return c.do("UPDATE queue SET stage = "+parked+" WHERE run IN (SELECT run FROM "+ofKey+ready+")",
			history.Workflow, history.Key)
	}
	if !owned {
		history.Frames, err = s.frames(c, history.Next, 0)
		if err != nil {
			return blame(bid, err)
		}
		bid.History = history
		bid.Lease, err = claim(c, self, r.int(numberColumn), int64(history.Next))
	}
	bid.Taken = true
	if history.Key == "" { // only a key's seats are counted
		return cmp.Or(err, c.do("DELETE FROM queue WHERE run = ?", r.int(numberColumn)))
	}
	if err == nil && room > 1 { // the limit may have been raised
		err = unpark(c, history.Workflow, history.Key)
	}
	return cmp.Or(err, c.do("UPDATE queue SET stage = "+seated+" WHERE run = ?", r.int(numberColumn)))
}

// blame keeps the damage of one run from holding up the line.
func blame(bid *journal.Bid, err error) error {
	if !errors.Is(err, core.ErrDamaged) {
		return err
	}
	bid.Err = err
	return nil
}

func roomOfKey(c *conn, run *journal.Record, limit int) (int, error) {
	if limit == 0 || run.Key == "" {
		return math.MaxInt, nil
	}
	r, err := c.one("SELECT count(*) FROM "+ofKey+seated, run.Workflow, run.Key)
	if err != nil {
		return 0, err
	}
	return limit - int(r.int(0)), nil
}
