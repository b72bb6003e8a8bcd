package op

import (
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/spill"
)

// codedKeys are those of a column that has a dictionary. Each entry is made a key and
// found among the groups once, and not for each row. They are for one goroutine.
type codedKeys struct {
	// codes has the entry of each row of the present table, or is nil if that has its keys in the usual way.
	codes []int32

	dictionary int64
	entries    keyer
	partitions []uint8
	// places has the group of each entry, as far as that is known. A group never moves.
	places  []spill.Place
	lines   []int64
	scratch batch.Scratch
}

// read reports whether the column has such keys.
func (c *codedKeys) read(t *batch.Table, column batch.Column, like *keyer) bool {
	coder, ok := column.(batch.Coder)
	if !ok {
		return false
	}
	coded, ok := coder.Codes(t.Scratch, t.Len(), 2*len(t.Rows))
	if ok && coded.Dictionary != c.dictionary {
		c.learn(coded, like)
	}
	if !ok || len(c.entries.labels) > 0 {
		return false
	}
	c.codes = coded.Codes
	return true
}

func (c *codedKeys) learn(coded batch.Coded, like *keyer) {
	count := len(coded.Entries.Texts)
	c.dictionary, c.lines = coded.Dictionary, batch.Resize(c.lines, count)
	c.partitions, c.places = batch.Resize(c.partitions, count), batch.Resize(c.places, count)
	c.scratch.Reset()
	all := c.scratch.NewTable(nil, c.lines)
	c.entries.rule, c.entries.seed, c.entries.labelled = like.rule, like.seed, like.labelled
	c.entries.read(all, []batch.Vector{coded.Entries}, all.Rows)
	for code, hash := range c.entries.Hashes {
		c.partitions[code], c.places[code] = uint8(partitionOf(hash)), spill.Nowhere
	}
}

// split is [keyer.split].
func (c *codedKeys) split(parts *[partitions][]int32, rows []int32) {
	var counts [partitions]int
	for p := range parts {
		parts[p] = batch.Resize(parts[p], len(rows))
	}
	codes, partitionOf := c.codes, c.partitions
	for _, i := range rows {
		p := partitionOf[codes[i]] % partitions
		parts[p][counts[p]] = i
		counts[p]++
	}
	for p, count := range counts {
		parts[p] = parts[p][:count]
	}
}

// findKnown returns how many rows it has placed before one whose group is not known.
func (c *codedKeys) findKnown(places []spill.Place, rows []int32) int {
	codes, known := c.codes[:len(places)], c.places
	for n, i := range rows {
		at := known[codes[i]]
		if at == spill.Nowhere {
			return n
		}
		places[i] = at
	}
	return len(rows)
}

// spell gives a row its key.
func (c *codedKeys) spell(k *keys, row int32) {
	k.Keys[row], k.Hashes[row] = c.entries.Keys[c.codes[row]], c.entries.Hashes[c.codes[row]]
}
