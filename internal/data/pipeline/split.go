package pipeline

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/op"
	"github.com/millrace/millrace/stream"
)

// mostHeldBad is how many bad rows wait, for the sake of their order, among the rows of a call that is not yet full.
const mostHeldBad = 1000

// split gives the rows of each call a batch of their own, with their idempotency key.
func (j *Job) split(in stream.Stream[*Batch], c *op.Call, lane int) stream.Stream[*Batch] {
	// A limit may cut a bad row off before it fails the step.
	failFast := !j.BadRows.Tolerate && !slices.ContainsFunc(j.AllSteps(), Step.IsLimit)
	return stream.Apply(in, func(_ context.Context, resume stream.Resume) (stream.Operator[*Batch, *Batch], error) {
		return &splitter{
			job: j, call: c, lane: lane, underWay: make(chan struct{}, 4*c.Workers),
			salt: resume.Job + "/" + resume.Stage, failFast: failFast, hurries: j.sendsPartBatches(),
		}, nil
	}, stream.Name(j.nameFor("call")))
}

// CallOrder implements [op.CallWorker].
func (w *worker) CallOrder() *op.CallOrder { return &w.batch.order }

// A splitter stands before a call stage, so that its workers can each take the rows of one call.
// Those of a call that is not yet full wait in it for the next batch, and are part of a checkpoint.
type splitter struct {
	job  *Job
	call *op.Call
	lane int
	// underWay has an entry for each call that has not reached the sink set. The
	// later segments would queue more, and a checkpoint would wait for them all.
	underWay chan struct{}

	salt  string
	count int64 // the rows that have been passed on
	// If failFast is set, no call is made for the rows after a bad one. The step is then doomed.
	failFast, doomed bool
	// hurries says that a call does not wait long to be full. Its first row came at since.
	hurries bool
	since   time.Time

	// group has the rows of the next call, with the bad ones among them.
	group      batch.Builder
	groupBad   int
	identities []op.Identity
	// counted has the counts of the batches that have not been passed on.
	counted Batch
	// restored has the group of a checkpoint, until the first batch comes.
	restored batch.Builder

	incoming              batch.Builder
	scratch, groupScratch batch.Scratch
	row                   batch.Row
}

// Process lets the last group stay in the batch that it came in.
func (s *splitter) Process(ctx context.Context, b *Batch, emit func(*Batch) error) error {
	s.counted.takeCounts(b)
	s.incoming.Reset()
	s.incoming, b.lane(s.lane).rows = b.lane(s.lane).rows, s.incoming
	if err := s.takeRestored(ctx, emit); err != nil {
		return err
	}
	if err := s.take(ctx, &s.incoming, emit); err != nil {
		return err
	}
	switch overdue := s.hurries && time.Since(s.since) >= longestWait; {
	case !s.isPart() || b.last || overdue:
		if err := s.fill(ctx, b); err != nil {
			return err
		}
	case s.lane == trunk && len(b.bad) == 0 && b.arrived == nil && len(s.underWay) > 0:
		// It has nothing but counts, and would take the place of a call in the workers' queue.
		s.counted.done, s.counted.total = max(s.counted.done, b.done), max(s.counted.total, b.total)
		b.release()
		return nil
	}
	s.passCounts(b)
	began := time.Now()
	err := emit(b)
	s.since = s.since.Add(time.Since(began)) // meanwhile no row could have joined the group
	return err
}

// passCounts gives b the counts so far, so that no stage is seen to give more than it got.
func (s *splitter) passCounts(b *Batch) {
	b.takeCounts(&s.counted)
	if b.done == 0 {
		b.done, b.total = s.counted.done, s.counted.total
	}
	s.counted.done, s.counted.total = 0, 0
}

// isPart reports whether the group has rows, but too few for a call.
func (s *splitter) isPart() bool { return s.group.Len() > 0 && s.group.Len() < s.call.Batch }

func (s *splitter) takeRestored(ctx context.Context, emit func(*Batch) error) error {
	if s.restored.Len() == 0 {
		return nil
	}
	rows := s.restored
	s.restored = batch.Builder{}
	return s.take(ctx, &rows, emit)
}

func (s *splitter) take(ctx context.Context, rows *batch.Builder, emit func(*Batch) error) error {
	return rows.Each(&s.scratch, false, func(t *batch.Table) error {
		var runs []batch.Run // they go by spellings, which say more than values
		for run := range t.Spelt {
			run.Columns = slices.Clone(run.Columns)
			runs = append(runs, run)
		}
		addRow := func(row int32) error {
			if rows := runs[0].Rows; row > rows[len(rows)-1] {
				runs = runs[1:]
			}
			return s.addRow(ctx, t, runs[0], row, emit)
		}
		return t.Walk(addRow, func(bad batch.BadRow) error { return s.addBad(bad, emit) })
	})
}

func (s *splitter) addRow(ctx context.Context, t *batch.Table, run batch.Run, row int32, emit func(*Batch) error) error {
	if s.doomed {
		return nil
	}
	begins := !s.isPart()
	var identity op.Identity
	if s.call.Cache != nil { // a row that needs no call of its own goes along with the one before
		t.Row(row, &s.row)
		identity, begins = s.call.Cache.Identify(ctx, &s.row)
	}
	if begins && (s.group.Len() > 0 || s.groupBad > 0 && s.call.Batch > 0) {
		if err := s.send(ctx, emit); err != nil {
			return err
		}
	}
	if begins && s.hurries {
		s.since = time.Now()
	}
	if s.call.Cache != nil {
		s.identities = append(s.identities, identity)
	}
	s.group.CopyFrom(run, row, t.Lines[row])
	return nil
}

func (s *splitter) addBad(bad batch.BadRow, emit func(*Batch) error) error {
	s.doomed = s.failFast
	if s.doomed && s.isPart() { // once the row is mended, these will be sent together with it
		s.group.Reset()
	}
	s.group.AddBad(bad)
	s.groupBad++
	if !s.isPart() || s.groupBad < mostHeldBad {
		return nil
	}
	return s.sendBadAhead(emit)
}

func (s *splitter) sendBadAhead(emit func(*Batch) error) error {
	b := NewBatch()
	var good batch.Builder
	_ = s.group.Each(&s.groupScratch, false, func(t *batch.Table) error {
		for _, bad := range t.Bad {
			b.lane(s.lane).rows.AddBad(bad)
		}
		t.Bad = nil
		good.CopyTable(t)
		return nil
	})
	s.group, s.groupBad = good, 0
	s.passCounts(b)
	return emit(b)
}

// send passes the group on in a new batch.
func (s *splitter) send(ctx context.Context, emit func(*Batch) error) error {
	b := NewBatch()
	if err := s.fill(ctx, b); err != nil {
		return err
	}
	s.passCounts(b)
	return emit(b)
}

// fill moves the group into a batch, once there is room for its call.
func (s *splitter) fill(ctx context.Context, b *Batch) error {
	if s.group.Len() > 0 {
		select {
		case s.underWay <- struct{}{}:
			b.holds = append(b.holds, s.underWay)
		case <-ctx.Done():
			return ctx.Err()
		}
		s.count += int64(s.group.Len())
		b.key, b.order = s.key(), op.CallOrder{Count: s.group.Len(), Identities: s.identities, FailFast: s.failFast}
		if s.call.Batch > 0 {
			b.order.Rows = s.groupAsJSON()
		}
	}
	s.group, b.lane(s.lane).rows = b.lane(s.lane).rows, s.group
	s.group.Reset()
	s.groupBad, s.identities = 0, nil
	return nil
}

// key goes by the number of the group's last row. With a cache it must not matter which row makes a call.
func (s *splitter) key() string {
	number := s.count
	if s.call.Cache != nil {
		number = 0
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%s/%d", s.salt, number))
	return fmt.Sprintf("%x", sum[:16])
}

func (s *splitter) groupAsJSON() []byte {
	var list []byte
	_ = s.group.Each(&s.groupScratch, false, func(t *batch.Table) error {
		for _, i := range t.Rows {
			t.Row(i, &s.row)
			list = s.row.AppendJSON(append(list, ','))
		}
		return nil
	})
	list[0] = '['
	return append(list, ']')
}

// Flush does what no last batch could, as a limit has stopped the source.
func (s *splitter) Flush(ctx context.Context, emit func(*Batch) error) error {
	if err := s.takeRestored(ctx, emit); err != nil || s.group.Len() == 0 {
		return err
	}
	return s.send(ctx, emit)
}
