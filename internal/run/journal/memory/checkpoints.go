package memory

import (
	"bytes"
	"context"
	"slices"

	"github.com/millrace/millrace/internal/run/journal"
)

func (s *store) SaveCheckpoint(_ context.Context, lease journal.Lease, c journal.Checkpoint) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := leased(lease)
	if r == nil {
		return journal.ErrFenced
	}
	if r.logs == nil {
		r.logs = map[string]map[string]*checkpointLog{}
	}
	if r.logs[c.Step] == nil {
		r.logs[c.Step] = map[string]*checkpointLog{}
	}
	log := r.logs[c.Step][c.Log]
	if c.Seq == 0 || log != nil && c.Seq <= log.seq {
		return journal.ErrStale
	}
	if log == nil || c.Full {
		log = &checkpointLog{}
		r.logs[c.Step][c.Log] = log
	}
	log.seq = c.Seq
	log.frames = append(log.frames, bytes.Clone(c.Frame))
	return nil
}

func (s *store) Checkpoints(_ context.Context, id, step, log string) ([][]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r := s.byID[id]; r != nil && r.logs[step][log] != nil {
		return slices.Clone(r.logs[step][log].frames), nil
	}
	return nil, nil
}

func (s *store) StateDir() string { return "" }
