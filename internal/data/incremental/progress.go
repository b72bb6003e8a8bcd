package incremental

import (
	"cmp"
	"encoding/binary"
	"errors"
	"sync"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/base/jobstate"
	"github.com/millrace/millrace/policy"
)

// Options are those of a source with a cursor.
type Options struct {
	Cursor string
	// Initial is the least cursor to read at first, or none.
	Initial Value
	Lag     Lag
}

// Progress is how far a source has come. It is its position, and with no window open its memory too.
type Progress struct {
	// Floor is the cursor below which all rows have been given.
	Floor Edge
	// Ceiling, if it has a cursor, ends the window that is being read. It is the next floor.
	Ceiling Edge
	// Within has the rows given from the window, if the source cannot go on from After.
	Within Marks
	After  []byte
	// Flawed has the rows that were given as bad ones, for want of a cursor.
	Flawed Marks
}

// An Edge is a value of the cursor, and the rows that have been given with it.
type Edge struct {
	Cursor Value
	// Kind is for a source that must know more of the value than its text.
	Kind uint8
	Rows Marks
}

// Closed returns the progress once the window has been read.
func (p Progress) Closed() Progress {
	if p.Ceiling.Cursor.Text != "" {
		p.Floor = p.Ceiling
	}
	return Progress{Floor: p.Floor, Flawed: p.Flawed}
}

// The first byte of an encoded Progress, and of a ticket.
const (
	progressVersion = 1
	ticketMark      = 0
)

func (p Progress) encode() []byte {
	e := codec.NewEncoder(codec.Borsh, nil)
	e.WriteUint8(progressVersion)
	for _, edge := range []Edge{p.Floor, p.Ceiling} {
		e.WriteBytes([]byte(edge.Cursor.Text))
		e.WriteBool(edge.Cursor.IsNumber)
		e.WriteUint8(edge.Kind)
		e.WriteBytes(edge.Rows)
	}
	e.WriteBytes(p.Within)
	e.WriteBytes(p.After)
	e.WriteBytes(p.Flawed)
	return e.Bytes()
}

// ErrWrapped is why a source that finds no state cannot be opened.
var ErrWrapped = errors.New("an incremental source must be given to stream.From as it is, and not within another source")

var errUnreadable = policy.Permanent(errors.New("the state is damaged or of a later version of Millrace; upgrade that, or reset the state"))

// Resume returns the progress at a position, or else that in a memory. Both may be nil.
func Resume(memory, position []byte) (p Progress, _ error) {
	if position == nil {
		position = memory
	}
	if position == nil {
		return p, nil
	}
	d := codec.NewDecoder(codec.Borsh, position)
	version := d.ReadUint8()
	for _, edge := range []*Edge{&p.Floor, &p.Ceiling} {
		*edge = Edge{NewValue(string(d.BorrowBytes()), d.ReadBool()), d.ReadUint8(), d.BorrowBytes()}
	}
	p.Within, p.After, p.Flawed = d.BorrowBytes(), d.BorrowBytes(), d.BorrowBytes()
	if version != progressVersion || d.Finish() != nil {
		return p, errUnreadable
	}
	return p, nil
}

// Traits returns those of a source with a cursor.
func Traits(source string) *jobstate.Traits {
	return &jobstate.Traits{Source: source, HasCursor: true, Carry: carry}
}

func carry(memory, position []byte) (next []byte, shown string, _ error) {
	p, err := Resume(memory, position)
	p = p.Closed()
	if err != nil || p.Floor.Cursor.Text == "" && len(p.Flawed) == 0 {
		return nil, "", err
	}
	return p.encode(), p.Floor.Cursor.Text, nil
}

// Start returns the value with which a state that has no floor begins.
func (o *Options) Start(state *jobstate.State) Value {
	if state.From != "" {
		return NewValue(state.From, false)
	}
	return o.Initial
}

// Least returns the lowest cursor that is wanted, or none.
func (o *Options) Least(state *jobstate.State, p Progress) (Value, error) {
	if o.Lag != (Lag{}) && !state.Repeatable {
		return Value{}, policy.Permanent(ErrLagRepeats)
	}
	least, err := o.Lag.Before(p.Floor.Cursor)
	return cmp.Or(least, o.Start(state)), policy.Permanent(err)
}

// Tickets stand in for positions, which are too long to be written out for each batch.
type Tickets struct {
	mu     sync.Mutex
	issued uint64
	// latest has room for more batches than a stream reads ahead.
	latest [16]Progress
}

// Issue returns a short position.
func (t *Tickets) Issue(p Progress) []byte {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.issued++
	t.latest[t.issued%uint64(len(t.latest))] = p
	return binary.LittleEndian.AppendUint64([]byte{ticketMark}, t.issued)
}

// WholePosition implements streamext.Abbreviator.
func (t *Tickets) WholePosition(position []byte) []byte {
	if position[0] != ticketMark {
		return position
	}
	t.mu.Lock()
	p := t.latest[binary.LittleEndian.Uint64(position[1:])%uint64(len(t.latest))]
	t.mu.Unlock()
	return p.encode()
}
