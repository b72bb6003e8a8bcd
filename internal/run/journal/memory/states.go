package memory

import (
	"bytes"
	"context"
	"iter"
	"maps"
	"slices"

	"github.com/millrace/millrace/internal/base/jobstate"
)

type stateLog struct {
	journal *Journal
	frames  [][]byte
	isHeld  bool
}

func (s *store) OpenState(_ context.Context, key, _ string) (jobstate.Log, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.states == nil {
		s.states = map[string]*stateLog{}
	}
	if s.states[key] == nil {
		s.states[key] = &stateLog{journal: s.Journal}
	}
	log := s.states[key]
	if log.isHeld {
		return nil, jobstate.ErrHeld
	}
	log.isHeld = true
	return log, nil
}

func (s *store) ReadStates(context.Context) (logs [][][]byte, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, key := range slices.Sorted(maps.Keys(s.states)) {
		if frames := s.states[key].frames; frames != nil {
			logs = append(logs, slices.Clone(frames))
		}
	}
	return logs, nil
}

// Frames needs no lock, since only the holder changes them.
func (l *stateLog) Frames(context.Context) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		for _, frame := range l.frames {
			if !yield(frame, nil) {
				return
			}
		}
	}
}

func (l *stateLog) Append(_ context.Context, _ uint64, frame []byte, full bool) error {
	l.journal.mu.Lock()
	defer l.journal.mu.Unlock()
	if full {
		l.frames = nil
	}
	l.frames = append(l.frames, bytes.Clone(frame))
	return nil
}

func (l *stateLog) Forget(context.Context) error {
	l.journal.mu.Lock()
	defer l.journal.mu.Unlock()
	l.frames = nil
	return nil
}

func (l *stateLog) Close() error {
	l.journal.mu.Lock()
	defer l.journal.mu.Unlock()
	l.isHeld = false
	return nil
}
