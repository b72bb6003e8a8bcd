package spill

import (
	"context"
	"slices"

	"github.com/millrace/millrace/codec"
)

// fanIn is the number of runs of one level that are merged into one of the next.
const fanIn = 64

// Runs are logs that are each sorted by key. They stay few enough to be read all at once. The zero value is empty.
type Runs struct {
	logs   []*Log
	levels []uint8
}

// Len returns the number of runs.
func (r *Runs) Len() int { return len(r.logs) }

// Add takes over a log that gets no more records.
func (r *Runs) Add(ctx context.Context, run *Log) error {
	for level := uint8(0); ; level++ {
		r.logs, r.levels = append(r.logs, run), append(r.levels, level)
		first := len(r.logs) - fanIn
		if err := run.Finish(); err != nil || first < 0 || r.levels[first] != level {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		run = run.store.NewLog()
		if err := Each(Merge(cursors(r.logs[first:])), run.Add); err != nil {
			return err
		}
		for _, merged := range r.logs[first:] {
			merged.Drop()
		}
		r.logs, r.levels = r.logs[:first], r.levels[:first]
	}
}

func cursors(logs []*Log) (all []Cursor) {
	for _, l := range logs {
		all = append(all, l.Cursor())
	}
	return all
}

// Cursor merges the runs, and then any others.
func (r *Runs) Cursor(later ...Cursor) Cursor { return Merge(slices.Concat(cursors(r.logs), later)) }

// Save is [Log.Save] for each run.
func (r *Runs) Save(e *codec.Encoder) error {
	e.WriteBytes(r.levels)
	for _, run := range r.logs {
		if err := run.Save(e); err != nil {
			return err
		}
	}
	return nil
}

// RestoreRuns is [Store.RestoreLog] for runs.
func (s *Store) RestoreRuns(d *codec.Decoder) Runs {
	r := Runs{levels: d.ReadBytes()}
	for range r.levels {
		r.logs = append(r.logs, s.RestoreLog(d))
	}
	return r
}

// Drop empties the runs.
func (r *Runs) Drop() {
	for _, run := range r.logs {
		run.Drop()
	}
	*r = Runs{}
}
