package parquet

import (
	"errors"
	"io"
	"slices"
	"sync"

	meta "github.com/parquet-go/parquet-go/format"
)

// A chunk reads the pages of one leaf in one row group, in their order. Any goroutine may use it.
type chunk struct {
	leaf *leaf
	file io.ReaderAt
	meta *chunkInfo
	rows int // of the group

	mu sync.Mutex
	// ahead has the bytes from offset on, as far as they have been fetched.
	ahead       []byte
	offset, end int64
	dictionary  *dictionary
	// live has the decoded pages that may yet be asked for.
	live                 []*page
	rowsBegun, slotsRead int
	err                  error
}

// extentOf returns where a chunk lies in its file.
func extentOf(m *chunkInfo) (start, end int64) {
	start = m.DataPageOffset
	if m.DictionaryPageOffset > 0 && (m.DictionaryPageOffset < start || start == 0) {
		start = m.DictionaryPageOffset
	}
	return start, start + m.TotalCompressedSize
}

func (c *chunk) open(l *leaf, file io.ReaderAt, m *chunkInfo, rows int) {
	c.leaf, c.file, c.meta, c.rows = l, file, m, rows
	c.offset, c.end = extentOf(m)
}

// A span is some slots of a page.
type span struct {
	*page
	from, to int
	// firstValue and count say which of the page's values these slots have.
	firstValue, count int
}

// appendSpans appends the slots of the rows from one up to another. It forgets the rows before needed.
func (c *chunk) appendSpans(spans []span, from, to, needed int) ([]span, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.advance(to, needed); err != nil {
		return spans, err
	}
	for _, p := range c.live {
		s := span{page: p, from: p.slotOf(from), to: p.slotOf(to)}
		if s.from < s.to {
			s.firstValue, s.count = p.valuesIn(0, s.from, c.leaf), p.valuesIn(s.from, s.to, c.leaf)
			spans = append(spans, s)
		}
	}
	return spans, nil
}

// tryAdvance decodes the rows up to one, unless another goroutine is at work on the chunk. An error comes again later.
func (c *chunk) tryAdvance(to, needed int) {
	if c.mu.TryLock() {
		defer c.mu.Unlock()
		_ = c.advance(to, needed)
	}
}

func (c *chunk) advance(to, needed int) error {
	// A row that is a list is whole only once the next has begun.
	if c.leaf.mostRep > 0 {
		to++
	}
	for c.err == nil && c.rowsBegun < to && !c.isRead() {
		c.forget(needed)
		c.err = c.readPage()
	}
	return c.err
}

func (c *chunk) isRead() bool { return c.rowsBegun == c.rows && int64(c.slotsRead) == c.meta.NumValues }

// forget lets the pages be used again that have only rows before one.
func (c *chunk) forget(needed int) {
	n := 0
	for ; n < len(c.live) && c.live[n].first+c.live[n].rows <= needed; n++ {
		pages.Put(c.live[n])
	}
	c.live = slices.Delete(c.live, 0, n)
}

func (c *chunk) close() {
	c.forget(c.rows)
	if c.dictionary != nil {
		dictionaries.Put(c.dictionary)
	}
}

func (c *chunk) readPage() error {
	stored, err := c.nextStored()
	if err != nil {
		return err
	}
	switch slots := stored.slots(); {
	case stored.Type == meta.DictionaryPage && c.dictionary == nil:
		c.dictionary = dictionaries.Get().(*dictionary)
		return c.explain(c.dictionary.decode(stored, c.leaf))
	case slots == 0 && stored.Type != meta.DictionaryPage:
		return nil
	case slots <= 0 || int64(slots) > c.meta.NumValues-int64(c.slotsRead):
		return c.explain(errors.New("it has more values than its row group"))
	}
	p := pages.Get().(*page)
	if err := p.decode(stored, c.leaf, c.dictionary); err != nil {
		return c.explain(err)
	}
	p.first = c.rowsBegun
	if c.slotsRead == 0 && p.slotOf(0) != 0 || p.rows > c.rows-c.rowsBegun {
		return c.explain(errors.New("its rows are not those of its row group"))
	}
	c.live, c.rowsBegun, c.slotsRead = append(c.live, p), c.rowsBegun+p.rows, c.slotsRead+p.slots
	return nil
}

// explain takes what is wrong with a page.
func (c *chunk) explain(err error) error {
	_, isFlaw := errors.AsType[*flaw](err)
	_, isNotText := errors.AsType[*notText](err)
	if err == nil || isFlaw || isNotText {
		return err
	}
	return damagedf("a page of column %q: %v", c.leaf.path[0], err)
}

func (c *chunk) nextStored() (*storedPage, error) {
	const usualHeader, usualPage = 1 << 10, 64 << 20
	stored, headerSize := &storedPage{codec: c.meta.Codec}, 0
	for want := usualHeader; ; want *= 16 {
		err := c.fetch(want)
		if err != nil {
			return nil, err
		}
		if headerSize, err = unmarshal(c.ahead, &stored.PageHeader); err == nil {
			break
		}
		if len(c.ahead) < want || want > usualPage {
			return nil, c.explain(errors.New("its header is missing or cannot be read"))
		}
	}
	size, unpacked := headerSize+int(stored.CompressedPageSize), int64(stored.UncompressedPageSize)
	if size < headerSize || int64(size) > c.end-c.offset || unpacked < 0 || unpacked > max(c.meta.TotalUncompressedSize, usualPage) {
		return nil, c.explain(errors.New("it is longer than its column"))
	}
	if err := c.fetch(size); err != nil {
		return nil, err
	}
	stored.data, c.ahead, c.offset = c.ahead[headerSize:size], c.ahead[size:], c.offset+int64(size)
	return stored, nil
}

// fetch reads until so many bytes are ahead, or the chunk ends. It leaves the old ones alone, as pages may lie in them.
func (c *chunk) fetch(size int) error {
	const leastRead = 1 << 20
	have, left := len(c.ahead), c.end-c.offset
	if have >= size || int64(have) == left {
		return nil
	}
	longer := make([]byte, min(int64(max(size, leastRead)), left))
	copy(longer, c.ahead)
	c.ahead = longer
	return readAt(c.file, longer[have:], c.offset+int64(have))
}
