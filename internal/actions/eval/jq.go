package eval

import (
	"context"
	"errors"
	"fmt"
	"runtime/metrics"
	"sync/atomic"
	"time"

	"github.com/itchyny/gojq"

	"github.com/millrace/millrace/internal/action"
	"github.com/millrace/millrace/internal/doc"
)

const (
	maxHeapGrowth = 512 << 20
	heapInterval  = 5 * time.Millisecond
)

var errMemory = fmt.Errorf("the jq program is past the memory limit of %d MiB; simplify it, or use a stream step for large data", maxHeapGrowth>>20)

func compileJQ(n *doc.Node) (action.Func, error) {
	query, err := gojq.Parse(n.Text)
	if syntax, ok := errors.AsType[*gojq.ParseError](err); ok {
		err = fmt.Errorf("%w at character %d", err, syntax.Offset)
	}
	var code *gojq.Code
	if err == nil {
		code, err = gojq.Compile(query) // with no loaders, it sees no environment and no files
	}
	if err != nil {
		return nil, fmt.Errorf("not a valid jq program: %w", err)
	}
	return func(ctx context.Context, call *action.Call) (any, error) {
		return runJQ(ctx, code, call.Params.Get("data").Value())
	}, nil
}

// runJQ returns the program's one output, a list of several, or nil for none.
func runJQ(ctx context.Context, code *gojq.Code, input any) (any, error) {
	meter := &instructionMeter{Context: ctx, done: ctx.Done()}
	defer meter.stop()
	var outputs []any
	for results := code.RunWithContext(meter, input); ; {
		value, more := results.Next()
		err, failed := value.(error)
		if halt, ok := errors.AsType[*gojq.HaltError](err); !more || ok && halt.Value() == nil {
			break
		}
		if failed {
			return nil, err
		}
		outputs = append(outputs, value)
	}
	switch len(outputs) {
	case 0:
		return nil, nil
	case 1:
		return outputs[0], nil
	}
	return outputs, nil
}

// instructionMeter is a context that ends when a program has cost too much. gojq
// has no such limit, but it asks for Done before every instruction.
type instructionMeter struct {
	context.Context
	done  <-chan struct{}
	spent int
	err   error

	// A few instructions can double a value again and again, so the heap is
	// looked at too, whenever the timer has fired.
	timer    *time.Timer
	due      atomic.Bool
	heapSize uint64 // at the first look
}

var closed = func() chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}()

func (m *instructionMeter) Done() <-chan struct{} {
	switch m.spent++; {
	case m.spent > maxCost:
		m.err = errCost
	case m.timer == nil:
		m.timer = time.AfterFunc(heapInterval, func() { m.due.Store(true) })
	case m.due.Load():
		m.checkHeap()
	}
	if m.err != nil {
		return closed
	}
	return m.done
}

func (m *instructionMeter) Err() error {
	if m.err != nil {
		return m.err
	}
	return m.Context.Err()
}

func (m *instructionMeter) checkHeap() {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	// The heap is the whole process's, and garbage alone may double it.
	if size := sample[0].Value.Uint64(); m.heapSize == 0 {
		m.heapSize = size
	} else if size > 2*m.heapSize+maxHeapGrowth {
		m.err = errMemory
	}
	m.due.Store(false)
	m.timer.Reset(heapInterval)
}

func (m *instructionMeter) stop() {
	if m.timer != nil {
		m.timer.Stop()
	}
}
