package parquet

import (
	"encoding/binary"
	"hash/crc32"
	"io"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/millrace/millrace/internal/data/batch"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// mostHeld is how much of a row group is fetched at once. A larger one is read
// for its checksum first, and then again page by page.
const mostHeld = 32 << 20

// A group is a row group that is being read.
type group struct {
	grid *grid
	meta *groupInfo
	rows int
	// excluded says that its statistics rule out each row.
	excluded bool
	chunks   []chunk // for each leaf

	// ready is closed once sum and err are set.
	ready chan struct{}
	sum   uint32 // of the chunks that are used
	err   error
	held  *[]byte

	mu sync.Mutex
	// users has the first row of each piece that is in use, and of those yet to be handed out, in order.
	users []int
}

var heldBytes = sync.Pool{New: func() any { return new([]byte) }}

func (g *grid) newGroup(number int) *group {
	m := &g.footer.RowGroups[number]
	r := &group{grid: g, meta: m, rows: int(m.NumRows), excluded: g.excludes(m), ready: make(chan struct{}), users: []int{0}}
	r.chunks = make([]chunk, len(g.leaves))
	for i, l := range g.leaves {
		r.chunks[i].open(l, g.stored, &m.Columns[i].MetaData, r.rows)
	}
	return r
}

// size returns the bytes that the chunks in use have, as they are stored and once they are decompressed.
func (r *group) size() (stored, unpacked int64) {
	for _, i := range r.usedLeaves() {
		stored += r.chunks[i].meta.TotalCompressedSize
		unpacked += r.chunks[i].meta.TotalUncompressedSize
	}
	return stored, unpacked
}

func (r *group) usedLeaves() []int {
	if r.excluded {
		return nil
	}
	return r.grid.used
}

// fetch takes the checksum of the chunks that are used, and keeps their bytes if those are few enough.
func (r *group) fetch() error {
	r.sum = crc32.Checksum(binary.AppendVarint(nil, r.meta.NumRows), castagnoli)
	size, _ := r.size()
	r.held = heldBytes.Get().(*[]byte)
	if size > mostHeld {
		*r.held = batch.Resize(*r.held, mostHeld/8)
		return r.sumLarge()
	}
	*r.held = batch.Resize(*r.held, int(size))
	room := *r.held
	for used := r.usedLeaves(); len(used) > 0; {
		// Neighbours are fetched together, since each read from another machine takes a while.
		start, end, n := r.chunks[used[0]].offset, r.chunks[used[0]].offset, 0
		for ; n < len(used) && r.chunks[used[n]].offset == end; n++ {
			c := &r.chunks[used[n]]
			c.ahead, end = room[c.offset-start:c.end-start:c.end-start], c.end
		}
		if err := readAt(r.grid.stored, room[:end-start], start); err != nil {
			return err
		}
		room, used = room[end-start:], used[n:]
	}
	r.sum = crc32.Update(r.sum, castagnoli, *r.held)
	return nil
}

func (r *group) sumLarge() error {
	for _, i := range r.usedLeaves() {
		for at, end := r.chunks[i].offset, r.chunks[i].end; at < end; {
			if r.grid.isClosed.Load() {
				return io.ErrClosedPipe
			}
			part := (*r.held)[:min(end-at, int64(len(*r.held)))]
			if err := readAt(r.grid.stored, part, at); err != nil {
				return err
			}
			r.sum, at = crc32.Update(r.sum, castagnoli, part), at+int64(len(part))
		}
	}
	return nil
}

// prepare fetches the group and decodes the first page of each chunk that is used. Most writers make no second.
func (r *group) prepare() {
	defer close(r.ready)
	if r.err = r.fetch(); r.err != nil {
		return
	}
	var decoders errgroup.Group
	decoders.SetLimit(runtime.GOMAXPROCS(0))
	for _, i := range r.usedLeaves() {
		decoders.Go(func() error { return r.chunks[i].advance(1, 0) })
	}
	r.err = decoders.Wait()
}

// rowBytes estimates the length of a row, of which a dictionary may hide the most.
func (r *group) rowBytes() int {
	const perValue = 6
	size := int64(1)
	for _, i := range r.usedLeaves() {
		c := &r.chunks[i]
		each := int64(perValue)
		if d := c.dictionary; d != nil && c.leaf.width == 0 {
			each += int64(len(d.values.data) / max(d.values.count, 1))
		}
		size += (c.meta.TotalUncompressedSize + each*c.meta.NumValues) / r.meta.NumRows
	}
	return int(max(size, 1))
}

// handOut notes that the rows up to one are now a piece, or are passed over.
func (r *group) handOut(to int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if to < r.rows {
		r.users = append(r.users, to)
	}
}

// needed returns the first row that may yet be asked for.
func (r *group) needed() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.users[0]
}

func (r *group) release(from int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.users = slices.DeleteFunc(r.users, func(row int) bool { return row == from })
	if len(r.users) > 0 {
		return
	}
	for i := range r.chunks {
		r.chunks[i].close()
	}
	heldBytes.Put(r.held)
}

// A piece is some rows of a group.
type piece struct {
	*group
	from, to int
}

// Release is that of a [format.Piece].
func (p *piece) Release() { p.release(p.from) }
