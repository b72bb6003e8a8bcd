package spill

import (
	"bufio"
	"crypto/cipher"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// sealedMark starts a run that is encrypted. No record does, as it is a zero spelt with a byte too many.
// The length of the run's box follows in four bytes, then the box, and then the records.
const sealedMark = "\x80\x00"

// A Sealer encrypts the runs that hold a secret, since the file outlasts a job that fails.
type Sealer interface {
	// SealStream returns nil if data may be stored as it is.
	SealStream(data []byte) (box []byte, stream cipher.Stream)
	OpenStream(box []byte) (cipher.Stream, error)
}

// SealWith must be called before the first record is added or restored.
func (s *Sorter) SealWith(sealer Sealer) { s.sealer = sealer }

// beginRun returns where to write the records at hand, and how many bytes it has put before them.
func (s *Sorter) beginRun(w io.Writer) (io.Writer, int, error) {
	if s.sealer == nil {
		return w, 0, nil
	}
	box, stream := s.sealer.SealStream(s.records)
	if box == nil {
		return w, 0, nil
	}
	head := binary.LittleEndian.AppendUint32([]byte(sealedMark), uint32(len(box)))
	n, err := w.Write(append(head, box...))
	return cipher.StreamWriter{S: stream, W: w}, n, err
}

// unseal has a run that has not been read yet decrypt its records, if they are encrypted.
func (s *Sorter) unseal(r *run) error {
	head, _ := r.Peek(len(sealedMark) + 4) // a short run is a plain one, and reading it reports any error
	if len(head) < len(sealedMark)+4 || string(head[:len(sealedMark)]) != sealedMark {
		return nil
	}
	size := int64(binary.LittleEndian.Uint32(head[len(sealedMark):]))
	if s.sealer == nil || size > r.size {
		return errors.New("the rows that sort kept on disk cannot be read back; start afresh")
	}
	headAndBox := make([]byte, int64(len(head))+size)
	if _, err := io.ReadFull(r, headAndBox); err != nil {
		return fmt.Errorf("the rows that sort kept on disk cannot be read back; start afresh: %w", err)
	}
	stream, err := s.sealer.OpenStream(headAndBox[len(head):])
	if err != nil {
		return err
	}
	r.Reader = bufio.NewReader(cipher.StreamReader{S: stream, R: r.Reader})
	return nil
}
