package pipeline

import (
	"context"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
)

const mostCallWorkers = 10_000

type call struct {
	action, into string
	params       *yamlnode.Node
	workers      int
	retry        policy.Retry
	limiter      *policy.Limiter // or nil
	warned       sync.Once       // each row might word the same warning anew
}

func parseCall(p *parser, n *yamlnode.Node) stage {
	p.Map(n, "call", "action", "params", "into", "workers", "retry", "rate")
	c := &call{
		action:  p.String(p.Require(n, "call", "action"), "action"),
		into:    p.String(n.Get("into"), "into"),
		params:  n.Get("params"),
		workers: max(p.Count(n.Get("workers"), "workers", 1), 1),
		retry:   p.retry(n.Get("retry")),
	}
	if c.workers > mostCallWorkers {
		p.Add(n.Get("workers").Pos, "workers must be at most %d", mostCallWorkers)
	}
	if rate := p.text(n, "rate"); rate != "" {
		if c.limiter = parseRate(rate); c.limiter == nil {
			p.Add(n.Get("rate").Pos, "rate must be a number of calls in a time, such as 10/s, 600/m or 5/30s, not %q", rate)
		}
	}
	return c
}

func (p *parser) retry(n *yamlnode.Node) (retry policy.Retry) {
	if !p.Map(n, "retry", "max", "backoff", "delay", "max_delay", "jitter") {
		return retry
	}
	retry.Attempts = p.Count(p.Require(n, "retry", "max"), "max", 0) + 1
	retry.Delay, retry.MaxDelay = p.Duration(n.Get("delay"), "delay"), p.Duration(n.Get("max_delay"), "max_delay")
	if backoff := p.Choice(n.Get("backoff"), "backoff", "none", "constant", "linear", "exponential"); backoff != "" {
		_ = retry.Backoff.UnmarshalText([]byte(backoff)) // Choice has checked it
	}
	if !n.Get("delay").Absent() && retry.Delay == 0 {
		retry.Backoff = policy.None
	}
	if jitter := n.Get("jitter"); !jitter.Is(yamlnode.Bool) {
		retry.Jitter = p.Float(jitter, "jitter")
	} else if p.Bool(jitter, "jitter") {
		retry.Jitter = 0.5
	}
	if err := retry.Validate(); err != nil {
		p.Add(n.Pos, "%v", err)
	}
	return retry
}

// parseRate returns nil if text is no rate.
func parseRate(text string) *policy.Limiter {
	count, per, _ := strings.Cut(strings.ReplaceAll(text, " ", ""), "/")
	if short, ok := map[string]string{"sec": "s", "second": "s", "min": "m", "minute": "m", "hour": "h", "day": "d"}[per]; ok {
		per = short
	}
	if per != "" && per[0] > '9' {
		per = "1" + per
	}
	calls, countErr := strconv.ParseFloat(count, 64)
	period, periodErr := yamlnode.ParseDuration(per)
	gap := float64(period) / calls
	if countErr != nil || periodErr != nil || !(gap >= 1 && gap < 1<<62) {
		return nil
	}
	return policy.NewLimiter(1, time.Duration(gap))
}

func (c *call) plan(p *planner, in *batch.Shape) (*batch.Shape, error) {
	if p.job.env.Call == nil {
		return nil, batch.Mistakef("actions cannot be called here")
	}
	if in != nil && c.into != "" {
		in, _ = withColumn(in, c.into)
	}
	return in, nil
}

func (c *call) bind(o outlet) emit {
	places, out := placements(c.into), new(batch.Row)
	warn := func(text string) { c.warned.Do(func() { o.warn(text) }) }
	return func(r *batch.Row) error {
		result, err := c.perform(o.worker, o.meter, r, warn)
		switch {
		case err != nil:
			return o.rejectUnlessStopped(r, err)
		case c.into == "":
			return o.next(r)
		}
		v, ok := batch.ParseJSON(batch.View(result))
		if !ok && len(result) > 0 {
			return o.reject(r, fmt.Errorf("the output of %s is not JSON", c.action))
		}
		place, _ := places.Get(r.Shape)
		copyRow(out, r)
		place[0].put(out, v)
		return o.next(out)
	}
}

func (c *call) perform(w *worker, m *meter, r *batch.Row, warn func(string)) ([]byte, error) {
	request := Call{Action: c.action, Params: c.params, Row: r.AppendJSON(nil), Key: w.batch.key, Warn: warn}
	for attempt := 1; ; attempt++ {
		if c.limiter != nil {
			if err := c.limiter.Wait(w.ctx); err != nil {
				return nil, err
			}
		}
		request.Repeated = attempt > 1
		result, err := w.job.env.Call(w.ctx, request)
		if err != nil && w.ctx.Err() == nil {
			m.errors.Add(1)
		}
		delay, again := c.retry.Next(attempt, err, rand.Uint64())
		switch {
		case err == nil:
			return result, nil
		case !again && attempt == 1:
			return nil, fmt.Errorf("%s failed: %w", c.action, err)
		case !again:
			return nil, fmt.Errorf("%s failed %d times: %w", c.action, attempt, err)
		}
		select {
		case <-time.After(delay):
		case <-w.ctx.Done():
			return nil, w.ctx.Err()
		}
	}
}

// split gives each row of a lane a batch of its own and its idempotency key.
func (c *call) split(in stream.Stream[*Batch], j *job, lane int) stream.Stream[*Batch] {
	// A limit may cut a bad row off before it fails the step.
	failFast := !j.bad.tolerate && !slices.ContainsFunc(j.allSteps(), func(s step) bool { return s.name == "limit" })
	return stream.Apply(in, func(_ context.Context, resume stream.Resume) (stream.Operator[*Batch, *Batch], error) {
		return &splitter{underWay: make(chan struct{}, 4*c.workers), lane: lane, salt: resume.Job + "/" + resume.Stage, failFast: failFast}, nil
	}, stream.Name(j.nameFor("call")))
}

type splitter struct {
	// underWay has an entry for each row that has not reached the ledger. The
	// stream alone would queue thousands after a stretch of empty batches, and a
	// checkpoint would wait for them all.
	underWay chan struct{}

	lane  int
	salt  string
	count int64
	// If failFast is set, no call is made for the rows after a bad one. The step is then doomed.
	failFast, doomed bool

	rows    lane
	scratch batch.Row
}

// Process lets the last row stay in the batch that it came in.
func (s *splitter) Process(ctx context.Context, b *Batch, emit func(*Batch) error) error {
	s.rows.reset()
	s.rows, *b.lane(s.lane) = *b.lane(s.lane), s.rows
	left, current := s.rows.rows, b
	if left > 1 {
		current = newBatch()
		current.read, b.read = b.read, 0 // so that no stage is seen to give more than it got
		current.passed.take(b.passed)
	}
	err := s.rows.unpack(&s.scratch, func(r *batch.Row) error {
		if s.doomed {
			return nil
		}
		select {
		case s.underWay <- struct{}{}:
			current.holds = append(current.holds, s.underWay)
		case <-ctx.Done():
			return ctx.Err()
		}
		s.count++
		sum := sha256.Sum256(fmt.Appendf(nil, "%s/%d", s.salt, s.count))
		current.key = fmt.Sprintf("%x", sum[:16])
		_ = current.lane(s.lane).pack(r)
		if left--; left == 0 {
			return nil
		}
		full := current
		if current = b; left > 1 {
			current = newBatch()
		}
		return emit(full)
	}, func(bad badRow) {
		current.lane(s.lane).keepBad(bad)
		s.doomed = s.failFast
	})
	if err == nil && current != b {
		err = emit(current)
	}
	if err != nil {
		return err
	}
	return emit(b)
}

func (s *splitter) Flush(context.Context, func(*Batch) error) error { return nil }

func (s *splitter) Save(bool) ([]byte, error) {
	e := newState(0)
	e.WriteVarint(s.count)
	return e.Bytes(), nil
}

func (s *splitter) Restore(saved []byte) error {
	d, err := openState(saved, 0, "the call stage")
	if err != nil {
		return err
	}
	s.count = d.ReadVarint()
	return d.Finish()
}
