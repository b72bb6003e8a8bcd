package op

import (
	"fmt"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/spill"
)

// keys are those of some rows of a table, at their places.
type keys struct {
	spill.Search
	// labels has the cells of a key that does not tell them. It is empty if no row has any.
	labels []string
}

func (k *keys) label(row int32) string {
	if len(k.labels) == 0 {
		return ""
	}
	return k.labels[row]
}

func (k *keys) resize(length int) {
	k.Keys, k.Hashes = batch.Resize(k.Keys, length), batch.Resize(k.Hashes, length)
	k.Places, k.labels = batch.Resize(k.Places, length), k.labels[:0]
}

// A keyer makes keys of some columns. It is for one goroutine.
type keyer struct {
	keys
	names []string
	rule  batch.KeyRule
	seed  spill.Seed
	// labelled has the changes for which a key gets a label.
	labelled batch.Change
	warn     func(string)
	where    string          // ends the advice of a warning
	warned   map[string]bool // by column

	cells, keyCells []*batch.Cells
	changes         []batch.Change
	space           []byte
	parts           [partitions][]int32
}

// read takes a vector for each name.
func (k *keyer) read(t *batch.Table, vectors []batch.Vector, rows []int32) {
	k.resize(t.Len())
	if !k.packSmallInts(vectors, rows) {
		k.pack(t, vectors, rows)
	}
	// A load that closely follows the small stores of its bytes would stall.
	for _, i := range rows {
		k.Hashes[i] = k.seed.Hash(k.Keys[i])
	}
}

// packSmallInts reports whether the key is one column of those.
func (k *keyer) packSmallInts(vectors []batch.Vector, rows []int32) bool {
	if len(vectors) != 1 {
		return false
	}
	numbers, ok := vectors[0].(*batch.Numbers)
	if ok {
		k.space, ok = numbers.PackSmallKeys(k.Keys, k.space, rows, k.rule)
	}
	return ok
}

func (k *keyer) pack(t *batch.Table, vectors []batch.Vector, rows []int32) {
	k.changes = batch.Resize(k.changes, t.Len())
	clear(k.changes)
	k.cells, k.keyCells = k.cells[:0], k.keyCells[:0]
	for _, vector := range vectors {
		cells := t.AsCells(vector, rows)
		k.cells, k.keyCells = append(k.cells, cells), append(k.keyCells, t.Keys(cells, rows, k.rule, k.changes))
	}
	space, changed := k.space[:0], batch.Change(0)
	for _, i := range rows {
		start := len(space)
		space = batch.PackRow(space, k.keyCells, i)
		k.Keys[i] = batch.View(space[start:])
		changed |= k.changes[i]
	}
	k.space = space
	if changed&k.labelled != 0 {
		k.makeLabels(rows)
	}
}

func (k *keyer) makeLabels(rows []int32) {
	k.labels = batch.Resize(k.labels, len(k.Keys))
	for _, i := range rows {
		start := len(k.space)
		if k.changes[i]&k.labelled != 0 {
			k.space = batch.PackRow(k.space, k.cells, i)
		}
		k.labels[i] = batch.View(k.space[start:])
	}
}

func partitionOf(hash uint64) int { return int(hash >> 32 % partitions) }

// split fills in parts.
func (k *keyer) split(rows []int32) {
	var counts [partitions]int
	for p := range k.parts {
		k.parts[p] = batch.Resize(k.parts[p], len(rows))
	}
	for _, i := range rows {
		p := partitionOf(k.Hashes[i])
		k.parts[p][counts[p]] = i
		counts[p]++
	}
	for p, count := range counts {
		k.parts[p] = k.parts[p][:count]
	}
}

// unknownSpelling is the label of a key from the first release, which kept none.
const unknownSpelling = "?"

// compareSpellings warns if a row has met its key with a number that is spelt in another way. A code may look like one.
func (k *keyer) compareSpellings(row int32, otherLabel string) {
	if otherLabel != k.label(row) && otherLabel != unknownSpelling {
		k.compareCells(spelling(k.Keys[row], otherLabel), spelling(k.Keys[row], k.label(row)))
	}
}

func spelling(key, label string) string {
	if label != "" {
		return label
	}
	return key
}

func (k *keyer) compareCells(first, second string) {
	if k.warned == nil {
		k.warned = map[string]bool{}
	}
	for _, name := range k.names {
		kind, text, rest := batch.Unpack(first)
		otherKind, otherText, otherRest := batch.Unpack(second)
		if text != otherText && (kind == batch.Numeral || otherKind == batch.Numeral) && !k.warned[name] {
			k.warn(fmt.Sprintf("%q is read as numbers, so two spellings of one, such as 1.1 and 1.10, are the same key; "+
				"set types: {%[1]s: string} if they are different codes, or types: {%[1]s: decimal} if not%s", name, k.where))
			k.warned[name] = true
		}
		first, second = rest, otherRest
	}
}

// A columnList finds columns by name. It is for one goroutine.
type columnList struct {
	refs    []*batch.Ref
	vectors []batch.Vector
}

func newColumnList(names []string) *columnList {
	c := new(columnList)
	for _, name := range names {
		c.refs = append(c.refs, batch.NewRef(name))
	}
	return c
}

// in returns the columns of a table, after any other vectors. They are valid until the next call.
func (c *columnList) in(t *batch.Table, before ...batch.Vector) ([]batch.Vector, error) {
	c.vectors = append(c.vectors[:0], before...)
	for _, ref := range c.refs {
		vector, err := ref.In(t, t.Rows)
		if err != nil {
			return nil, err
		}
		c.vectors = append(c.vectors, vector)
	}
	return c.vectors, nil
}
