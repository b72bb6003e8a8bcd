package stream

import (
	"context"

	"github.com/millrace/millrace/codec"
)

// MapKeyed is [Map] with a state for each key. F gets the state of the item's
// key, at first the zero value, and returns the next state and a result. [TTL]
// forgets a state that long after the key's last item. It takes [Encoding] for
// keys and states, and the options of [Map] but [Fallback].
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
	n := newNode("keyed", opts, optCall|optTTL|optEncoding, s.node)
	n.require(key != nil && f != nil, nilFunction)
	return streamOf[B](n, func(s *stage) {
		states := &keyedStates[K, S]{
			run: s.run, cells: map[K]*cell[K, S]{}, ttl: int64(s.ttl),
			keys: keyEncodingFor[K](s), values: encodingFor[S](s),
		}
		s.save, s.restore = states.save, states.restore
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

// keyedStates saves the states that were set. An expired one is known by its
// time, so no frame has to say what was forgotten.
type keyedStates[K comparable, S any] struct {
	run    *run
	cells  map[K]*cell[K, S]
	keys   encoding[K]
	values encoding[S]
	dirty  []*cell[K, S]

	ttl     int64
	sweepAt int // the number of cells at which to look for expired ones
}

type cell[K comparable, S any] struct {
	key   K
	state S
	setAt int64
	dirty bool
}

func (k *keyedStates[K, S]) cell(key K) *cell[K, S] {
	c := k.cells[key]
	if c == nil {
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
	if !c.dirty && k.run.durable() {
		c.dirty = true
		k.dirty = append(k.dirty, c)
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
	for d.Remaining() > 0 && d.Err() == nil {
		c := &cell[K, S]{key: k.keys.read(d), state: k.values.read(d), setAt: d.ReadVarint()}
		k.cells[c.key] = c
	}
}
