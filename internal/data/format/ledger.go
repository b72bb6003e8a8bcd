package format

import (
	"errors"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/base/jobstate"
	"github.com/millrace/millrace/internal/data/storage"
	"github.com/millrace/millrace/policy"
)

// A ledger has what an incremental input has loaded of each file. Its memory is all the
// lines, and a position is those that the present round has changed or added.
type ledger struct {
	lines   []ledgerLine
	changed map[int]bool
	// due has the files that are to be read, by name.
	due map[string]dueFile
}

// A ledgerLine is about one file.
type ledgerLine struct {
	// Its name leaves out the folder that all the files share. Its size counts rows, if the format has grids.
	prefix
	stored int64
	// stamp is that of the file when it had no more rows than the prefix, or 0.
	// If the file has changed and was skipped, it is a [triage.skipMark].
	stamp uint64
	// isGone says that a run has found the file missing, so that another of its name is a new one.
	isGone bool
	// loadedAs is the file's full name, if this round has read it to its end.
	loadedAs string
}

// A dueFile has something to read.
type dueFile struct {
	entry storage.Entry
	name  string // in the ledger
	place int    // of its line, or -1
	start prefix
}

// stampOf changes when a file does. It is 0 if the storage cannot tell.
func stampOf(entry storage.Entry) uint64 {
	if entry.Tag == "" && entry.Modified.IsZero() {
		return 0
	}
	if entry.Tag == "" {
		return uint64(entry.Modified.UnixNano())
	}
	sum := fnv.New64a()
	sum.Write([]byte(entry.Tag))
	return sum.Sum64()
}

func (l *ledgerLine) isStampOf(entry storage.Entry) bool {
	return l.stamp != 0 && l.stamp == stampOf(entry) && l.stored == entry.Size
}

// The first bytes of a ledger's memory or whole position, and of a short position.
const (
	ledgerVersion   = 3
	shortLedgerMark = 0
)

func (p prefix) encodeContent(e *codec.Encoder) {
	e.WriteVarint(p.size)
	e.WriteUint32(p.sum)
	e.WriteUint32(p.check)
	e.WriteUint32(p.head)
}

func decodeContent(d *codec.Decoder) prefix {
	return prefix{size: d.ReadVarint(), sum: d.ReadUint32(), check: d.ReadUint32(), head: d.ReadUint32()}
}

// encode writes a line that takes a place, or for -1 is added.
func (l *ledgerLine) encode(e *codec.Encoder, place int) {
	e.WriteVarint(int64(place))
	e.WriteBytes([]byte(l.name))
	l.encodeContent(e)
	e.WriteVarint(l.stored)
	e.WriteUint64(l.stamp)
	e.WriteBool(l.isCut)
	e.WriteBool(l.isGone)
	e.WriteBytes([]byte(l.loadedAs))
}

func newLedgerEncoder() *codec.Encoder {
	e := codec.NewEncoder(codec.Borsh, nil)
	e.WriteUint8(ledgerVersion)
	return e
}

func readLedger(memory, position []byte) (*ledger, error) {
	l := &ledger{due: map[string]dueFile{}}
	err := l.apply(memory)
	l.changed = map[int]bool{}
	return l, errors.Join(err, l.apply(position))
}

func (l *ledger) apply(lines []byte) error {
	if lines == nil {
		return nil
	}
	d := codec.NewDecoder(codec.Borsh, lines)
	version := d.ReadUint8()
	for version == ledgerVersion && d.Remaining() > 0 && d.Err() == nil {
		place, name := int(d.ReadVarint()), string(d.BorrowBytes())
		line := ledgerLine{prefix: decodeContent(d), stored: d.ReadVarint(), stamp: d.ReadUint64()}
		line.name, line.isCut, line.isGone, line.loadedAs = name, d.ReadBool(), d.ReadBool(), string(d.BorrowBytes())
		l.set(place, line)
	}
	if version != ledgerVersion || d.Finish() != nil {
		return policy.Permanent(errors.New("the state is damaged or of a later version of Millrace; upgrade that, or reset the state"))
	}
	return nil
}

func (l *ledger) set(place int, line ledgerLine) {
	if place < 0 || place >= len(l.lines) {
		place, l.lines = len(l.lines), append(l.lines, ledgerLine{})
	}
	l.lines[place] = line
	if l.changed != nil {
		l.changed[place] = true
	}
}

func (p Position) encodeForLedger(e *codec.Encoder) {
	e.WriteUint8(shortLedgerMark)
	e.WriteUvarint(uint64(p.finished))
	e.WriteBytes([]byte(p.current.name))
	p.current.encodeContent(e)
}

// changesAt is [Chunker.WholePosition] for a ledger.
func (c *Chunker) changesAt(short []byte) []byte {
	d := codec.NewDecoder(codec.Borsh, short)
	if d.ReadUint8() != shortLedgerMark {
		return short
	}
	count, name, current := d.ReadUvarint(), string(d.BorrowBytes()), decodeContent(d)
	c.mu.Lock()
	finished := c.finished[:count]
	c.mu.Unlock()

	l, e := c.in.ledger, newLedgerEncoder()
	for _, place := range slices.Sorted(maps.Keys(l.changed)) {
		l.lines[place].encode(e, place)
	}
	if current.size > 0 {
		current.name, current.isCut = name, true
		finished = append(slices.Clip(finished), current)
	}
	for _, read := range finished {
		file := l.due[read.name]
		line := ledgerLine{prefix: read, stored: file.entry.Size}
		line.name = file.name
		if !read.isCut {
			line.stamp, line.loadedAs = stampOf(file.entry), file.entry.Outer()
		}
		line.encode(e, file.place)
	}
	return e.Bytes()
}

// LedgerTraits returns those of an incremental input of files.
func LedgerTraits(source string) *jobstate.Traits {
	return &jobstate.Traits{Source: source, Carry: carryLedger}
}

func carryLedger(memory, position []byte) (next []byte, shown string, _ error) {
	l, err := readLedger(memory, position)
	if err != nil || len(l.changed) == 0 {
		return memory, "", err
	}
	e := newLedgerEncoder()
	for _, line := range l.lines {
		line.loadedAs = ""
		line.encode(e, -1)
	}
	if len(l.lines) == 1 {
		return e.Bytes(), "1 file", nil
	}
	return e.Bytes(), fmt.Sprint(len(l.lines), " files"), nil
}

// LoadedFiles returns those that a round has read to their end, and that were there when it last looked.
func LoadedFiles(memory, position []byte) ([]string, error) {
	if len(position) <= 1 { // no line has changed
		return []string{}, nil
	}
	l, err := readLedger(memory, position)
	if err != nil {
		return nil, err
	}
	names := []string{}
	for _, line := range l.lines {
		if line.loadedAs != "" && !line.isGone {
			names = append(names, line.loadedAs)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}
