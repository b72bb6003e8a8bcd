package core

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/millrace/millrace/codec"
)

// A frame is the format's version, the number of events before it in the run,
// and events. An event is its kind, a byte that says which fields follow, and
// those fields. Times are differences from the event before.
//
// Version 2 has the events from RunIdled on. A frame without them is written as version 1.
const frameVersion = 2

const (
	hasStep = 1 << iota
	hasAt
	hasDue
	hasN
	hasText
	hasData
)

var (
	// ErrDamaged reports stored bytes that no version of this package wrote.
	ErrDamaged = errors.New("the journal is damaged")
	// ErrNewer reports a format from a later version.
	ErrNewer = errors.New("it was written by a newer Millrace; upgrade to read it")
)

func newer(what string, found, known int) error {
	return fmt.Errorf("the stored %s has format %d and this program knows up to %d: %w", what, found, known, ErrNewer)
}

func flag(set bool, bit uint8) uint8 {
	if set {
		return bit
	}
	return 0
}

// record appends e, the run's event number seq counting from 0, to the frame.
func (fx *Effects) record(seq int64, e *Event) {
	enc := codec.NewEncoder(codec.Borsh, fx.Frame)
	if len(fx.Frame) == 0 {
		enc.WriteUint8(1)
		enc.WriteVarint(seq)
		fx.at = 0
	}
	fields := flag(e.Step != Ref{}, hasStep) | flag(e.At != fx.at, hasAt) | flag(e.Due != 0, hasDue) |
		flag(e.N != 0, hasN) | flag(e.Text != "", hasText) | flag(len(e.Data) > 0, hasData)
	enc.WriteUint8(uint8(e.Kind))
	enc.WriteUint8(fields)
	if fields&hasStep != 0 {
		enc.WriteVarint(int64(e.Step.Scope))
		enc.WriteVarint(int64(e.Step.Node))
	}
	if fields&hasAt != 0 {
		enc.WriteVarint(int64(e.At - fx.at))
	}
	if fields&hasDue != 0 {
		enc.WriteVarint(int64(e.Due - e.At))
	}
	if fields&hasN != 0 {
		enc.WriteVarint(e.N)
	}
	if fields&hasText != 0 {
		enc.WriteString(e.Text)
	}
	if fields&hasData != 0 {
		enc.WriteBytes(e.Data)
	}
	fx.Frame = enc.Bytes()
	fx.at = e.At
	if e.Kind >= RunIdled {
		fx.Frame[0] = frameVersion
	}
}

// Replay folds the run's next frame into it, and keeps references to the frame.
// If seen is not nil it is called after each event. After an error the run must
// not be used.
func (r *Run) Replay(frame []byte, seen func(Event, *Step)) error {
	dec := codec.NewDecoder(codec.Borsh, frame)
	version := dec.ReadUint8()
	if version > frameVersion {
		return newer("frame", int(version), frameVersion)
	}
	seq := dec.ReadVarint()
	if dec.Err() != nil || version == 0 || seq != r.seq {
		return fmt.Errorf("%w: the frame after event %d is missing", ErrDamaged, r.seq)
	}
	var at Time
	for dec.Remaining() > 0 {
		e := decodeEvent(dec, at)
		s := r.Step(e.Step)
		if dec.Err() != nil || s == nil || !r.fits(&e, s) {
			return fmt.Errorf("%w: event %d makes no sense", ErrDamaged, r.seq+1)
		}
		r.fold(&e, s)
		at, r.now = e.At, e.At
		if seen != nil {
			seen(e, s)
		}
	}
	return nil
}

func decodeEvent(dec *codec.Decoder, at Time) Event {
	e := Event{Kind: EventKind(dec.ReadUint8()), At: at}
	fields := dec.ReadUint8()
	if fields&hasStep != 0 {
		e.Step = Ref{int32(dec.ReadVarint()), int32(dec.ReadVarint())} // Run.Step checks the bounds
	}
	if fields&hasAt != 0 {
		e.At += Time(dec.ReadVarint())
	}
	if fields&hasDue != 0 {
		e.Due = e.At + Time(dec.ReadVarint())
	}
	if fields&hasN != 0 {
		e.N = dec.ReadVarint()
	}
	if fields&hasText != 0 {
		e.Text = dec.BorrowString()
	}
	if fields&hasData != 0 {
		e.Data = dec.BorrowBytes()
	}
	return e
}

// SameEvents reports whether two frames hold the same events, however their
// errors and warnings are worded.
func SameEvents(a, b []byte) bool {
	x, y := codec.NewDecoder(codec.Borsh, a), codec.NewDecoder(codec.Borsh, b)
	x.ReadUint8() // the versions may differ
	y.ReadUint8()
	same := x.ReadVarint() == y.ReadVarint()
	at := Time(0)
	for same && x.Remaining() > 0 && x.Err() == nil {
		e, f := decodeEvent(x, at), decodeEvent(y, at)
		isName := e.Kind == SignalReceived || e.Kind == ContextSet || e.Kind == Emitted
		same = e.Kind == f.Kind && e.Step == f.Step && e.At == f.At && e.Due == f.Due && e.N == f.N &&
			bytes.Equal(e.Data, f.Data) &&
			(e.Text == f.Text || !isName && e.Text != "" && f.Text != "")
		at = e.At
	}
	return same && y.Remaining() == 0 && x.Err() == nil && y.Err() == nil
}

// fits reports whether a stored event can be folded into s.
func (r *Run) fits(e *Event, s *Step) bool {
	kind := s.Node.Kind
	switch e.Kind {
	case RunStarted, RunEnded, RunRetried, RunIdled, UndosWaived, RunUnwound:
		return kind == Root
	case TurnBegan, TurnEnded:
		return s.recall().function != nil
	case CallMade:
		return s.recall().function != nil && s.fitsCall(e)
	case UndosPlanned:
		_, ok := decodeUndos(e.Data)
		return kind == Root && ok && len(r.top.scopes) > 0
	case RunForked:
		return kind == Root && json.Unmarshal(e.Data, new(legacy)) == nil
	case StepInherited:
		return r.bequestFor(s) != nil
	case SignalUntaken:
		return r.mailboxes.find(decodeCode(e.Data)) != nil
	case RunRevised:
		return kind == Root && r.fitsRevision(e.Data)
	case RunEnding:
		return kind == Root && e.N > int64(Active) && e.N <= int64(Aborted)
	case StepEvaluating:
		return e.N == int64(Guarding) || e.N == int64(Preparing) || e.N == int64(Testing)
	case StepRecovering:
		return s.Node.fallback != nil
	case StepCompleted:
		return kind != Root && (kind != Await || s.phase == Recovering || s.Inherited() || r.hasSignal(s.SignalName()))
	case StepFailed, StepSkipped, StepCancelled, StepWaived:
		return kind != Root
	case ScopeOpened:
		return s.canOpen(e.N)
	case ScopeStopping, ScopeClosed:
		return s.scopeAt(int(e.N)) != nil
	}
	return e.Kind > 0 && e.Kind < eventKinds
}
