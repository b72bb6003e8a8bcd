package op

import (
	"math/bits"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/spill"
)

// codedKeys are those of a column that has a dictionary, or small integers. Each entry is made a key and
// found among the groups once, and not for each row. They are for one goroutine.
type codedKeys struct {
	// codes has the entry of each row of the present table, or is nil if that has its keys in the usual way.
	codes []int32

	// dictionary is that of a [batch.Coded], or minus the count of the integers.
	dictionary int64
	entries    keyer
	partitions []uint8
	// places has the group of each entry, as far as that is known. A group never moves.
	places  []spill.Place
	parted  []int32 // the room of split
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
		c.learn(coded.Dictionary, coded.Entries, len(coded.Entries.Texts), like)
	}
	if !ok || len(c.entries.labels) > 0 {
		return false
	}
	c.codes = coded.Codes
	return true
}

// integerBits bounds the integers that serve as their own codes.
const integerBits = 17

// readIntegers reports whether the values are small integers. Their dictionary counts up from 0.
func (c *codedKeys) readIntegers(t *batch.Table, values batch.Vector, like *keyer) bool {
	numbers, ok := values.(*batch.Numbers)
	if !ok {
		return false
	}
	codes := t.Scratch.NewRows(t.Len())[:t.Len()]
	var allBits int64
	var allForms batch.Form
	for _, i := range t.Rows {
		codes[i] = int32(numbers.Bits[i])
		allBits, allForms = allBits|numbers.Bits[i], allForms|numbers.Forms[i]
	}
	width := bits.Len64(uint64(allBits))
	if allForms != 0 || width > integerBits {
		return false
	}
	if count := 1 << width; c.dictionary > -int64(count) {
		all := &batch.Numbers{Bits: make([]int64, count), Forms: make([]batch.Form, count)}
		for n := range all.Bits {
			all.Bits[n] = int64(n)
		}
		c.learn(-int64(count), all, count, like)
	}
	c.codes = codes
	return true
}

func (c *codedKeys) learn(dictionary int64, entries batch.Vector, count int, like *keyer) {
	c.dictionary, c.lines = dictionary, batch.Resize(c.lines, count)
	c.partitions, c.places = batch.Resize(c.partitions, count), batch.Resize(c.places, count)
	c.scratch.Reset()
	all := c.scratch.NewTable(nil, c.lines)
	c.entries.rule, c.entries.seed, c.entries.labelled = like.rule, like.seed, like.labelled
	c.entries.read(all, []batch.Vector{entries}, all.Rows)
	for code, hash := range c.entries.Hashes {
		c.partitions[code], c.places[code] = uint8(partitionOf(hash)), spill.Nowhere
	}
}

// split is [keyer.split].
func (c *codedKeys) split(parts *[partitions][]int32, rows []int32) {
	// Parts that began at like addresses would push each other out of the cache.
	const pageOfRows, lineOfRows = 1024, 16
	stride := (len(rows)/pageOfRows+1)*pageOfRows + lineOfRows
	c.parted = batch.Resize(c.parted, partitions*stride)
	var ends [partitions]int
	for p := range ends {
		ends[p] = p * stride
	}
	codes, partitionOf, parted := c.codes, c.partitions, c.parted
	for _, i := range rows {
		end := &ends[partitionOf[codes[i]]%partitions]
		parted[*end] = i
		*end++
	}
	for p, end := range ends {
		parts[p] = parted[p*stride : end : (p+1)*stride]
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

// find returns the group of an entry, or Nowhere.
func (c *codedKeys) find(groups *spill.Table, code int32) spill.Place {
	if c.places[code] == spill.Nowhere {
		c.places[code] = groups.Find(c.entries.Hashes[code], c.entries.Keys[code])
	}
	return c.places[code]
}

// spell gives a row its key.
func (c *codedKeys) spell(k *keys, row int32) {
	k.Keys[row], k.Hashes[row] = c.entries.Keys[c.codes[row]], c.entries.Hashes[c.codes[row]]
}
