package stream

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// A Stream describes a sequence of items and how to compute it. It is
// immutable, does nothing until a [Job] made from it runs, and may run any
// number of times, also at once. Used twice within one job it is computed
// once, and each user sees every item and must not change it.
type Stream[T any] struct {
	_    [0]*T // keeps streams of different items from converting to each other
	node *node
}

// A Job is one or more streams that end in sinks, ready to run.
type Job struct {
	sinks []*node
}

// Together joins jobs into one, which shares their common streams, takes its
// checkpoints as a whole and fails as a whole.
func Together(jobs ...Job) Job {
	var all Job
	for _, job := range jobs {
		if len(job.sinks) == 0 {
			return Job{}
		}
		all.sinks = append(all.sinks, job.sinks...)
	}
	return all
}

// A node is the description of a stage, as an operator such as Map makes it. It
// never changes afterwards, so that any number of runs can share it.
type node struct {
	kind   string
	inputs []*node
	settings

	// boundary says why the stage's output starts a goroutine; empty if it is fused.
	boundary string
	// lockstep marks a fan-in that makes some inputs wait for others.
	lockstep bool
	// divides marks a stage that sends each item to one of its outputs, not to all.
	divides bool
	// catches marks a stage that takes over when its first input fails.
	catches bool
	// springs marks a stage that makes items of its own accord; see spring.
	springs bool
	// cleanUp is the function of a Finally.
	cleanUp func(context.Context, error) error
	// replaces is the input of a Take(0), which never runs but is still cleaned up.
	replaces *node
	// mistake is what was wrong with the call that made the node. Operators
	// return no errors, so it waits here for the run.
	mistake error
	// build wires up the stage for one run, after the stages that it feeds.
	build func(*stage)
	// withSampler is the function of that name for the stage's items. A sink has none.
	withSampler func(*sampler, any) any
}

func newNode(kind string, opts []Option, fitting optionSet, inputs ...*node) *node {
	n := &node{kind: kind, inputs: inputs}
	for _, opt := range opts {
		switch {
		case opt.apply == nil:
			n.refuse(errors.New("got a zero Option; make options with functions such as Name or Workers"))
		case opt.kind&(fitting|optName) == 0:
			n.refuse(fmt.Errorf("the option %s does not fit this stage; remove it", opt.name))
		default:
			n.refuse(opt.apply(&n.settings))
		}
	}
	n.require(!slices.Contains(inputs, nil), "its input is a zero Stream; make one with a source such as FromSlice")
	n.require(!n.unordered || n.workers > 0, "Unordered means nothing without Workers; add Workers(n) or remove it")
	n.require(!n.skip || n.deadLetter == nil, "SkipErrors and DeadLetter exclude each other; keep one")
	if n.workers > 1 {
		n.boundary = fmt.Sprintf("%d workers, in order", n.workers)
		if n.unordered {
			n.boundary = fmt.Sprintf("%d workers, unordered", n.workers)
		}
	}
	return n
}

// refuse keeps the first mistake.
//
//go:noinline
func (n *node) refuse(err error) {
	if n.mistake == nil {
		n.mistake = err
	}
}

//go:noinline
func (n *node) require(ok bool, mistake string) {
	if !ok {
		n.refuse(errors.New(mistake))
	}
}

const nilFunction = "its function is nil"

func streamOf[T any](n *node, build func(*stage)) Stream[T] {
	n.build, n.withSampler = build, withSampler[T]
	return Stream[T]{node: n}
}

func jobOf(n *node, build func(*stage)) Job {
	n.build = build
	return Job{sinks: []*node{n}}
}
