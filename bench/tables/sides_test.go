package tables_test

import (
	"iter"
	"math/rand/v2"
	"slices"
	"strings"
)

// A joinKey has a value for each column of a key, and then zeros.
type joinKey [3]int32

// A side is the second input of a join with the groups table. As in db-benchmark,
// its rows are shuffled, and nine in ten of either input have a match.
type side struct {
	name, file string
	on         string
	formula    string // makes the key, if the groups table has no column for it
	keyOf      func(observation) joinKey
	keys       func(size int) []joinKey
}

var (
	smallSide = side{
		name: "Small", file: "small.csv", on: "bucket", formula: "id4 % 50",
		keyOf: func(o observation) joinKey { return joinKey{o.id4 % 50} },
		keys:  func(int) []joinKey { return shiftedKeys(0, 50) },
	}
	mediumSide = side{
		name: "Medium", file: "medium.csv", on: "id6",
		keyOf: func(o observation) joinKey { return joinKey{o.id6} },
		keys:  func(size int) []joinKey { return shiftedKeys(1, manyKeys(size)) },
	}
	bigSide = side{name: "Big", file: "big.csv", on: "id4, id5, id6", keyOf: rareKey, keys: rareKeys}
)

// shiftedKeys returns a range of keys, moved up by a tenth of its length.
func shiftedKeys(first, count int32) (keys []joinKey) {
	for i := range count {
		keys = append(keys, joinKey{first + count/10 + i})
	}
	return keys
}

// One row in a hundred shares its rareKey with another.
func rareKey(o observation) joinKey { return joinKey{o.id4, o.id5, o.id6} }

func rareKeys(size int) []joinKey {
	keys := make([]joinKey, 0, size)
	for o := range observations(size) {
		if len(keys)%10 == 0 {
			o.id6 += manyKeys(size)
		}
		keys = append(keys, rareKey(o))
	}
	return keys
}

// rows gives the key of each row, and what the join adds from it.
func (s side) rows(size int) iter.Seq2[joinKey, member] {
	return func(yield func(joinKey, member) bool) {
		keys := s.keys(size)
		rand.New(rand.NewPCG(1, 4)).Shuffle(len(keys), func(i, j int) { keys[i], keys[j] = keys[j], keys[i] })
		for i, key := range keys {
			if !yield(key, member(i+1)) {
				return
			}
		}
	}
}

func (s side) table() table {
	on := strings.Split(s.on, ", ")
	rows := func(size int) iter.Seq[[]string] {
		return func(yield func([]string) bool) {
			for key, m := range s.rows(size) {
				cells := []string{whole(key[0]), whole(key[1]), whole(key[2])}
				if !yield(slices.Concat(cells[:len(on)], m.cells()[1:])) {
					return
				}
			}
		}
	}
	return table{s.file, strings.Join(on, ",") + ",name,weight", rows, 100}
}
