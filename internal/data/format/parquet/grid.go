package parquet

import (
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
	"github.com/millrace/millrace/internal/data/storage"
)

// A grid hands out the rows of a file, while it prepares the next row groups on other cores.
type grid struct {
	*schema
	file   *format.File
	stored storage.File
	footer *footer
	shape  *batch.Shape
	rows   int64
	// isUsed tells the columns on which good rows depend, and used lists their leaves.
	isUsed []bool
	used   []int

	ahead     []*group // the first has the next row
	nextGroup int      // to be prepared
	row       int      // in that first group
	rowBytes  int      // of that group, or 0 until it is begun
	sum       uint32
	isClosed  atomic.Bool
}

func openGrid(stored storage.File, file *format.File) (format.Grid, error) {
	g := &grid{file: file, stored: stored, schema: new(schema), footer: new(footer)}
	g.shape = &batch.Shape{File: file.Name, Fixed: true}
	if stored.Version().Size == 0 {
		g.shape = nil
		return g, file.RefuseEmpty()
	}
	if err := g.open(); err != nil {
		return nil, g.explain(err)
	}
	return g, nil
}

func (g *grid) open() (err error) {
	var end int64
	if g.footer, end, err = readFooter(g.stored, g.stored.Version().Size); err != nil {
		return err
	}
	if len(g.footer.Schema) == 0 {
		return damagedf("it has no schema")
	}
	if g.schema, err = parseSchema(g.footer.Schema[1:]); err != nil {
		return err
	}
	for _, c := range g.columns {
		if err := g.addColumn(c); err != nil {
			return err
		}
	}
	g.addAbsentColumns()
	g.warnOfArrowTypes()
	for i := range g.footer.RowGroups {
		if err := g.checkGroup(&g.footer.RowGroups[i], end); err != nil {
			return err
		}
		g.rows += g.footer.RowGroups[i].NumRows
	}
	if g.footer.NumRows != g.rows && g.footer.NumRows != 0 { // some writers leave it 0
		return damagedf("its row groups have %d rows, and not %d", g.rows, g.footer.NumRows)
	}
	return nil
}

func (g *grid) addColumn(c *column) error {
	options, declared := g.file.Options, c.declared()
	g.sum = crc32.Update(g.sum, castagnoli, []byte(declared.Stored))
	g.shape.Names, g.shape.Types = append(g.shape.Names, c.name), append(g.shape.Types, declared)
	isUsed := options.Needs.Uses == nil || options.Needs.Uses(c.name) || options.MayRefuse(c.name)
	g.isUsed = append(g.isUsed, isUsed)
	if !isUsed {
		return nil
	}
	for i := range c.leaves {
		g.used = append(g.used, c.first+i)
	}
	// Older writers store text as plain bytes, and some call any bytes text.
	switch l, wanted := c.leaves[0], options.Declared(c.name); {
	case c.isFlat() && l.Class == batch.BytesClass && (wanted.IsText() || wanted == "" && g.isTextElsewhere(c.name)):
		l.Class = batch.TextClass
	case c.isFlat() && l.Class == batch.TextClass && wanted == format.Bytes:
		l.Class = batch.BytesClass
	}
	return c.unreadable
}

func (g *grid) isTextElsewhere(column string) bool {
	all := g.file.InputColumns()
	if all == nil {
		return false
	}
	t := all.TypeAt(all.Index(column))
	return t != nil && t.Class == batch.TextClass
}

// addAbsentColumns gives the rows nulls in those that only other files of the input have.
func (g *grid) addAbsentColumns() {
	all, own := g.file.InputColumns(), g.shape.With(g.shape.Names)
	for slot := 0; all != nil && slot < len(all.Names); slot++ {
		if own.Index(all.Names[slot]) < 0 {
			g.shape.Names = append(slices.Clip(g.shape.Names), all.Names[slot])
		}
	}
}

func (g *grid) checkGroup(r *groupInfo, pagesEnd int64) error {
	if len(r.Columns) != len(g.leaves) || r.NumRows < 0 || r.NumRows > math.MaxInt32 {
		return damagedf("a row group does not fit its schema")
	}
	for i, l := range g.leaves {
		m := &r.Columns[i].MetaData
		if r.Columns[i].FilePath != "" {
			return &flaw{"the file only lists the rows of other files", "read those with a glob that leaves it out"}
		}
		start, end := extentOf(m)
		isInFile := start >= 0 && start <= end && end <= pagesEnd
		hasRows := m.NumValues == r.NumRows || l.mostRep > 0 && m.NumValues > r.NumRows
		if r.NumRows > 0 && (!isInFile || !hasRows || m.Type != l.physical) {
			return damagedf("column %q does not fit its row group", l.path[0])
		}
	}
	return nil
}

func (g *grid) explain(err error) error {
	if f, ok := errors.AsType[*flaw](err); ok {
		return g.file.Refusef(0, f.cause, "%s", f.cure)
	}
	if e, ok := errors.AsType[*notText](err); ok {
		return g.file.Refusef(0, e.Error(), "%s to read it as base64", batch.SetType(e.column, string(format.Bytes)))
	}
	return storage.Entry{Name: g.file.Name}.Explain(err)
}

// Shape implements [format.Grid].
func (g *grid) Shape() *batch.Shape { return g.shape }

// Rows implements [format.Grid].
func (g *grid) Rows() int64 { return g.rows }

// Seek implements [format.Grid].
func (g *grid) Seek(ctx context.Context, rows int64) (uint32, error) {
	for rows > 0 && ctx.Err() == nil {
		if g.footer.RowGroups[g.nextGroup].NumRows > rows {
			r, err := g.current()
			if err != nil {
				return 0, err
			}
			g.advance(r, int(rows))
			r.release(0)
			break
		}
		r := g.newGroup(g.nextGroup)
		g.nextGroup++
		if r.rows == 0 {
			continue
		}
		if err := r.fetch(); err != nil {
			return 0, g.explain(err)
		}
		g.addToSum(r)
		r.release(0)
		rows -= int64(r.rows)
	}
	return g.sum, ctx.Err()
}

func (g *grid) addToSum(r *group) {
	g.sum = crc32.Update(g.sum, castagnoli, binary.LittleEndian.AppendUint32(nil, r.sum))
}

// Next implements [format.Grid].
func (g *grid) Next(size int) (format.Piece, error) {
	const mostRows, spelling = 8192, 2 // a row is shorter as text than it is estimated to be
	r, err := g.current()
	if err != nil {
		return format.Piece{}, err
	}
	p := &piece{group: r, from: g.row, to: r.rows}
	if !r.excluded {
		p.to = min(r.rows, p.from+min(max(spelling*size/g.rowBytes, 1), mostRows))
	}
	g.advance(r, p.to)
	next := format.Piece{Rows: int64(p.to - p.from), Sum: g.sum, Part: p}
	if r.excluded {
		p.Release()
		next.Part = nil
	}
	return next, nil
}

func (g *grid) advance(r *group, to int) {
	r.handOut(to)
	g.row = to
	if to == r.rows {
		g.ahead[0] = nil
		g.ahead, g.row, g.rowBytes = g.ahead[1:], 0, 0
	}
}

// current returns the group that has the next row.
func (g *grid) current() (*group, error) {
	if g.rowBytes > 0 {
		return g.ahead[0], nil
	}
	g.readAhead()
	r := g.ahead[0]
	if <-r.ready; r.err != nil {
		return nil, g.explain(r.err)
	}
	g.addToSum(r)
	g.rowBytes = r.rowBytes()
	return r, nil
}

// readAhead prepares the group that has the next row and the one after it, and more while they are small.
func (g *grid) readAhead() {
	var size int64
	for _, r := range g.ahead {
		_, unpacked := r.size()
		size += unpacked
	}
	for g.nextGroup < len(g.footer.RowGroups) && len(g.ahead) <= runtime.GOMAXPROCS(0) && (len(g.ahead) < 2 || size < mostHeld/2) {
		r := g.newGroup(g.nextGroup)
		g.nextGroup++
		if r.rows > 0 {
			_, unpacked := r.size()
			g.ahead, size = append(g.ahead, r), size+unpacked
			go r.prepare()
		}
	}
}

// Close implements [format.Grid].
func (g *grid) Close() {
	g.isClosed.Store(true)
	for _, r := range g.ahead {
		<-r.ready
	}
}
