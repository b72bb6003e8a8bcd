package stream

import (
	"context"

	"github.com/millrace/millrace/codec"
)

// MapKeyed is [Map] with a state for each key. F gets the state of the item's
// key, at first the zero value, and returns the next state and a result. [TTL]
// forgets a state that long after the key's last item. It takes [Encoding] for
// keys and states, [MemoryBudget], and the options of [Map] but [Fallback].
//
// If f fails, the state that it returns is discarded, and a retry or the key's
// next item gets the one that f was given. That is no deep copy: what f has
// changed through a map, a slice or a pointer in it stays changed, in checkpoints
// too. So do what can fail first and change the state last, or change a clone.
//
// With [Workers], the items of one key still go one at a time and in order.
// While one is slow or retried, other keys go on, up to 32 items a worker ahead.
func MapKeyed[A any, K comparable, S, B any](
	s Stream[A], key func(A) K, f func(ctx context.Context, state S, item A) (S, B, error), opts ...Option,
) Stream[B] {
	n := newNode("keyed", opts, optCall|optTTL|optEncoding|optBudget, s.node)
	n.require(key != nil && f != nil, nilFunction)
	return streamOf[B](n, func(s *stage) {
		states := &keyedStates[K, S]{
			run: s.run, cells: map[K]*cell[K, S]{}, ttl: int64(s.ttl),
			keys: keyEncodingFor[K](s), values: encodingFor[S](s),
		}
		s.save, s.restore = states.save, states.restore
		s.mayKeepFiles(s.budget > 0, func() (_ filed, err error) {
			states.onDisk, err = newFiledStates(s, states.keys, states.values)
			return states.onDisk, err
		})
		step := guardAttempts(s, func(ctx context.Context, in Pair[S, A]) (out Pair[S, B], err error) {
			out.First, out.Second, err = f(ctx, in.First, in.Second)
			return out, err
		})
		if s.workers > 1 {
			startKeyedPool(s, states, key, step)
			return
		}
		installMap(s, func(ctx context.Context, item A) (B, error) {
			c := states.cell(key(item))
			if c == nil {
				return *new(B), errStopped
			}
			out, err := step(ctx, Pair[S, A]{c.state, item})
			if err == nil {
				states.set(c, out.First)
			} else {
				states.touch(c)
			}
			return out.Second, err
		})
	})
}

// FlatMapKeyed is [MapKeyed] for a function that has any number of results for
// an item, and takes the same options. F should return once yield returns false,
// and must not call it later or from two goroutines at once.
//
// What f yields is held until it has returned. So if it fails, its results are
// discarded together with its state, and a retry repeats none.
func FlatMapKeyed[A any, K comparable, S, B any](
	s Stream[A], key func(A) K, f func(ctx context.Context, state S, item A, yield func(B) bool) (S, error), opts ...Option,
) Stream[B] {
	gathered := MapKeyed(s, key, func(ctx context.Context, state S, item A) (S, []B, error) {
		var results []B
		var cutShort error
		state, err := f(ctx, state, item, func(result B) bool {
			results, cutShort = append(results, result), ctx.Err()
			return cutShort == nil
		})
		if err == nil {
			err = cutShort
		}
		return state, results, err
	}, opts...)
	gathered.node.require(f != nil, nilFunction)
	return Unbatch(gathered)
}

// keyedStates saves the states that were set. An expired one is known by its
// time, so no frame has to say what was forgotten.
type keyedStates[K comparable, S any] struct {
	run    *run
	cells  map[K]*cell[K, S]
	keys   encoding[K]
	values encoding[S]
	dirty  []*cell[K, S]
	onDisk *filedStates[K, S] // if set, it has all states, and cells stays empty

	ttl     int64
	sweepAt int // the number of cells at which to look for expired ones
}

type cell[K comparable, S any] struct {
	key   K
	state S
	setAt int64
	dirty bool
}

// cell returns nil if the run has failed, so that the state is not known.
func (k *keyedStates[K, S]) cell(key K) *cell[K, S] {
	c := k.cells[key]
	if c == nil {
		if k.onDisk != nil {
			return k.onDisk.load(key)
		}
		if k.ttl > 0 && len(k.cells) >= k.sweepAt {
			k.sweep()
		}
		c = &cell[K, S]{key: key}
		k.cells[key] = c
	} else if k.ttl > 0 && k.run.wall()-c.setAt >= k.ttl {
		c.state = *new(S)
	}
	return c
}

// sweep comes each time the cells have doubled, so its cost per key is constant.
func (k *keyedStates[K, S]) sweep() {
	now := k.run.wall()
	for key, c := range k.cells {
		if now-c.setAt >= k.ttl {
			delete(k.cells, key)
		}
	}
	k.sweepAt = max(2*len(k.cells), 1024)
}

func (k *keyedStates[K, S]) set(c *cell[K, S], state S) {
	c.state = state
	if k.ttl > 0 {
		c.setAt = k.run.wall()
	}
	k.touch(c)
}

// touch has the next checkpoint save a state. A call that failed may have changed
// it in place, and a resume must not undo what an undisturbed run would keep.
func (k *keyedStates[K, S]) touch(c *cell[K, S]) {
	if !c.dirty {
		k.keep(c)
	}
}

func (k *keyedStates[K, S]) keep(c *cell[K, S]) {
	if k.onDisk != nil {
		k.onDisk.store(c)
		return
	}
	c.dirty = true // for good in a job without checkpoints, which spares later items this call
	if k.run.durable() {
		k.dirty = append(k.dirty, c)
	}
}

// takeBack is set or touch for a worker, which has been lent a state while other keys went on.
func (k *keyedStates[K, S]) takeBack(key K, lent, next S, err error) {
	switch {
	case k.onDisk == nil && err == nil:
		k.set(k.cell(key), next)
	case k.onDisk == nil:
		k.touch(k.cell(key))
	case err == nil:
		k.set(k.onDisk.blank(key), next)
	default:
		if c := k.onDisk.load(key); c != nil {
			c.state = lent // which is a copy, and may have been changed in place
			k.touch(c)
		}
	}
}

func (k *keyedStates[K, S]) save(e *codec.Encoder, full bool) {
	write := func(c *cell[K, S]) {
		k.keys.write(e, c.key)
		k.values.write(e, c.state)
		e.WriteVarint(c.setAt)
	}
	if full {
		if k.ttl > 0 {
			k.sweep()
		}
		for _, c := range k.cells {
			write(c)
		}
	}
	for _, c := range k.dirty {
		c.dirty = false
		if !full {
			write(c)
		}
	}
	clear(k.dirty)
	k.dirty = k.dirty[:0]
}

func (k *keyedStates[K, S]) restore(d *codec.Decoder) {
	readCells(d, k.keys, k.values, func(c *cell[K, S]) { k.cells[c.key] = c })
}

func readCells[K comparable, S any](d *codec.Decoder, keys encoding[K], values encoding[S], keep func(*cell[K, S])) {
	for d.Remaining() > 0 && d.Err() == nil {
		keep(&cell[K, S]{key: keys.read(d), state: values.read(d), setAt: d.ReadVarint()})
	}
}
