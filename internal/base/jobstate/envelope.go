package jobstate

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/policy"
)

// An envelope is a frame of the log underneath: a version, a number, perhaps the record, the round, and one of the
// round's frames unless it has ended. The record may be large, so only a full envelope has it.
const envelopeVersion = 1

// store appends an envelope. A full frame makes the round's earlier ones void.
func (s *State) store(ctx context.Context, frame []byte, full bool) error {
	const slack = 64 << 10
	isOfOthers := s.traits.Source != "" && (s.Source != s.traits.Source || s.Settings != s.traits.Settings)
	withRecord := full && (frame == nil || isOfOthers || s.laterSize > s.recordSize+slack)
	if withRecord && s.traits.Source != "" {
		s.Source, s.Settings, s.HasCursor = s.traits.Source, s.traits.Settings, s.traits.HasCursor
	}
	s.Updated = time.Now()

	e := codec.NewEncoder(codec.Borsh, nil)
	e.WriteUint8(envelopeVersion)
	e.WriteUvarint(s.seq + 1)
	e.WriteVarint(s.Updated.Unix())
	e.WriteBool(withRecord)
	if withRecord {
		s.encode(e)
	}
	e.WriteString(s.Round.ID)
	e.WriteString(s.Round.Holder)
	e.WriteBytes(s.Round.Position)
	e.WriteBytes(s.Round.Notes)
	e.WriteBool(full)
	e.WriteBytes(frame)
	if err := e.Err(); err != nil {
		return err
	}
	if err := s.log.Append(ctx, s.seq+1, e.Bytes(), withRecord); err != nil {
		return err
	}
	s.seq++
	s.noteSize(e.Len(), withRecord)
	return nil
}

func (s *State) noteSize(size int, withRecord bool) {
	s.laterSize += size
	if withRecord {
		s.recordSize, s.laterSize = size, 0
	}
}

// read takes the next envelope, and keeps parts of it.
func (s *State) read(envelope []byte) error {
	d := codec.NewDecoder(codec.Borsh, envelope)
	if version := d.ReadUint8(); version > envelopeVersion {
		return policy.Permanent(fmt.Errorf("the state has format %d, and this version of Millrace reads up to %d; upgrade it",
			version, envelopeVersion))
	}
	s.seq = d.ReadUvarint()
	updated, withRecord := time.Unix(d.ReadVarint(), 0), d.ReadBool()
	if withRecord {
		s.Record = decodeRecord(d)
	}
	s.Updated = updated
	s.Round = Round{ID: d.ReadString(), Holder: d.ReadString(), Position: borrow(d), Notes: borrow(d)}
	if full := d.ReadBool(); full {
		s.frames = nil
	}
	if frame := borrow(d); frame != nil {
		s.frames = append(s.frames, frame)
	}
	s.noteSize(len(envelope), withRecord)
	if d.Finish() != nil {
		return policy.Permanent(errors.New("the state is damaged; reset it, which loads everything again"))
	}
	return nil
}

// borrow returns nil for no bytes.
func borrow(d *codec.Decoder) []byte {
	if data := d.BorrowBytes(); len(data) > 0 {
		return data
	}
	return nil
}

func (r *Record) encode(e *codec.Encoder) {
	for _, text := range []string{r.Name, r.Source, r.Settings, r.From, r.Shown, r.Finisher} {
		e.WriteBytes([]byte(text)) // a path need not be UTF-8
	}
	e.WriteBool(r.HasCursor)
	e.WriteBytes(r.Memory)
	e.WriteBytes(r.Result)
}

func decodeRecord(d *codec.Decoder) (r Record) {
	for _, text := range []*string{&r.Name, &r.Source, &r.Settings, &r.From, &r.Shown, &r.Finisher} {
		*text = string(d.BorrowBytes())
	}
	r.HasCursor, r.Memory, r.Result = d.ReadBool(), borrow(d), borrow(d)
	return r
}
