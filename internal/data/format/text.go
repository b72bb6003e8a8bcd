package format

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/millrace/millrace/internal/base/charset"
	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/data/format/sniff"
	"github.com/millrace/millrace/internal/data/storage"
)

const (
	peekSize = 64 << 10
	// unpackedSize leaves room for a whole block of zstd, so that no text waits in the decoder unseen by progress.
	unpackedSize = peekSize + 128<<10
)

// A textFile gives the UTF-8 of a file that may be compressed or in another encoding.
type textFile struct {
	reader   *bufio.Reader
	file     storage.File // nil for a pipe
	zstd     *zstd.Decoder
	unpacked Unpacked
	// top is what reader reads: the file, or the last of the layers that unpack and decode it.
	top *layer
	// surelyUTF8 says that other bytes are damage, and not a late sign of Windows-1252.
	surelyUTF8 bool
	// isPacked says that the file is compressed.
	isPacked bool
	// eager says that reading must not wait for more than has come.
	eager bool
}

func (in *Input) openText(ctx context.Context, file storage.Entry) (*textFile, error) {
	if in.format.Unpack != nil {
		return in.unpack(ctx, file)
	}
	t := &textFile{}
	var raw io.Reader = in.pipe
	if in.pipe == nil {
		f, err := in.storage.Open(ctx, file)
		if err != nil {
			return nil, err
		}
		t.file, raw = f, f
	} else {
		t.eager = in.format.OneLine
	}
	t.through(raw, peekSize)
	err := t.decompress(in.found(file.Name))
	if err == nil {
		err = t.decode(in, file.Name)
	}
	if err != nil {
		t.close()
		return nil, file.Explain(err)
	}
	return t, nil
}

// openStored opens a file of a format that is not read from start to end.
func (in *Input) openStored(ctx context.Context, file storage.Entry) (storage.File, error) {
	if in.pipe != nil {
		return nil, in.refusef(file.Name, in.format.Name+" cannot be read from a pipe", "save it to a file first")
	}
	return in.storage.Open(ctx, file)
}

func (in *Input) unpack(ctx context.Context, file storage.Entry) (*textFile, error) {
	stored, err := in.openStored(ctx, file)
	if err != nil {
		return nil, err
	}
	t := &textFile{file: stored, surelyUTF8: true}
	t.unpacked, err = in.format.Unpack(stored, in.newFile(file.Name, true))
	if err != nil {
		stored.Close()
		return nil, err
	}
	t.through(t.unpacked, peekSize)
	t.top.took = t.unpacked.Done
	return t, nil
}

func (t *textFile) peek() ([]byte, error) {
	size := peekSize
	if t.eager {
		_, _ = t.reader.Peek(1) // an error comes again below
		size = max(t.reader.Buffered(), 1)
	}
	head, err := t.reader.Peek(size)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return head, explainRead(err)
}

func explainRead(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the compressed data stops short; the file may be incomplete, so fetch it again")
	}
	return err
}

func (t *textFile) through(r io.Reader, bufferSize int) {
	t.top = newLayer(r, t.top, bufferSize)
	t.reader = t.top.buffer
}

func (t *textFile) decompress(found *Dialect) error {
	head, err := t.peek()
	switch {
	case err != nil:
		return err
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		r, err := gzip.NewReader(t.reader)
		if err != nil {
			return explainRead(err)
		}
		t.isPacked = true
		t.through(r, unpackedSize)
		found.Compression = "gzip"
	case isZstd(head):
		t.zstd, err = zstd.NewReader(t.reader, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return err
		}
		t.isPacked = true
		t.through(t.zstd, unpackedSize)
		found.Compression = "zstd"
	}
	return nil
}

func isZstd(head []byte) bool {
	skippableFrame := len(head) > 3 && head[0]&0xF0 == 0x50 && string(head[1:4]) == "\x2a\x4d\x18"
	return skippableFrame || bytes.HasPrefix(head, []byte("\x28\xb5\x2f\xfd"))
}

var otherFormats = []struct{ magic, what string }{
	{"PK\x03\x04", "a spreadsheet or a zip archive; read a workbook as xlsx, save an .ods as .xlsx or CSV, " +
		"and give an archive a name that ends in .zip"},
	{"\xd0\xcf\x11\xe0", "an Excel spreadsheet (.xls); save it as .xlsx or CSV"},
	{"PAR1\x15", "a Parquet file; read it as parquet"},
	{"%PDF-", "a PDF document; export the table as CSV"},
	{"SQLite format 3\x00", "a SQLite database; read it with the sql connector"},
	{"\xfd7zXZ\x00", "compressed with xz; unpack it, or use gzip or zstd"},
	{"BZh91AY", "compressed with bzip2; unpack it, or use gzip or zstd"},
	{"\xff\xfe\x00\x00", "in UTF-32; save it as UTF-8"},
	{"\x00\x00\xfe\xff", "in UTF-32; save it as UTF-8"},
}

func (t *textFile) decode(in *Input, name string) error {
	head, err := t.peek()
	if err != nil {
		return err
	}
	for _, other := range otherFormats {
		if bytes.HasPrefix(head, []byte(other.magic)) {
			return errors.New("it is " + other.what)
		}
	}
	label, mark := charset.ReadMark(head)
	t.surelyUTF8 = true
	switch {
	case mark == 0 && in.opts.Encoding != "":
		label = in.opts.Encoding
	case mark == 0:
		label, t.surelyUTF8 = sniff.Encoding(head)
	}
	if _, err := t.reader.Discard(mark); err != nil {
		return err
	}
	in.found(name).Encoding = cmp.Or(label, "UTF-8")
	e, err := charset.Named(label)
	if err != nil || e.IsUTF8() {
		return err
	}
	switch {
	case in.opts.Encoding != "":
	case mark > 0:
		in.noticef(name, "read as %s, as its byte-order mark says", label)
	default:
		in.warnf(name, "read as %s, "+encodingCure, label, fault.Key("encoding"))
	}
	t.through(e.Reader(t.reader), peekSize)
	return nil
}

func (t *textFile) close() {
	if t.zstd != nil {
		t.zstd.Close()
	}
	if t.unpacked != nil {
		t.unpacked.Close()
	}
	if t.file != nil {
		t.file.Close()
	}
}
