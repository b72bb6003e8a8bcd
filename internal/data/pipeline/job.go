package pipeline

import (
	"cmp"
	"context"
	"io"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/millrace/millrace/internal/base/streamext"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/op"
	"github.com/millrace/millrace/internal/data/spill"
	"github.com/millrace/millrace/stream"
)

const (
	// mostWorkers bounds the batches on their way, and so memory. More would only wait for the one reader.
	mostWorkers = 12
	smallChunk  = 256 // a few rows
)

// UsualRow is the bytes that a row is taken to have, where a size must become a count.
const UsualRow = 64

// Checkpoints know the stream and its ends by these names.
const (
	JobName    = "job" // and so its log in [Env.Store]
	SinkName   = "to"
	sourceName = "from"
)

// A Job is one attempt at a plan. Its sources and sinks are given it, to learn
// of their surroundings and of each other.
//
// All but Say is for the goroutine that sets the job up, and the stream's sink.
type Job struct {
	*Plan
	Env Env

	input     Input
	sample    *batch.Shape // the columns that the stages are planned for
	routes    []*route
	lookups   []lookupInput
	oneWay    bool // some input cannot rewind
	chunkSize int  // 0 for the default
	pace      int  // the rows that a sort or an aggregate gives at a time
	workers   int  // of a segment that makes no calls

	names  map[string]int // how many stages of the stream have each kind
	stores []*spill.Store
	litter []string // the paths to remove once the step has succeeded
	pacer  pacer
	shared map[string]io.Closer

	round  *round        // nil unless the step is incremental
	resume stream.Resume // as the sink set was given it
	// published says that rows have been committed to the outputs.
	published bool
	// insertedBefore is a table into which an earlier attempt has inserted rows.
	insertedBefore string
	tally          tally
	metrics        metrics

	mu   sync.Mutex
	said map[string]bool
}

func newJob(plan *Plan, env Env) *Job {
	return &Job{
		Plan: plan, Env: env, chunkSize: env.ChunkSize,
		names:  map[string]int{},
		shared: map[string]io.Closer{}, said: map[string]bool{},
	}
}

func (j *Job) run(ctx context.Context) (err error) {
	if err := j.checkOutputs(); err != nil {
		return err
	}
	j.metrics.setUp(j.Plan)
	j.sizeBatches()
	j.input, err = j.From.Open(ctx, j, Use{Main: true, BatchBytes: j.chunkSize, Needs: j.needs()})
	if err != nil {
		return err
	}
	defer j.input.Close()
	defer func() { j.closeState(err == nil) }()
	j.oneWay = j.input.Digest() == nil
	if j.sample, err = j.round.pinColumns(j); err != nil {
		return j.explain(ctx, err)
	}
	batches, err := j.build(ctx)
	if err != nil {
		return err
	}
	to, err := j.sink(ctx)
	if err != nil {
		return err
	}
	if _, err := batches.To(to, stream.Name(SinkName)).Run(j.tuned(ctx), j.runOptions()...); err != nil {
		return j.explain(ctx, plainError(err))
	}
	j.warnOfMissedColumns()
	j.warnOfMismatches()
	j.summarize()
	return nil
}

// warnOfMismatches says nothing after a resume, as earlier rows may have matched.
func (j *Job) warnOfMismatches() {
	for _, s := range j.AllSteps() {
		join, isJoin := s.Stage.(*op.Join)
		if !isJoin || j.resume.Saved != nil || s.meter.after.out.Load() == 0 {
			continue
		}
		if text := join.Mismatch(); text != "" {
			j.Say(s.Place+": "+text, true)
		}
	}
}

func (j *Job) sink(ctx context.Context) (stream.Sink[*Batch], error) {
	if j.round != nil && j.round.isHosted {
		return hostingState{sinkSet{j}}, nil
	}
	for _, keeper := range SinksOf[LogKeeper](j.Plan) {
		store, err := keeper.Store(ctx, j)
		if err != nil || store != nil {
			return hostingSinkSet{sinkSet{j}, store}, err
		}
	}
	return sinkSet{j}, nil
}

func (j *Job) tuned(ctx context.Context) context.Context {
	tuning := streamext.Tuning{LargeItems: true}
	if j.CheckpointEvery == 0 {
		tuning.LeastInterval = func() time.Duration { return j.pacer.leastInterval(j.stores) }
	}
	return streamext.WithTuning(ctx, tuning)
}

func (j *Job) runOptions() []stream.RunOption {
	options := []stream.RunOption{stream.JobName(JobName), stream.CheckpointEvery(cmp.Or(j.CheckpointEvery, time.Second))}
	if j.round != nil {
		options = append(options, stream.Checkpoint(hostingState{sinkSet{j}}))
	} else if j.Env.Store != nil && !j.oneWay {
		options = append(options, stream.Checkpoint(j.Env.Store))
	}
	if j.Env.Hook != nil {
		options = append(options, stream.Observe(j.metrics.translating(j.Env.Hook)))
	}
	return options
}

// sizeBatches makes them small if there are calls or requests, which are slow,
// as a checkpoint waits for the batches before it.
func (j *Job) sizeBatches() {
	j.workers = min(runtime.GOMAXPROCS(0), mostWorkers)
	j.pace = max(cmp.Or(j.chunkSize, batchBytes)/UsualRow, 1)
	slow := slices.ContainsFunc(j.Branches, func(b Branch) bool { return b.To.Traits().Slow })
	if slow {
		j.chunkSize, j.pace, j.workers = smallChunk, smallChunk/UsualRow, 1
	}
	chunkSize, callers := batchBytes, 0
	for _, s := range j.AllSteps() {
		if c, ok := s.Stage.(*op.Call); ok {
			chunkSize, callers = min(chunkSize, smallChunk*rowsPerCall(c)), max(callers, c.Workers)
			j.chunkSize, j.workers = chunkSize, 1
			j.pace = callers * chunkSize / smallChunk
		}
	}
	if slow {
		j.chunkSize = smallChunk
	}
}

// rowsPerCall is a guess if there is a cache. One that is too high delays checkpoints, and one too low slows hits.
func rowsPerCall(c *op.Call) int {
	if c.Cache != nil {
		return 16
	}
	return max(c.Batch, 1)
}

// Input returns the step's main input, once that is open.
func (j *Job) Input() Input { return j.input }

// HasBadRows reports whether the step has met any, in this attempt or an earlier one.
func (j *Job) HasBadRows() bool { return j.tally.Rejected > 0 }

// HasInserted reports whether an earlier attempt has inserted rows, so that the step cannot start afresh.
func (j *Job) HasInserted() bool { return j.insertedBefore != "" }

// Say tells the user something once.
func (j *Job) Say(text string, warning bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.Env.Notify != nil && !j.said[text] {
		j.said[text] = true
		j.Env.Notify(Notice{Text: text, Warning: warning})
	}
}

// Shared returns what a job's sources and sinks share under a key, such as a
// database. The first to ask opens it, and the job closes it.
func Shared[T io.Closer](j *Job, key string, open func() (T, error)) (T, error) {
	if found, ok := j.shared[key].(T); ok {
		return found, nil
	}
	opened, err := open()
	if err == nil {
		j.shared[key] = opened
	}
	return opened, err
}

func (j *Job) closeShared() {
	for _, resource := range j.shared {
		resource.Close()
	}
}
