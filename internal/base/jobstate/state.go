package jobstate

import (
	"context"
	"crypto/rand"
	"iter"
	"time"
)

// A Record is what a state has of the rounds that are finished.
type Record struct {
	Name string
	// Source and Settings are those of the [Traits] that made it. They are empty in a new state.
	Source, Settings string
	HasCursor        bool
	// Memory is where the next round begins. Only the source can read it.
	Memory []byte
	// From, if set, is the cursor at which to begin while the memory has none.
	From string
	// Shown is the cursor, or a count of files.
	Shown   string
	Updated time.Time
	// Finisher is the holder that finished the last round, and Result is what that gave.
	Finisher string
	Result   []byte
}

// A Round is one reading of what is new.
type Round struct {
	ID     string
	Holder string // the last one to store a checkpoint
	// Position is the source's at the last checkpoint. The frames lack it, so that it is known before a stream is built.
	Position []byte
	// Notes are for the program that runs the round.
	Notes []byte
}

// Traits tell a state of its source.
type Traits struct {
	// Source says what is read. A state is refused to any other.
	Source string
	// Settings is a digest of what else decides which rows are read, or "" if they are free to change.
	Settings  string
	HasCursor bool
	// Carry returns what to remember after a round that has ended at a position, and how to show that.
	Carry func(memory, position []byte) (next []byte, shown string, err error)
}

// A State is the open state of one job. It is a stream.Log of the present round.
type State struct {
	Record
	Round Round
	// Repeatable says that a row which is written twice does no harm.
	Repeatable bool
	// Conclude, if set, gives the [Record.Result] of the round. By default that is its last frame.
	Conclude func() ([]byte, error)
	// Unwrap, if set, returns the source's own part of a position.
	Unwrap func(stored []byte) ([]byte, error)

	log      Log
	isClosed bool
	holder   string
	traits   Traits
	frames   [][]byte // of the round
	seq      uint64   // of the last envelope
	// The bytes of the last envelope that had the record, and of those after it.
	recordSize, laterSize int
}

// Open opens a state for a holder, which is empty outside a workflow.
func Open(ctx context.Context, store Store, name, holder string, traits Traits) (*State, error) {
	log, err := openLog(ctx, store, name, holder)
	if err != nil {
		return nil, err
	}
	s := &State{log: log, holder: holder, traits: traits, Record: Record{Name: name}}
	if err := s.load(ctx); err != nil {
		log.Close()
		return nil, err
	}
	if !s.IsBegun() {
		s.StartOver()
	}
	return s, nil
}

func (s *State) load(ctx context.Context) error {
	for envelope, err := range s.log.Frames(ctx) {
		if err == nil {
			err = s.read(envelope)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Log returns the log underneath, in whose transactions a sink may commit its rows.
func (s *State) Log() Log { return s.log }

// IsBegun reports whether a round is unfinished.
func (s *State) IsBegun() bool { return s.frames != nil }

// IsInherited reports whether another holder has left the round unfinished.
func (s *State) IsInherited() bool { return s.IsBegun() && s.Round.Holder != s.holder }

// IsFinished reports whether this holder has finished its round already, and was cut off before it could tell.
func (s *State) IsFinished() bool { return s.holder != "" && s.Finisher == s.holder && !s.IsBegun() }

// HasOtherSource reports whether rows of some other source are remembered.
func (s *State) HasOtherSource() bool { return s.remembers() && s.Source != s.traits.Source }

// HasOtherSettings is like HasOtherSource.
func (s *State) HasOtherSettings() bool {
	return s.remembers() && s.Settings != "" && s.traits.Settings != "" && s.Settings != s.traits.Settings
}

func (s *State) remembers() bool { return s.Memory != nil || s.Round.Position != nil }

// StartOver gives an unfinished round up. Nothing is stored until the next checkpoint.
func (s *State) StartOver() { s.Round, s.frames = Round{ID: rand.Text()}, nil }

// Frames implements stream.Log.
func (s *State) Frames(context.Context) iter.Seq2[[]byte, error] {
	frames := s.frames
	if s.IsFinished() && s.Conclude == nil {
		frames = [][]byte{s.Result}
	}
	return func(yield func([]byte, error) bool) {
		for _, frame := range frames {
			if !yield(frame, nil) {
				return
			}
		}
	}
}

// Append implements stream.Log. It stores the position and the notes too.
func (s *State) Append(ctx context.Context, _ uint64, frame []byte, full bool) error {
	s.Round.Holder = s.holder
	if err := s.store(ctx, frame, full); err != nil {
		return err
	}
	s.frames = [][]byte{append([]byte{}, frame...)} // only the last is of use from here on
	return nil
}

// Forget ends the round, whose outputs are published, and stores where the next one begins.
func (s *State) Forget(ctx context.Context) (err error) {
	if !s.IsBegun() {
		return nil
	}
	result := s.frames[len(s.frames)-1]
	if s.Conclude != nil {
		if result, err = s.Conclude(); err != nil {
			return err
		}
	}
	position := s.Round.Position
	if s.Unwrap != nil {
		if position, err = s.Unwrap(position); err != nil {
			return err
		}
	}
	memory, shown, err := s.traits.Carry(s.Memory, position)
	if err != nil {
		return err
	}
	if shown != "" {
		s.Shown = shown
	}
	s.Memory, s.Finisher, s.Result = memory, s.holder, result
	s.Round, s.frames = Round{}, nil
	return s.store(ctx, nil, true)
}

// Close lets go of the state. It may be repeated.
func (s *State) Close() error {
	if s.isClosed {
		return nil
	}
	s.isClosed = true
	return s.log.Close()
}

type stateKey struct{}

// With lets the source that is opened with the context find its state.
func With(ctx context.Context, s *State) context.Context {
	return context.WithValue(ctx, stateKey{}, s)
}

// Of returns what [With] was given, or nil.
func Of(ctx context.Context) *State {
	s, _ := ctx.Value(stateKey{}).(*State)
	return s
}
