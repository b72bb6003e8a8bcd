package parquet

import (
	"github.com/millrace/millrace/internal/data/batch"
)

// An assembler makes JSON of the slots of a nested column. It is for one goroutine.
type assembler struct {
	cursors []cursor // for each leaf
	space   batch.Space
	// isUneven says that the leaves have disagreed about the shape of a value.
	isUneven bool
}

// A cursor goes through the slots of a leaf.
type cursor struct {
	*leaf
	spans       []span // the first has the slot
	slot, value int
}

func (c *cursor) start(spans []span) {
	c.spans = spans
	if len(spans) > 0 {
		c.slot, c.value = spans[0].from, spans[0].firstValue
	}
}

func (c *cursor) atEnd() bool { return len(c.spans) == 0 }

func (c *cursor) def() uint8 {
	switch {
	case c.atEnd():
		return 0
	case len(c.spans[0].defs) == 0:
		return c.mostDef
	}
	return c.spans[0].defs[c.slot]
}

// rep returns 0 at the end, as for a new row.
func (c *cursor) rep() uint8 {
	if c.atEnd() || c.mostRep == 0 {
		return 0
	}
	return c.spans[0].reps[c.slot]
}

func (c *cursor) next() {
	if c.def() == c.mostDef {
		c.value++
	}
	if c.slot++; c.slot == c.spans[0].to {
		c.start(c.spans[1:])
	}
}

func (a *assembler) load(s *batch.Scratch, c *column, spans [][]span, length int, rows []int32) (batch.Vector, error) {
	a.cursors, a.isUneven = batch.Resize(a.cursors, len(c.leaves)), false
	for i, l := range c.leaves {
		a.cursors[i].leaf = l
		a.cursors[i].start(spans[i])
	}
	cells, next := s.NewCells(length), int32(0)
	for _, row := range rows {
		if row < next { // rows may repeat
			continue
		}
		for ; next < row; next++ {
			a.skipRow()
		}
		start, isNull := len(s.Space), a.cursors[0].def() < c.def
		s.Space, a.space, next = a.append(s.Space, c.node), a.space[:0], next+1
		cells.Texts[row], cells.Kinds[row] = s.Space.From(start), batch.Nested
		if isNull {
			cells.Texts[row], cells.Kinds[row] = "", batch.Null
		}
		for i := range a.cursors {
			a.isUneven = a.isUneven || a.cursors[i].rep() > 0
		}
	}
	if a.isUneven {
		return nil, damagedf("the parts of column %q do not fit together", c.name)
	}
	return cells, nil
}

func (a *assembler) skipRow() {
	for i := range a.cursors {
		for c, isFirst := &a.cursors[i], true; !c.atEnd() && (isFirst || c.rep() > 0); isFirst = false {
			c.next()
		}
	}
}

// pass moves on in each leaf of a node.
func (a *assembler) pass(n *node) {
	for i := n.from; i < n.to; i++ {
		if c := &a.cursors[i]; c.atEnd() {
			a.isUneven = true
		} else {
			c.next()
		}
	}
}

func (a *assembler) append(dst []byte, n *node) []byte {
	first := &a.cursors[n.from]
	switch {
	case first.atEnd() || first.def() < n.def:
		a.pass(n)
		return append(dst, "null"...)
	case n.form == scalarForm:
		dst, _ = a.take(first).AppendJSON(dst) // its numerals are numbers
		return dst
	case n.form == objectForm:
		dst = append(dst, '{')
		for _, child := range n.children {
			dst = append(batch.AppendJSONString(dst, child.name), ':')
			dst = append(a.append(dst, child), ',')
		}
		return append(dst[:len(dst)-1], '}')
	}
	brackets := "[]"
	if n.form == mapForm {
		brackets = "{}"
	}
	if first.def() == n.def {
		a.pass(n)
		return append(dst, brackets...)
	}
	dst = append(dst, brackets[0])
	for hasMore := true; hasMore; hasMore = first.rep() == n.itemRep {
		if n.form == mapForm {
			dst = append(a.appendKey(dst, n.children[0]), ':')
		}
		dst = append(a.append(dst, n.children[len(n.children)-1]), ',')
	}
	return append(dst[:len(dst)-1], brackets[1])
}

// take is for a slot that has a value.
func (a *assembler) take(c *cursor) batch.Value {
	v := c.leaf.value(c.spans[0].raw(c.value), &a.space)
	c.next()
	return v
}

// appendKey writes a key of any type as text, which is all that JSON allows.
func (a *assembler) appendKey(dst []byte, n *node) []byte {
	c := &a.cursors[n.from]
	if c.atEnd() || c.def() < n.def {
		a.pass(n)
		return append(dst, `"null"`...)
	}
	return batch.AppendJSONString(dst, a.space.Spell(a.take(c)))
}
