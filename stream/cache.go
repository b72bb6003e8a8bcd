package stream

import (
	"cmp"
	"context"
	"sync"
)

// MapCached is [Map] that calls f once for each key, and reuses the result
// while it is in a cache. With [Workers], items that miss on one key at the
// same time share one call. Errors and fallbacks are not cached.
//
// The cache holds 10,000 keys unless [MaxKeys] says otherwise, and when full
// gives up one that has not been used lately. [TTL] limits the age of a result.
// Each run starts with an empty cache.
func MapCached[A any, K comparable, B any](
	s Stream[A], key func(A) K, f func(context.Context, A) (B, error), opts ...Option,
) Stream[B] {
	n := newNode("cached", opts, optCall|optFallback|optMaxKeys|optTTL, s.node)
	n.require(key != nil && f != nil, nilFunction)
	return streamOf[B](n, func(s *stage) {
		c := &cache[K, B]{run: s.run, index: map[K]int{}, limit: cmp.Or(s.maxKeys, defaultCacheSize), ttl: int64(s.ttl)}
		through := cachedCall[A, K, B]
		if s.workers > 1 {
			through = sharedCall
		}
		installMap(s, guardResult(s, through(c, key, guardAttempts(s, f))))
	})
}

const defaultCacheSize = 10_000

// A cache evicts by the CLOCK rule, under which a hit costs no more than setting a flag.
type cache[K comparable, V any] struct {
	run   *run
	index map[K]int
	slots []cacheSlot[K, V]
	hand  int
	limit int
	ttl   int64
}

type cacheSlot[K comparable, V any] struct {
	key    K
	value  V
	stored int64
	used   bool
}

func (c *cache[K, V]) get(key K) (value V, ok bool) {
	i, ok := c.index[key]
	if !ok || c.ttl > 0 && c.run.wall()-c.slots[i].stored >= c.ttl {
		return value, false
	}
	slot := &c.slots[i]
	slot.used = true
	return slot.value, true
}

func (c *cache[K, V]) put(key K, value V) {
	slot := cacheSlot[K, V]{key: key, value: value}
	if c.ttl > 0 {
		slot.stored = c.run.wall()
		if i, expired := c.index[key]; expired {
			c.slots[i] = slot
			return
		}
	}
	if len(c.slots) < c.limit {
		c.index[key] = len(c.slots)
		c.slots = append(c.slots, slot)
		return
	}
	for c.slots[c.hand].used {
		c.slots[c.hand].used = false
		c.hand = (c.hand + 1) % c.limit
	}
	delete(c.index, c.slots[c.hand].key)
	c.index[key], c.slots[c.hand] = c.hand, slot
	c.hand = (c.hand + 1) % c.limit
}

func cachedCall[A any, K comparable, B any](c *cache[K, B], keyOf func(A) K, f call[A, B]) call[A, B] {
	return func(ctx context.Context, item A) (B, error) {
		key := keyOf(item)
		if result, ok := c.get(key); ok {
			return result, nil
		}
		result, err := f(ctx, item)
		if err == nil {
			c.put(key, result)
		}
		return result, err
	}
}

// A flight is a call that other workers wait for.
type flight[B any] struct {
	done   chan struct{}
	result B
	err    error
}

// sharedCall is cachedCall for several workers.
func sharedCall[A any, K comparable, B any](c *cache[K, B], keyOf func(A) K, f call[A, B]) call[A, B] {
	var mu sync.Mutex
	flights := map[K]*flight[B]{} // nil until a second worker misses, so that a lone miss allocates nothing

	look := func(key K) (result B, hit bool, joined *flight[B]) {
		mu.Lock()
		defer mu.Unlock() // hashing a key may panic
		result, hit = c.get(key)
		if hit {
			return result, true, nil
		}
		joined, underWay := flights[key]
		if underWay && joined == nil {
			joined = &flight[B]{done: make(chan struct{})}
		}
		flights[key] = joined
		return result, false, joined
	}
	finish := func(key K, result B, err error) {
		mu.Lock()
		defer mu.Unlock()
		if err == nil {
			c.put(key, result)
		}
		if joined := flights[key]; joined != nil {
			joined.result, joined.err = result, err
			close(joined.done)
		}
		delete(flights, key)
	}

	return func(ctx context.Context, item A) (B, error) {
		key := keyOf(item)
		result, hit, joined := look(key)
		if hit {
			return result, nil
		}
		if joined == nil {
			result, err := f(ctx, item)
			finish(key, result, err)
			return result, err
		}
		select {
		case <-joined.done:
			return joined.result, joined.err
		case <-ctx.Done():
			return result, ctx.Err()
		}
	}
}
