package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
)

const (
	// mostWorkers bounds the batches on their way, and so memory. More would only wait for the one reader.
	mostWorkers = 12
	usualRow    = 64  // bytes
	smallChunk  = 256 // a few rows
	// Workers would read thousands of smaller chunks ahead.
	leastSharedChunk = 16 << 10
)

// Checkpoints know the stream and its ends by these names.
const sourceName, ledgerName = "from", "to"

// JobName is the name of a step's log in [Env.Store].
const JobName = "job"

// A job is one run of a step.
type job struct {
	*spec
	env Env
	tuning
	pace int64 // the rows that a sort or an aggregate gives at a time

	databases databases
	// published says that rows have been committed to the outputs.
	published bool
	// insertedBefore is a table into which an earlier attempt has inserted rows.
	insertedBefore string

	secrets secrets
	input   input
	routes  []*route
	names   map[string]int
	workers int // for the next segment without state
	lookups []lookupInput
	oneWay  bool     // some input cannot rewind
	scratch []string // the names of working files

	resume stream.Resume // as the ledger was given it
	tally  tally
	board  board

	mu   sync.Mutex
	said map[string]bool
}

// tuning is what tests vary. It never changes a result.
type tuning struct {
	chunkSize int  // 0 for the default
	rowByRow  bool // no blocks
}

// A route is an output and the lane that leads to it.
type route struct {
	sink  sink
	lane  int
	meter *meter
	// known has the columns if planning found them, and otherwise first finds them.
	known []string
	first *firstColumns
}

func (r *route) columns() []string {
	if r.first != nil {
		return r.first.names
	}
	return r.known
}

func (j *job) run(ctx context.Context) (err error) {
	defer j.databases.close()
	if err := j.checkOutputs(); err != nil {
		return err
	}
	j.board.setUp(j.spec)
	j.sizeBatches()
	if j.input, err = j.from.open(ctx, j, j.chunkSize); err != nil {
		return err
	}
	defer j.input.close()
	j.oneWay, j.names = j.input.digest() == nil, map[string]int{}
	batches, err := j.build(ctx)
	if err != nil {
		return err
	}
	var to stream.Sink[*Batch] = ledger{j}
	if db, _, err := j.exactTables(true); err != nil {
		return err
	} else if db != nil {
		to = hostingLedger{ledger{j}, db}
	}
	options := []stream.RunOption{stream.JobName(JobName), stream.CheckpointEvery(j.every)}
	if j.env.Store != nil && !j.oneWay {
		options = append(options, stream.Checkpoint(j.env.Store))
	}
	if j.env.Hook != nil {
		options = append(options, stream.Observe(j.board.translating(j.env.Hook)))
	}
	if _, err := batches.To(to, stream.Name(ledgerName)).Run(ctx, options...); err != nil {
		return j.explain(ctx, plainError(err))
	}
	for _, name := range j.scratch {
		os.Remove(j.scratchTarget().Scratch(j.resume, name))
	}
	j.summarize()
	return nil
}

// plainError drops the names of the stream's stages, which mean nothing to a user.
func plainError(err error) error {
	if failed, ok := errors.AsType[*stream.StageError](err); ok {
		return failed.Err
	}
	return err
}

// explain adds what a failure leaves behind, and how to go on.
func (j *job) explain(ctx context.Context, err error) error {
	if stale := fault.Find(err, fault.Stale); stale != nil {
		advised := *stale
		advised.Otherwise = j.lastResort()
		return policy.Permanent(&advised)
	}
	if ctx.Err() == nil && j.insertedInto() != "" {
		return fmt.Errorf("%w. Earlier rows are in the table already: retry goes on after them, and a new run would insert them again", err)
	}
	return err
}

// sizeBatches makes them small if there are calls or requests, which are slow,
// as a checkpoint waits for the batches before it.
func (j *job) sizeBatches() {
	j.workers, j.pace = min(runtime.GOMAXPROCS(0), mostWorkers), int64(max(cmp.Or(j.chunkSize, batchBytes)/usualRow, 1))
	if j.sendsSlowly() {
		j.chunkSize, j.pace = smallChunk, smallChunk/usualRow
	}
	callers := 0
	for _, s := range j.allSteps() {
		if c, ok := s.stage.(*call); ok {
			callers = max(callers, c.workers)
			j.chunkSize, j.pace = smallChunk, int64(callers)
		}
	}
	if j.chunkSize > 0 && j.chunkSize < leastSharedChunk {
		j.workers = 1
	}
}

func (j *job) allSteps() []step {
	steps := slices.Clone(j.stages)
	for _, b := range j.branches {
		steps = append(steps, b.stages...)
	}
	return steps
}

// sinks lists the outputs, and last the one for bad rows.
func (s *spec) sinks() []sink {
	var all []sink
	for _, b := range s.branches {
		all = append(all, b.to)
	}
	if s.bad.to != nil {
		all = append(all, s.bad.to)
	}
	return all
}

func (j *job) build(ctx context.Context) (stream.Stream[*Batch], error) {
	batches := stream.From(newEpilogue(j.input), stream.Name(sourceName))
	shared, err := j.plan(ctx, j.stages, j.input.sample())
	if err != nil {
		return batches, err
	}
	forks := len(j.branches) > 1
	if forks {
		batches = j.chain(batches, j.stages, trunk, nil)
	}
	for i, b := range j.branches {
		shape, err := j.plan(ctx, b.stages, shared)
		if err != nil {
			return batches, err
		}
		r, steps := &route{sink: b.to, meter: b.meter}, slices.Clip(b.stages)
		if forks {
			r.lane = i + 1
		} else {
			steps = slices.Concat(j.stages, steps)
		}
		if shape != nil {
			r.known = shape.Names
		} else if b.to.needsColumns() {
			r.first = &firstColumns{}
			steps = append(steps, step{stage: r.first, name: "header"})
		}
		j.routes, batches = append(j.routes, r), j.chain(batches, steps, r.lane, r)
	}
	return batches, nil
}

func (j *job) plan(ctx context.Context, steps []step, shape *batch.Shape) (_ *batch.Shape, err error) {
	for _, s := range steps {
		if shape, err = s.plan(&planner{ctx, j, s}, shape); err != nil {
			if _, ok := errors.AsType[*batch.Mistake](err); ok {
				err = policy.Permanent(fmt.Errorf("%s: %w", s.place(), err))
			}
			return nil, err
		}
	}
	return shape, nil
}

// chain adds the segments that lead from the trunk through steps to a lane, and
// there to an output or, if end is nil, to the branches.
func (j *job) chain(batches stream.Stream[*Batch], steps []step, lane int, end *route) stream.Stream[*Batch] {
	current := &segment{job: j, from: trunk, to: lane}
	for _, s := range steps {
		calls, isCall := s.stage.(*call)
		if isCall || keepsState(s.stage) {
			if _, ok := s.stage.(*aggregate); ok {
				current.sums = &s
			}
			batches = j.attach(batches, current)
			// From here batches differ in cost, and workers would read far ahead after cheap ones.
			current, j.workers = &segment{job: j, from: lane, to: lane}, 1
		}
		if isCall {
			batches = calls.split(batches, j, lane)
		}
		current.steps = append(current.steps, s)
	}
	current.end, current.fork = end, end == nil
	return j.attach(batches, current)
}

func (j *job) attach(batches stream.Stream[*Batch], s *segment) stream.Stream[*Batch] {
	if len(s.steps) > 0 {
		switch head := s.steps[0].stage.(type) {
		case stateful:
			return s.sequential(batches)
		case *call:
			return s.parallel(batches, head.workers)
		}
	}
	return s.parallel(batches, j.workers)
}

// nameFor returns a name for a stage of the stream that is the same after a resume.
func (j *job) nameFor(kind string) string {
	j.names[kind]++
	return fmt.Sprintf("%s-%d", kind, j.names[kind])
}

// say tells the user something once.
func (j *job) say(text string, warning bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.env.Notify != nil && !j.said[text] {
		j.said[text] = true
		j.env.Notify(Notice{Text: text, Warning: warning})
	}
}
