package xlsx

import (
	"bytes"
	"io"
	"runtime"

	"github.com/klauspost/compress/flate"
)

const (
	pieceSize  = 1 << 20
	mostPieces = 8 // more would only wait for the XML
	// deflateLevel is where a higher one costs much more time than it saves bytes.
	deflateLevel = 2
)

// A deflater compresses one stream on several cores. Each piece ends at a whole byte, so that they can be joined.
type deflater struct {
	out     io.Writer
	filling *piece
	busy    []*piece // in order
}

type piece struct {
	plain  []byte
	packed bytes.Buffer
	writer *flate.Writer
	done   chan struct{}
}

func newPiece() *piece {
	writer, _ := flate.NewWriter(nil, deflateLevel) // the level is valid
	return &piece{writer: writer, done: make(chan struct{}, 1)}
}

func (p *piece) pack(isLast bool) {
	p.packed.Reset()
	p.writer.Reset(&p.packed)
	_, _ = p.writer.Write(p.plain) // a buffer takes all
	if isLast {
		_ = p.writer.Close()
	} else {
		_ = p.writer.Flush()
	}
	p.plain = p.plain[:0]
	p.done <- struct{}{}
}

func (d *deflater) Write(data []byte) (int, error) {
	for rest := data; len(rest) > 0; {
		p := d.current()
		n := min(len(rest), pieceSize-len(p.plain))
		p.plain, rest = append(p.plain, rest[:n]...), rest[n:]
		if len(p.plain) < pieceSize {
			break
		}
		d.start(false)
		if len(d.busy) > min(runtime.GOMAXPROCS(0), mostPieces) {
			if err := d.writeOldest(); err != nil {
				return 0, err
			}
		}
	}
	return len(data), nil
}

func (d *deflater) current() *piece {
	if d.filling == nil {
		d.filling = newPiece()
	}
	return d.filling
}

func (d *deflater) start(isLast bool) {
	p := d.current()
	d.busy, d.filling = append(d.busy, p), nil
	go p.pack(isLast)
}

// writeOldest leaves that piece to be filled again.
func (d *deflater) writeOldest() error {
	d.filling, d.busy = d.busy[0], d.busy[1:]
	<-d.filling.done
	_, err := d.out.Write(d.filling.packed.Bytes())
	return err
}

func (d *deflater) Close() error {
	for d.start(true); len(d.busy) > 0; {
		if err := d.writeOldest(); err != nil {
			return err
		}
	}
	return nil
}
