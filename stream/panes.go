package stream

import (
	"cmp"
	"slices"

	"github.com/millrace/millrace/codec"
)

// panes are tumbling or sliding windows.
type panes[A any, K comparable, S any] struct {
	*folding[A, K, S]
	size, every int64
	open        []*pane[K, S] // by start
	spare       *pane[K, S]
}

// A pane is one window, with a fold for each key in order of first sight.
type pane[K comparable, S any] struct {
	start int64
	index map[K]int
	folds []paneFold[K, S]
	dirty []int
}

type paneFold[K comparable, S any] struct {
	key   K
	value S
	dirty bool
}

// lastStart returns the start of the last window that begins at or before a time.
func (p *panes[A, K, S]) lastStart(at int64) int64 {
	into := at % p.every
	if into < 0 {
		into += p.every
	}
	return at - into
}

func (p *panes[A, K, S]) firstStart(at int64) int64 { return p.lastStart(at-p.size) + p.every }

func (p *panes[A, K, S]) tooLate(at int64) bool {
	return at < p.now && p.firstStart(at)+p.size <= p.now
}

func (p *panes[A, K, S]) add(at int64, item A) {
	key, durable := p.key(item), p.stage.run.durable()
	for start := p.firstStart(at); start <= at; start += p.every {
		w := p.pane(start)
		i := w.find(key)
		f := &w.folds[i]
		f.value = p.fold(f.value, item)
		if durable && !f.dirty {
			f.dirty, w.dirty = true, append(w.dirty, i)
		}
	}
}

func (p *panes[A, K, S]) pane(start int64) *pane[K, S] {
	if n := len(p.open); n > 0 && p.open[n-1].start == start {
		return p.open[n-1]
	}
	i, found := slices.BinarySearchFunc(p.open, start, func(w *pane[K, S], start int64) int {
		return cmp.Compare(w.start, start)
	})
	if !found {
		w := p.spare
		p.spare = nil
		if w == nil {
			w = &pane[K, S]{index: map[K]int{}}
		}
		w.start, p.open = start, slices.Insert(p.open, i, w)
	}
	return p.open[i]
}

func (w *pane[K, S]) find(key K) int {
	i, ok := w.index[key]
	if !ok {
		i = len(w.folds)
		w.index[key], w.folds = i, append(w.folds, paneFold[K, S]{key: key})
	}
	return i
}

func (p *panes[A, K, S]) nextEnd() int64 {
	if len(p.open) == 0 {
		return afterAll
	}
	return p.open[0].start + p.size
}

func (p *panes[A, K, S]) due() bool { return len(p.open) > 0 && p.nextEnd() <= p.now }

func (p *panes[A, K, S]) closeDue() bool {
	for p.due() {
		w := p.open[0]
		for _, f := range w.folds {
			if !p.close(f.key, w.start, w.start+p.size, f.value) {
				return false
			}
		}
		p.forgetFirst()
	}
	return true
}

func (p *panes[A, K, S]) forgetFirst() {
	w := p.open[0]
	clear(w.index)
	clear(w.folds)
	w.folds, w.dirty = w.folds[:0], w.dirty[:0]
	p.spare, p.open = w, slices.Delete(p.open, 0, 1)
}

func (p *panes[A, K, S]) save(e *codec.Encoder, full bool) {
	for _, w := range p.open {
		if full {
			w.dirty = w.dirty[:0]
			for i := range w.folds {
				w.dirty = append(w.dirty, i)
			}
		}
		if len(w.dirty) == 0 {
			continue
		}
		e.WriteVarint(w.start)
		e.WriteLen(len(w.dirty))
		for _, i := range w.dirty {
			f := &w.folds[i]
			p.keys.write(e, f.key)
			p.values.write(e, f.value)
			f.dirty = false
		}
		w.dirty = w.dirty[:0]
	}
}

func (p *panes[A, K, S]) restore(d *codec.Decoder) {
	for p.due() {
		p.forgetFirst()
	}
	for d.Remaining() > 0 && d.Err() == nil {
		w := p.pane(d.ReadVarint())
		for range d.ReadLen(2) {
			i := w.find(p.keys.read(d))
			w.folds[i].value = p.values.read(d)
		}
	}
}
