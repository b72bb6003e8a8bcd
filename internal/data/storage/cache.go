package storage

import "sync"

const (
	blockSize  = 512 << 10
	mostBlocks = 80
	// A run is the blocks of one request. At most runsAhead go before a reader.
	shortRun   = 4
	longestRun = 16
	runsAhead  = 2
	// mostAhead bounds the blocks that wait for their first reader.
	mostAhead = (runsAhead + 1) * longestRun
)

// A Cache holds blocks of the remote files of one input, so that small reads need no request each. It
// fetches ahead of whoever reads on in order, and the further the longer that lasts. Its zero value is ready.
type Cache struct {
	mu     sync.Mutex
	blocks map[blockKey]*block
	spare  [][]byte
	clock  int64 // counts the blocks that were asked for
}

type blockKey struct {
	path  string
	index int64
}

type block struct {
	key     blockKey
	fetcher *remoteFile
	// done is closed once data or err is set.
	done chan struct{}
	data []byte
	err  error

	// The cache's lock guards the rest.
	users    int // readers, and the request while it lasts
	lastUsed int64
	// streak is 0 until the block is read. Then it counts the blocks up to this one that were read in order.
	streak int64
}

// acquire returns a block, which may still be on its way. It stays in the cache until it is released.
func (c *Cache) acquire(f *remoteFile, index int64) *block {
	c.mu.Lock()
	defer c.mu.Unlock()
	streak, before := int64(1), c.blocks[f.key(index-1)]
	if before != nil {
		streak += before.streak
	}
	b := c.blocks[f.key(index)]
	if b == nil || b.streak == 0 {
		if streak > longestRun && before.users == 0 { // such a reader will not turn back
			c.remove(before)
		}
		b = c.begin(f, index, streak)
	}
	b.users++
	b.lastUsed = c.clock
	return b
}

// begin is for the first reader of a block.
func (c *Cache) begin(f *remoteFile, index, streak int64) *block {
	if streak > 1 || f.inOrder.Load() {
		c.fetchAhead(f, index, streak)
	}
	c.request(f, index, index+1)
	b := c.blocks[f.key(index)]
	b.streak = streak
	return b
}

// fetchAhead asks for the rest of the run that holds a block, and for more runs the longer the streak.
// Runs begin at multiples of their length, since stores keep large objects in such pieces.
func (c *Cache) fetchAhead(f *remoteFile, index, streak int64) {
	run := int64(shortRun)
	if streak > 2*shortRun || f.inOrder.Load() {
		run = longestRun
	}
	first := index - index%run
	for i := int64(0); i <= min(streak/shortRun, runsAhead) && c.waiting()+run <= mostAhead; i++ {
		c.request(f, max(first+i*run, index), first+(i+1)*run)
	}
}

// waiting counts the blocks that were fetched ahead, but for those whose reader seems to have gone elsewhere.
func (c *Cache) waiting() (count int64) {
	for _, b := range c.blocks {
		if b.streak == 0 && c.clock-b.lastUsed < mostBlocks {
			count++
		}
	}
	return count
}

// request fetches the first run of missing blocks from index up to end.
func (c *Cache) request(f *remoteFile, index, end int64) {
	end = min(end, (f.version.Size+blockSize-1)/blockSize)
	for index < end && c.blocks[f.key(index)] != nil {
		index++
	}
	var run []*block
	for ; index < end && c.blocks[f.key(index)] == nil; index++ {
		run = append(run, c.add(f, index))
	}
	if run != nil {
		f.requests.Go(func() { f.fill(run) })
	}
}

func (c *Cache) add(f *remoteFile, index int64) *block {
	if c.blocks == nil {
		c.blocks = map[blockKey]*block{}
	}
	for len(c.blocks) >= mostBlocks {
		oldest := c.oldestUnused()
		if oldest == nil {
			break
		}
		c.remove(oldest)
	}
	c.clock++
	b := &block{key: f.key(index), fetcher: f, done: make(chan struct{}), users: 1, lastUsed: c.clock}
	b.data = c.buffer(min(blockSize, f.version.Size-index*blockSize))
	c.blocks[b.key] = b
	return b
}

func (c *Cache) buffer(size int64) []byte {
	if size < blockSize || len(c.spare) == 0 {
		return make([]byte, size)
	}
	last := len(c.spare) - 1
	data := c.spare[last]
	c.spare = c.spare[:last]
	return data
}

func (c *Cache) oldestUnused() (oldest *block) {
	for _, b := range c.blocks {
		if b.users == 0 && (oldest == nil || b.lastUsed < oldest.lastUsed) {
			oldest = b
		}
	}
	return oldest
}

// remove takes out a block that nobody uses.
func (c *Cache) remove(b *block) {
	delete(c.blocks, b.key)
	if len(b.data) == blockSize && len(c.spare) < 2*longestRun {
		c.spare = append(c.spare, b.data)
	}
}

func (c *Cache) release(b *block) {
	c.mu.Lock()
	defer c.mu.Unlock()
	b.users--
}

// finish ends the request for a block. One that failed is forgotten, so that the next reader asks again.
func (c *Cache) finish(b *block, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	b.users--
	b.err = err
	if err != nil {
		delete(c.blocks, b.key)
	}
	close(b.done)
}
