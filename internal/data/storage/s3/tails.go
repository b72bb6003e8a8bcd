package s3

import (
	"fmt"
	"hash/crc32"
	"os"
	"strings"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/data/storage"
	"github.com/millrace/millrace/stream"
)

// tails keeps the bytes that a checkpoint has after the last full part, since a store takes no short
// part but the last. Each part's tail has a working file of its own, as the last checkpoint needs
// its file until the next is stored.
type tails struct {
	target storage.Target
	resume stream.Resume

	current, earlier *storage.Spool
	// parts is how many come before the current tail.
	parts int
}

func tailName(parts int) string { return fmt.Sprint("tail", parts) }

// keep makes a tail durable, and notes it in the state.
func (t *tails) keep(s *state, tail []byte) (err error) {
	s.tailSize, s.tailSum = int64(len(tail)), crc32.ChecksumIEEE(tail)
	if t.current != nil && t.parts != len(s.parts) {
		t.current, t.earlier = nil, t.current
	}
	if len(tail) == 0 {
		return nil
	}
	if t.current == nil {
		t.parts = len(s.parts)
		if t.current, err = t.target.OpenNamedSpool(t.resume, tailName(len(s.parts)), 0); err != nil {
			return err
		}
	}
	if _, err := t.current.Write(tail[t.current.Size():]); err != nil {
		return err
	}
	_, err = t.current.Keep()
	return err
}

// restore returns the tail of a checkpoint.
func (t *tails) restore(s *state) (tail []byte, err error) {
	if s.tailSize == 0 {
		return nil, nil
	}
	t.parts = len(s.parts)
	if t.current, err = t.target.OpenNamedSpool(t.resume, tailName(len(s.parts)), s.tailSize); err != nil {
		return nil, err
	}
	tail = make([]byte, s.tailSize)
	if _, err := t.current.ReadAt(tail, 0); err != nil {
		return nil, err
	}
	if crc32.ChecksumIEEE(tail) != s.tailSum {
		return nil, fault.Stalef("", "the hidden file %s, which has output up to the last checkpoint, is damaged",
			t.target.Scratch(t.resume, tailName(len(s.parts))))
	}
	return tail, nil
}

// sweep removes the tails that a crash has left before and after the checkpoint's.
func (t *tails) sweep(s *state) {
	for name, path := range t.target.Scratches(t.resume) {
		if strings.HasPrefix(name, "tail") && (name != tailName(len(s.parts)) || s.tailSize == 0) {
			os.Remove(path)
		}
	}
}

// dropEarlier is called once the checkpoint that has the current tail is stored.
func (t *tails) dropEarlier() {
	if t.earlier != nil {
		t.earlier.Release()
		t.earlier.Close()
		t.earlier = nil
	}
}

func (t *tails) close() {
	for _, spool := range []*storage.Spool{t.current, t.earlier} {
		if spool != nil {
			spool.Close()
		}
	}
	t.current, t.earlier = nil, nil
}
