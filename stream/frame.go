package stream

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/millrace/millrace/codec"
)

const (
	// frameVersion covers the layout of a frame and of every built-in stage's state.
	frameVersion = 1
	stateFormat  = codec.Bin
)

// A frame is one checkpoint as it is stored. A job's first frame has no
// entries: it only fixes the job's identity before any sink uses it.
type frame struct {
	seq     uint64
	job     string
	done    bool
	totals  totals
	entries []entry
}

// An entry is the part of a source, stateful stage or sink in a frame.
type entry struct {
	name, kind string
	finished   bool
	token      []byte // nil if there is none, which is not the same as empty
	state      []byte
}

func (f *frame) encode() []byte {
	e := codec.NewEncoder(stateFormat, nil)
	e.WriteUint8(frameVersion)
	e.WriteUvarint(f.seq)
	e.WriteString(f.job)
	e.WriteBool(f.done)
	for _, n := range []int64{f.totals.read, f.totals.written, f.totals.rejected, f.totals.dropped} {
		e.WriteVarint(n)
	}
	e.WriteLen(len(f.entries))
	for _, entry := range f.entries {
		e.WriteString(entry.name)
		e.WriteString(entry.kind)
		e.WriteBool(entry.finished)
		e.WriteBool(entry.token != nil)
		e.WriteBytes(entry.token)
		e.WriteBytes(entry.state)
	}
	return e.Bytes()
}

func decodeFrame(data []byte) (*frame, error) {
	d := codec.NewDecoder(stateFormat, data)
	version := d.ReadUint8()
	if version > frameVersion {
		return nil, fmt.Errorf("the checkpoint has format version %d, and this program reads up to %d; "+
			"resume it with a newer version of Millrace", version, frameVersion)
	}
	f := &frame{seq: d.ReadUvarint(), job: d.ReadString(), done: d.ReadBool()}
	f.totals = totals{d.ReadVarint(), d.ReadVarint(), d.ReadVarint(), d.ReadVarint()}
	f.entries = make([]entry, d.ReadLen(1))
	for i := range f.entries {
		entry := entry{name: d.ReadString(), kind: d.ReadString(), finished: d.ReadBool()}
		if hasToken, token := d.ReadBool(), d.BorrowBytes(); hasToken {
			entry.token = append([]byte{}, token...)
		}
		entry.state = d.ReadBytes()
		f.entries[i] = entry
	}
	if err := d.Finish(); err != nil {
		return nil, fmt.Errorf("the checkpoint is damaged; remove it to start the job again: %w", err)
	}
	return f, nil
}

// repeats reports whether f would add nothing to a log that ends with last.
func (f *frame) repeats(last *frame) bool {
	return f.done == last.done && f.totals == last.totals &&
		slices.EqualFunc(f.entries, last.entries, func(a, b entry) bool {
			return a.finished == b.finished && bytes.Equal(a.token, b.token) && len(a.state) == 0
		})
}
