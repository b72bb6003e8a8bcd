package format

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/data/storage"
	"github.com/millrace/millrace/stream"
)

// A Binder makes a file that can be written only once all its rows are known. After a
// crash another takes over, which has nothing but the spool as it was after a Flush.
type Binder interface {
	// Add takes a header or whole rows, as an [Encoder] gave them. It must not keep data.
	Add(data []byte) error
	// Flush returns once all that was added is in the spool.
	Flush() error
	// Bind follows Flush, and writes the file of all that is in the spool. If files are numbered,
	// the spool is then emptied, and a header is added again.
	Bind(ctx context.Context, file io.Writer) error
	// Close returns once the spool is out of use.
	Close()
}

const boundVersion = 1

// A boundOutput gathers rows in a spool, whose length is its token, and writes the file at the end.
// The file is open from the start, so that a path that cannot be written is found early.
type boundOutput struct {
	storage.Output
	ctx    context.Context
	spool  *storage.Spool
	binder Binder
	begun  bool
	// fileToken is nil until a file has been bound.
	fileToken []byte
	ended     bool
}

func createBound(
	ctx context.Context, format *Format, target storage.Target, opts WriteOptions, resume stream.Resume,
) (_ *boundOutput, err error) {
	o, spooled := &boundOutput{ctx: ctx}, int64(0)
	if resume.Saved != nil {
		if spooled, err = o.restore(resume.Saved); err != nil {
			return nil, fmt.Errorf("cannot resume %s: %w", target.Path, err)
		}
	}
	resume.Saved = o.fileToken
	if o.Output, err = target.Create(ctx, resume); err != nil {
		return nil, err
	}
	if o.spool, err = target.OpenSpool(resume, spooled); err != nil {
		return nil, errors.Join(err, o.Output.Close())
	}
	o.binder, o.begun = format.NewBinder(o.spool, opts), spooled > 0
	return o, nil
}

func (o *boundOutput) restore(token []byte) (spooled int64, _ error) {
	d := codec.NewDecoder(codec.Borsh, token)
	if version := d.ReadUint8(); version > boundVersion {
		return 0, fmt.Errorf("its checkpoint has format %d, and this version of Millrace reads up to %d; "+
			"upgrade it, or start afresh", version, boundVersion)
	}
	spooled, o.ended = d.ReadVarint(), d.ReadBool()
	if fileToken := d.ReadBytes(); len(fileToken) > 0 {
		o.fileToken = fileToken
	}
	return spooled, d.Finish()
}

func (o *boundOutput) Empty() bool { return !o.begun }

func (o *boundOutput) Write(data []byte) error {
	o.begun = true
	return o.binder.Add(data)
}

func (o *boundOutput) Prepare(final bool) (_ []byte, err error) {
	if err := o.binder.Flush(); err != nil {
		return nil, err
	}
	var spooled int64
	if final || o.Numbered() {
		err = o.bind(final)
	} else {
		spooled, err = o.spool.Keep()
	}
	e := codec.NewEncoder(codec.Borsh, nil)
	e.WriteUint8(boundVersion)
	e.WriteVarint(spooled)
	e.WriteBool(final)
	e.WriteBytes(o.fileToken)
	return e.Bytes(), err
}

func (o *boundOutput) bind(final bool) (err error) {
	if o.begun {
		w := bufio.NewWriterSize(outputWriter{o.Output}, 256<<10)
		if err := o.binder.Bind(o.ctx, w); err != nil {
			return err
		}
		if err := w.Flush(); err != nil {
			return err
		}
	}
	if o.fileToken, err = o.Output.Prepare(final); err != nil {
		return err
	}
	o.begun, o.ended = false, final
	if o.Numbered() { // no checkpoint refers to its spool
		return o.spool.Clear()
	}
	return nil
}

func (o *boundOutput) Commit() error {
	if err := o.Output.Commit(); err != nil {
		return err
	}
	if o.ended {
		o.spool.Release()
	}
	return nil
}

func (o *boundOutput) Close() error {
	o.binder.Close()
	return errors.Join(o.spool.Close(), o.Output.Close())
}

type outputWriter struct{ storage.Output }

func (w outputWriter) Write(data []byte) (int, error) {
	if err := w.Output.Write(data); err != nil {
		return 0, err
	}
	return len(data), nil
}
