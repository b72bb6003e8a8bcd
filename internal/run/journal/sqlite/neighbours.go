package sqlite

import (
	"sync"

	"github.com/millrace/millrace/internal/run/journal"
)

// neighbours is what the stores of one file have in common on a fake clock. They hear of
// each other's changes without polling. They also take turns to write, since waiting for
// SQLite's lock means sleeping, and that clock stands still while anyone waits for a mutex.
type neighbours struct {
	bell    journal.Bell
	writing chan struct{} // a lock that can be waited for with a context
	stores  int
}

var onFakeClock = struct {
	sync.Mutex
	byFile map[string]*neighbours
}{byFile: map[string]*neighbours{}}

// joinNeighbours returns those of a file, and the function that leaves them. On the real clock each store is alone.
func joinNeighbours(file string) (_ *neighbours, leave func()) {
	n := &neighbours{writing: make(chan struct{}, 1)}
	if !journal.OnFakeClock() {
		return n, func() {}
	}
	onFakeClock.Lock()
	defer onFakeClock.Unlock()
	if others := onFakeClock.byFile[file]; others != nil {
		n = others
	}
	onFakeClock.byFile[file] = n
	n.stores++
	return n, func() {
		n.bell.Ring() // the store's runs have lost their owner
		onFakeClock.Lock()
		defer onFakeClock.Unlock()
		n.stores--
		if n.stores == 0 {
			delete(onFakeClock.byFile, file)
		}
	}
}

func (s *store) Watch() *journal.Watch { return s.bell.Watch() }
