// Package jqmeter stops a jq program that costs too much. gojq has no such
// limit, but it asks its context for Done before every instruction.
package jqmeter

import (
	"context"
	"errors"
	"fmt"
	"runtime/metrics"
	"sync/atomic"
	"time"
)

const (
	maxHeapGrowth = 512 << 20
	heapInterval  = 5 * time.Millisecond
)

// Why a program was stopped.
var (
	ErrInstructions = errors.New("the jq program is past its limit of instructions")
	ErrMemory       = fmt.Errorf("the jq program is past the memory limit of %d MiB", maxHeapGrowth>>20)
)

// A Meter is the context of one program at a time.
type Meter struct {
	context.Context
	done            <-chan struct{}
	spent, mostCost int
	err             error

	// A few instructions can double a value again and again, so the heap is
	// looked at too, whenever the timer has fired.
	timer    *time.Timer
	due      atomic.Bool
	heapSize uint64 // at the first look
}

// Start readies the meter for a program that may run so many instructions.
func (m *Meter) Start(ctx context.Context, instructions int) {
	m.Context = ctx
	m.done = ctx.Done()
	m.spent = 0
	m.mostCost = instructions
	m.err = nil
	m.heapSize = 0
	if m.timer == nil {
		m.timer = time.AfterFunc(heapInterval, func() { m.due.Store(true) })
	}
}

var closed = func() chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}()

// Done counts an instruction.
func (m *Meter) Done() <-chan struct{} {
	m.spent++
	switch {
	case m.spent > m.mostCost:
		m.err = ErrInstructions
	case m.due.Load():
		m.checkHeap()
	}
	if m.err != nil {
		return closed
	}
	return m.done
}

// Err says why the program was stopped.
func (m *Meter) Err() error {
	if m.err != nil {
		return m.err
	}
	return m.Context.Err()
}

func (m *Meter) checkHeap() {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	// The heap is the whole process's, and garbage alone may double it.
	if size := sample[0].Value.Uint64(); m.heapSize == 0 {
		m.heapSize = size
	} else if size > 2*m.heapSize+maxHeapGrowth {
		m.err = ErrMemory
	}
	m.due.Store(false)
	m.timer.Reset(heapInterval)
}

// Stop releases the timer, for good. One that is left alone fires once more at most.
func (m *Meter) Stop() { m.timer.Stop() }
