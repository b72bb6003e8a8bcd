package stream

import (
	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/fp"
)

// A Pair is an item from each of two streams.
type Pair[A, B any] struct {
	First  A `json:"first"`
	Second B `json:"second"`
}

// Zip pairs the items of two streams by position. It ends with the shorter one,
// and stops the other as [Stream.Take] does. The streams must not share a
// source. It takes [Encoding], for items that have no partner yet.
func Zip[A, B any](first Stream[A], second Stream[B], opts ...Option) Stream[Pair[A, B]] {
	n := newNode("zip", opts, optEncoding, first.node, second.node)
	n.boundary, n.lockstep = fanInBoundary, true
	return streamOf[Pair[A, B]](n, func(s *stage) {
		brakes := brakesOn(s)
		z := &zipper[A, B]{stage: s, a: newZipSide[A](s, 0, brakes), b: newZipSide[B](s, 1, brakes)}
		z.hasWork = func() bool { return z.state(z.a.pipe.state(), z.b.pipe.state()) != dry }
		s.keepWhole(func(e *codec.Encoder) {
			z.a.save(e)
			z.b.save(e)
		}, func(d *codec.Decoder) {
			z.a.restore(d)
			z.b.restore(d)
		})
		s.holding = func() bool { return z.a.unmatched.len()+z.b.unmatched.len() > 0 }
		s.pump(z, newSlots[Pair[A, B]](pipeSize), output[Pair[A, B]](s))
	})
}

// A zipper is the inlet of a Zip.
type zipper[A, B any] struct {
	stage   *stage
	a       *zipSide[A]
	b       *zipSide[B]
	hasWork func() bool
}

type zipSide[T any] struct {
	pipe      *pipe
	brake     *brake
	encoding  encoding[T]
	unmatched queue[T]
	buf       *slotsOf[T]
}

func newZipSide[T any](s *stage, input int, brakes []brake) *zipSide[T] {
	return &zipSide[T]{
		pipe: pipeInput[T](s, input, pipeSize), brake: &brakes[input],
		encoding: encodingFor[T](s), buf: newSlots[T](pipeSize),
	}
}

// wants reports whether to read the side: for partners, or to bring the barrier up behind its items.
func (z *zipSide[T]) wants(own, other flow) bool {
	return own == flowing && (z.unmatched.len() == 0 || other == atBarrier)
}

func (z *zipSide[T]) spent(own flow) bool { return own == ended && z.unmatched.len() == 0 }

func (z *zipSide[T]) read(own, other flow) {
	if !z.wants(own, other) {
		return
	}
	n, _ := z.pipe.poll(z.buf)
	for _, item := range z.buf.items[:n] {
		z.unmatched.push(item)
	}
	clear(z.buf.items[:n])
}

func (z *zipSide[T]) save(e *codec.Encoder) {
	e.WriteLen(z.unmatched.len())
	for i := range z.unmatched.len() {
		z.encoding.write(e, *z.unmatched.at(i))
	}
}

func (z *zipSide[T]) restore(d *codec.Decoder) {
	z.unmatched.clear()
	for range d.ReadLen(1) {
		z.unmatched.push(z.encoding.read(d))
	}
}

func (z *zipper[A, B]) state(a, b flow) flow {
	switch {
	case z.a.spent(a) || z.b.spent(b):
		return ended
	case z.a.wants(a, b) || z.b.wants(b, a) || min(z.a.unmatched.len(), z.b.unmatched.len()) > 0:
		return flowing
	case a.with(b) == atBarrier:
		return atBarrier
	}
	return dry
}

func (z *zipper[A, B]) poll(into slots) (int, flow) {
	a, b := z.a.pipe.state(), z.b.pipe.state()
	if state := z.state(a, b); state != flowing {
		// No checkpoint can hold a failure, so at a barrier it does not wait for its side's items to find partners.
		aDue, bDue := z.a.spent(a) || state == atBarrier, z.b.spent(b) || state == atBarrier
		if aDue && z.stage.inherit(z.a.pipe) || bDue && z.stage.inherit(z.b.pipe) {
			return 0, ended
		}
		if state == ended {
			z.stage.stopUnspent(z.a.spent(a), z.b.spent(b))
		}
		return 0, state
	}
	z.a.read(a, b)
	z.b.read(b, a)
	buf := itemsIn[Pair[A, B]](into)
	n := min(z.a.unmatched.len(), z.b.unmatched.len(), len(buf))
	for i := range buf[:n] {
		buf[i] = Pair[A, B]{z.a.unmatched.pop(), z.b.unmatched.pop()}
	}
	// Each barrier empties the faster side's pipe, so without a brake its items would pile up.
	z.a.brake.set(z.a.unmatched.len() > pipeSize)
	z.b.brake.set(z.b.unmatched.len() > pipeSize)
	return n, flowing
}

func (z *zipper[A, B]) await() { z.stage.lane.park(forInput, z.hasWork) }

func (z *zipper[A, B]) passBarrier() {
	z.a.pipe.passBarrier()
	z.b.pipe.passBarrier()
}

// stopUnspent stops the inputs of s that have items left, even one that has
// ended, so that its source is not acknowledged for them.
func (s *stage) stopUnspent(spent ...bool) {
	for i := range spent {
		if !spent[i] {
			s.stopInputs(s.inputs[i])
		}
	}
}

// WithLatest pairs each item of s with the last item that has come from side,
// or with None before the first. It ends with s, and stops side as
// [Stream.Take] does. It takes [Encoding], for the side's item.
func WithLatest[A, B any](s Stream[A], side Stream[B], opts ...Option) Stream[Pair[A, fp.Option[B]]] {
	n := newNode("latest", opts, optEncoding, s.node, side.node)
	n.boundary = fanInBoundary
	return streamOf[Pair[A, fp.Option[B]]](n, func(s *stage) {
		j := &latestJoin[A, B]{
			stage: s, main: pipeInput[A](s, 0, pipeSize), side: pipeInput[B](s, 1, pipeSize),
			updates: newSlots[B](pipeSize),
		}
		s.keepOptional(&j.latest, &j.hasLatest)
		j.hasWork = func() bool {
			main := j.main.state()
			return main == ended || j.side.failed() || main.with(j.side.state()) != dry
		}
		emit := output[Pair[A, fp.Option[B]]](s)
		s.pump(j, newSlots[A](pipeSize), func(item A) bool {
			j.update() // for each item, since those before it may have taken long
			return emit(Pair[A, fp.Option[B]]{item, fp.TupleToOption(j.latest, j.hasLatest)})
		})
	})
}

// A latestJoin is the inlet of a WithLatest.
type latestJoin[A, B any] struct {
	stage     *stage
	main      *pipe
	side      *pipe
	updates   *slotsOf[B]
	latest    B
	hasLatest bool
	hasWork   func() bool
}

func (j *latestJoin[A, B]) update() flow {
	n, state := j.side.pollUpTo(j.updates, pipeSize)
	if n > 0 {
		j.latest, j.hasLatest = j.updates.items[n-1], true
		clear(j.updates.items[:n])
	}
	return state
}

func (j *latestJoin[A, B]) poll(buf slots) (int, flow) {
	side := j.update()
	if side == ended && j.stage.inherit(j.side) {
		return 0, ended
	}
	n, main := j.main.poll(buf)
	if main == ended {
		j.stage.inherit(j.main)
		j.stage.stopUnspent(true, side == ended)
		return 0, ended
	}
	return n, main.with(side)
}

func (j *latestJoin[A, B]) await() { j.stage.lane.park(forInput, j.hasWork) }

func (j *latestJoin[A, B]) passBarrier() {
	j.main.passBarrier()
	j.side.passBarrier()
}
