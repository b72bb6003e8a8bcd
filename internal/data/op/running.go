package op

import (
	"container/heap"
	"encoding/binary"
	"unsafe"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/spill"
)

// running has the measures of one group, whose results may be asked for after each row.
type running struct {
	values []Value
	store  *spill.Store
	// group has the one group, for the measures whose state is a few words.
	group *groups
	lists [][]byte
	cuts  []cut
	held  int // the bytes of lists and cuts

	// seen has the values that count_distinct has met, under the serial number of their group.
	seen     *spill.Map
	seed     spill.Seed
	serial   uint64
	key, buf []byte
}

func newRunning(values []Value, store *spill.Store) *running {
	r := &running{
		values: values, store: store, group: newGroups(values), seed: spill.NewSeed(),
		lists: make([][]byte, len(values)), cuts: make([]cut, len(values)),
	}
	r.group.create(0, "", "", 0)
	r.seen = spill.NewMap(store, r.seed, partitions)
	return r
}

func (r *running) close() {
	r.group.free()
	r.seen.Drop()
}

func (r *running) reset() {
	g := r.group
	clear(g.table.Words()[:g.table.Width])
	g.sums.long, g.choices.packed.Items = g.sums.long[:0], g.choices.packed.Items[:0]
	for n := range r.values {
		r.lists[n], r.cuts[n] = r.lists[n][:0], cut{low: r.cuts[n].low[:0], high: r.cuts[n].high[:0]}
	}
	r.held = 0
	r.serial++
}

// add takes the packed arguments of a row, which have been prepared.
func (r *running) add(arguments string) error {
	for n := range r.values {
		kind, text, rest := batch.Unpack(arguments)
		if arguments = rest; kind == batch.Null || r.values[n].Measure.isPositional() {
			continue
		}
		if err := r.addValue(n, batch.Spelt(kind, text)); err != nil {
			return err
		}
	}
	return nil
}

func (r *running) addValue(n int, v batch.Value) error {
	g, m := r.group, r.values[n].Measure
	state := g.state(0, n)
	v, _ = m.convert(v)
	switch {
	case v.Kind == batch.Null: // in a column of JSON
	case m == Count:
		state[0]++
	case m == distinctOf:
		return r.addDistinct(n, v, state)
	case m.adds():
		g.sums.addValue((*sum)(state), v)
		state[1] += oneTerm
	case m == stddevOf:
		spreadAt(state).add(v.Float())
	case m == corrOf:
		pairingAt(state).add(cutPair(v.S))
	case m.keepsAll():
		return r.keep(n, v)
	default:
		g.choices.offer(m, (*choice)(state), v)
	}
	return nil
}

func (r *running) addDistinct(n int, v batch.Value, count []uint64) error {
	r.key = v.AppendKey(binary.AppendUvarint(binary.AppendUvarint(r.key[:0], r.serial), uint64(n)), batch.SameValue)
	key := batch.View(r.key)
	_, found, err := r.seen.Find(r.seed.Hash(key), key, &r.buf)
	if found || err != nil {
		return err
	}
	count[0]++
	return r.seen.Add(r.seed.Hash(key), key, "")
}

func (r *running) keep(n int, v batch.Value) error {
	const leastLimit = 16 << 20
	if r.values[n].Measure == listOf {
		r.lists[n], _ = v.AppendJSON(append(r.lists[n], ','))
		r.held += len(v.S) + 1
	} else {
		r.cuts[n].add(plainNumber(v).Clone(), r.values[n].Fraction)
		r.held += int(unsafe.Sizeof(v))
	}
	if r.held > max(r.store.Budget/4, leastLimit) {
		return batch.Mistakef("%s needs all the values of a group in memory, and one group has too many; "+
			"raise the step's memory, or use aggregate, which has no such limit", r.values[n].Name)
	}
	return nil
}

// result is valid until the next call.
func (r *running) result(n int) (batch.Value, error) {
	switch m := r.values[n].Measure; {
	case m == listOf:
		items := r.lists[n][min(1, len(r.lists[n])):]
		r.buf = append(append(append(r.buf[:0], '['), items...), ']')
		return batch.Value{S: batch.View(r.buf), Kind: batch.Nested}, nil
	case m.keepsAll():
		return r.cuts[n].quantile(r.values[n].Fraction)
	}
	return r.group.result(0, n)
}

// A cut has numbers in two heaps, whose tops are the two around a quantile.
type cut struct {
	low  fallingNumbers
	high risingNumbers
}

func (c *cut) add(number, fraction batch.Value) {
	if len(c.low) > 0 && batch.Order(number, c.low[0]) > 0 {
		heap.Push(&c.high, number)
	} else {
		heap.Push(&c.low, number)
	}
	switch before, _ := position(fraction, len(c.low)+len(c.high)); {
	case len(c.low) > before+1:
		heap.Push(&c.high, heap.Pop(&c.low))
	case len(c.low) < before+1:
		heap.Push(&c.low, heap.Pop(&c.high))
	}
}

func (c *cut) quantile(fraction batch.Value) (batch.Value, error) {
	if len(c.low) == 0 {
		return batch.Value{}, nil
	}
	_, share := position(fraction, len(c.low)+len(c.high))
	if len(c.high) == 0 {
		return asDecimal(c.low[0])
	}
	return interpolate(c.low[0], c.high[0], share)
}

type (
	risingNumbers  = numberHeap[rising]
	fallingNumbers = numberHeap[falling]

	rising  struct{}
	falling struct{}
)

func (rising) sign() int  { return -1 }
func (falling) sign() int { return 1 }

type numberHeap[D interface{ sign() int }] []batch.Value

func (h numberHeap[D]) Len() int      { return len(h) }
func (h numberHeap[D]) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *numberHeap[D]) Push(x any)   { *h = append(*h, x.(batch.Value)) }

func (h numberHeap[D]) Less(i, j int) bool {
	var direction D
	return batch.Order(h[i], h[j]) == direction.sign()
}

func (h *numberHeap[D]) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
