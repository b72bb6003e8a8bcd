package parquet

import (
	"runtime"

	meta "github.com/parquet-go/parquet-go/format"
	"golang.org/x/sync/errgroup"
)

// A row group is written once it has so many bytes before encoding, or so many rows.
const (
	groupBytes = 16 << 20
	groupRows  = 1 << 20
)

// A pile is the rows of a group that is yet to be written.
type pile struct {
	rows, size int
	columns    []piledColumn
}

type piledColumn struct {
	*column // nil while there is no row
	seen    traits
	strips  []strip
	packed  []packedChunk
}

func (p *pile) isFull() bool { return p.size >= groupBytes || p.rows >= groupRows }

func (p *pile) empty() {
	p.rows, p.size = 0, 0
	for _, c := range p.columns {
		for i := range c.strips {
			c.strips[i].reset()
		}
	}
}

// retype gives the column a type that holds all that it has.
func (c *piledColumn) retype(to *column) error {
	from, old := c.column, c.strips
	if from == to {
		return nil
	}
	c.column, c.strips, c.packed = to, make([]strip, len(to.leaves)), make([]packedChunk, len(to.leaves))
	if from == nil {
		return nil
	}
	return c.strips[0].convert(to.leaves[0], old[0], from.leaves[0])
}

// add takes the strip of a leaf of a column that may have a narrower type.
func (c *piledColumn) add(leaf int, s strip, from *column) error {
	if from != c.column {
		return c.strips[leaf].convert(c.leaves[leaf], s, from.leaves[leaf])
	}
	c.strips[leaf].extend(s)
	return nil
}

// packAll makes the chunks of the columns, on all cores.
func packAll(columns []piledColumn, codec meta.CompressionCodec) error {
	var packing errgroup.Group
	packing.SetLimit(runtime.GOMAXPROCS(0))
	for _, c := range columns {
		for i := range c.strips {
			packing.Go(func() error { return pack(&c.packed[i], &c.strips[i], c.leaves[i], codec) })
		}
	}
	return packing.Wait()
}
