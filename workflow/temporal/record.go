package temporal

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"go.temporal.io/sdk/workflow"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
)

var errDiverged = errors.New("this version of Millrace decides otherwise than the run's history says; " +
	"keep a worker of the version that began the run until it ends")

// mark adds an entry to the history. On replay it returns the one that is there,
// from which alone all sizes must follow: another version may have worded it.
func (s *shell) mark(write func() entry) (e entry) {
	s.spend(0)
	if err := workflow.SideEffect(s.ctx, func(workflow.Context) any { return pack(write()) }).Get(&e); err != nil {
		leaveToOthers(err)
	}
	s.spent += sizeOf(pack(e))
	return e
}

// record puts the new events into the history, in the same task as the commands that follow from them.
func (s *shell) record() {
	start, own := len(s.log), appendFrame(nil, s.fx.Frame)
	open := len(own) > 0
	for open || s.recorded < s.consumed || len(s.reported) > 0 {
		e := s.mark(func() entry { return s.nextEntry(start, own, open) })
		if e.Offset < start || e.Offset > len(s.log) || len(e.Reports) > len(s.reported) {
			leaveToOthers(errDiverged)
		}
		s.log = append(s.log[:e.Offset], e.Bytes...)
		s.recorded = max(s.recorded, e.Consumed)
		s.reported = s.reported[len(e.Reports):]
		size, head := binary.Uvarint(s.log[start:])
		open = head > 0 && size > uint64(len(s.log)-start-head)
	}
	if kept := s.log[start:]; !bytes.Equal(kept, own) { // Temporal compares only the commands
		if _, head := binary.Uvarint(kept); head <= 0 || !core.SameEvents(kept[head:], s.fx.Frame) {
			leaveToOthers(errDiverged)
		}
	}
	s.unrecorded = 0
	for _, event := range s.events {
		for _, observe := range s.observers {
			if !workflow.IsReplaying(s.ctx) {
				observe(event)
			}
		}
	}
	s.events = nil
}

// nextEntry goes on with the frame own, which begins at start, for as long as it is open.
func (s *shell) nextEntry(start int, own []byte, open bool) entry {
	e, rest := entry{Offset: len(s.log)}, []byte(nil)
	if open {
		var same bool
		rest, same = bytes.CutPrefix(own, s.log[start:])
		if !same { // another version began it, in other words
			e.Offset = start
		}
	}
	e.Bytes = rest[:min(chunkSize, len(rest))]
	if len(rest) <= chunkSize {
		e.Consumed, e.Reports = s.consumed, s.reported[:min(len(s.reported), 100)]
	}
	return e
}

// accept lets a workflow written in Go refuse a signal that its sender could not check.
// The answer is recorded, since a worker that replays the run may lack the code.
func (s *shell) accept(m message) error {
	if m.Kind != core.Signal || s.launch.Plan.Source != nil {
		return nil
	}
	e := s.mark(func() entry {
		e := entry{Offset: len(s.log)}
		if err := backend.Accept(s.known(s.plan), m.input()); err != nil {
			e.Refused = fmt.Sprintf("%.500s", core.Describe(err))
		}
		return e
	})
	if e.Refused == "" {
		return nil
	}
	return errors.New(e.Refused)
}
