package op

import (
	"container/list"
	"context"
	"crypto/sha256"
	"slices"
	"sync"

	"github.com/millrace/millrace/internal/data/batch"
)

// The bounds of a cache. Past either, it gives up the result that has gone unused for longest.
const (
	mostCachedCalls = 100_000
	mostCachedBytes = 64 << 20
)

// An Identity is the same for equal calls. It is a hash, so that a cache holds no parameter and no secret.
type Identity [sha256.Size]byte

// A CallCache has the results of one attempt's calls. Nothing of it is stored.
type CallCache struct {
	// Fill returns all that tells the call for a row, which is a JSON object, from other calls.
	Fill func(ctx context.Context, row []byte) ([]byte, error)
	// ColumnsDecide says that rows which agree in Columns are filled alike.
	Columns       []string
	ColumnsDecide bool

	// byCells spares Identify the filling. It is emptied when it is full.
	byCells   map[string]Identity
	cellBytes int
	cells     []byte

	mu      sync.Mutex
	calls   map[Identity]*cachedCall
	results list.List // of the calls that have one, the latest used first
	bytes   int
}

// A cachedCall is expected at first, then under way, and then has its result.
type cachedCall struct {
	identity Identity
	ended    chan struct{} // set while it is under way
	place    *list.Element // set once it has a result
	result   batch.Value
}

// Identify returns the identity of a row's call, and whether the row is the first to need that call.
// It is for one goroutine, which sees the rows in their order.
func (c *CallCache) Identify(ctx context.Context, r *batch.Row) (identity Identity, isNew bool) {
	identity = c.identityOf(ctx, r)
	c.mu.Lock()
	defer c.mu.Unlock()
	_, isNew = c.find(identity)
	return identity, isNew
}

func (c *CallCache) identityOf(ctx context.Context, r *batch.Row) Identity {
	if c.ColumnsDecide {
		c.packCells(r)
		if identity, known := c.byCells[string(c.cells)]; known {
			return identity
		}
	}
	row := r.AppendJSON(nil)
	filled, err := c.Fill(ctx, row)
	if err != nil { // the call will fail as well, and say why
		return sha256.Sum256(append(row, 0))
	}
	identity := sha256.Sum256(filled)
	if c.ColumnsDecide {
		c.remember(identity)
	}
	return identity
}

// packCells includes the names, since an absent column is not a null one.
func (c *CallCache) packCells(r *batch.Row) {
	c.cells = c.cells[:0]
	for i, name := range r.Shape.Names {
		if slices.Contains(c.Columns, name) {
			c.cells = r.Values[i].Pack(batch.Pack(c.cells, batch.Text, name))
		}
	}
}

func (c *CallCache) remember(identity Identity) {
	if c.byCells == nil || len(c.byCells) == mostCachedCalls || c.cellBytes > mostCachedBytes/8 {
		c.byCells, c.cellBytes = map[string]Identity{}, 0
	}
	c.byCells[string(c.cells)] = identity
	c.cellBytes += len(c.cells)
}

// find adds a call that is not there. The caller has the lock.
func (c *CallCache) find(identity Identity) (_ *cachedCall, added bool) {
	if found := c.calls[identity]; found != nil {
		if found.place != nil {
			c.results.MoveToFront(found.place)
		}
		return found, false
	}
	if c.calls == nil {
		c.calls = map[Identity]*cachedCall{}
	}
	c.calls[identity] = &cachedCall{identity: identity}
	return c.calls[identity], true
}

// through returns a call's result, and runs the call unless it is known or under way. Only a result is shared:
// if the call that a row has waited for fails or is cancelled, the row makes its own.
func (c *CallCache) through(ctx context.Context, identity Identity, run func() (batch.Value, error)) (batch.Value, error) {
	for {
		c.mu.Lock()
		call, _ := c.find(identity)
		hasResult, underWay := call.place != nil, call.ended
		if !hasResult && underWay == nil {
			call.ended = make(chan struct{})
		}
		c.mu.Unlock()
		if hasResult {
			return call.result, nil
		}
		if underWay == nil {
			result, err := run()
			c.end(call, result, err)
			return result, err
		}
		select {
		case <-underWay:
		case <-ctx.Done():
			return batch.Value{}, ctx.Err()
		}
		if call.place != nil { // even if it has been given up since
			return call.result, nil
		}
	}
}

func (c *CallCache) end(call *cachedCall, result batch.Value, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer close(call.ended)
	if err != nil {
		delete(c.calls, call.identity)
		return
	}
	call.result, call.place = result.Clone(), c.results.PushFront(call)
	c.bytes += len(result.S)
	if len(result.S) > mostCachedBytes { // it would push all others out, and then itself
		c.results.MoveToBack(call.place)
	}
	for c.results.Len() > mostCachedCalls || c.bytes > mostCachedBytes {
		oldest := c.results.Remove(c.results.Back()).(*cachedCall) //nolint:forcetypeassert // it holds nothing else
		delete(c.calls, oldest.identity)
		c.bytes -= len(oldest.result.S)
	}
}
