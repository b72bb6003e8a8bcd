package stream

import (
	"sync/atomic"
	"time"
)

// SampleItems has the run's hooks get an [EventSampled] with the first item that each stage passes on,
// and then with one item of each stage in every period. It adds a call to each stage for each item.
func SampleItems(period time.Duration) RunOption {
	return func(s *runSettings) error {
		s.samplePeriod = period
		return positive("SampleItems", period)
	}
}

// A sampler shows some of the items that leave a stage to the hooks.
type sampler struct {
	stage *stage
	taken atomic.Bool // in this period
}

// sampleOutputs puts a sampler on the edges of a stage that is yet to be built, and takes away their short cuts.
func (s *stage) sampleOutputs() {
	if s.run.samplePeriod == 0 || len(s.run.hooks) == 0 || s.withSampler == nil {
		return
	}
	sam := &sampler{stage: s}
	s.run.samplers = append(s.run.samplers, sam)
	for _, e := range s.outputs {
		e.push, e.pushMany, e.joint = s.withSampler(sam, e.push), nil, nil
	}
}

// withSampler returns push, a func(T) bool, with sam before it.
//
//go:noinline
func withSampler[T any](sam *sampler, push any) any {
	next, ok := push.(func(T) bool)
	if !ok {
		return push
	}
	return func(item T) bool {
		if !sam.taken.Load() {
			sam.show(item)
		}
		return next(item)
	}
}

//go:noinline
func (sam *sampler) show(item any) {
	sam.taken.Store(true)
	sam.stage.run.notice(Event{Kind: EventSampled, Stage: sam.stage.name, Item: item})
}

// sampleAgain begins a new period.
func (r *run) sampleAgain() {
	for _, sam := range r.samplers {
		sam.taken.Store(false)
	}
}
