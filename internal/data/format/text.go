package format

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"unicode/utf8"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
)

const peekSize = 64 << 10

// A textFile gives the UTF-8 of a file that may be compressed or in another encoding.
type textFile struct {
	reader *bufio.Reader
	file   *watchedFile // nil for a pipe
	zstd   *zstd.Decoder
	// direct says that offsets in the text are offsets in the file, but for a byte-order mark.
	direct bool
	// surelyUTF8 says that other bytes are damage, and not a late sign of Windows-1252.
	surelyUTF8 bool
	// eager says that reading must not wait for more than has come.
	eager bool
}

type countingReader struct {
	io.Reader
	count *atomic.Int64
}

func (r countingReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.count.Add(int64(n))
	return n, err
}

func (in *Input) openText(file inputFile, counter *atomic.Int64) (*textFile, error) {
	t := &textFile{direct: true}
	var raw io.Reader = in.pipe
	if in.pipe == nil {
		f, err := watch(file)
		if err != nil {
			return nil, cannotRead(file.name, file.path, err)
		}
		t.file, raw = f, f
	} else {
		t.eager = in.format == JSONL || in.format == Lines
	}
	t.reader = bufio.NewReaderSize(countingReader{raw, counter}, peekSize)
	err := t.decompress()
	if err == nil {
		err = t.decode(in, file.name)
	}
	if err != nil {
		t.close()
		return nil, cannotRead(file.name, file.path, err)
	}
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

func (t *textFile) through(r io.Reader) { t.reader, t.direct = bufio.NewReaderSize(r, peekSize), false }

func (t *textFile) decompress() error {
	head, err := t.peek()
	switch {
	case err != nil:
		return err
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		r, err := gzip.NewReader(t.reader)
		if err != nil {
			return explainRead(err)
		}
		t.through(r)
	case bytes.HasPrefix(head, []byte("\x28\xb5\x2f\xfd")), len(head) > 3 && head[0]&0xF0 == 0x50 && string(head[1:4]) == "\x2a\x4d\x18":
		if t.zstd, err = zstd.NewReader(t.reader, zstd.WithDecoderConcurrency(1)); err != nil {
			return err
		}
		t.through(t.zstd)
	}
	return nil
}

var otherFormats = []struct{ magic, what string }{
	{"PK\x03\x04", "a spreadsheet (.xlsx or .ods) or a ZIP archive; save the sheet as CSV, or unpack the archive"},
	{"\xd0\xcf\x11\xe0", "an Excel spreadsheet (.xls); save the sheet as CSV"},
	{"PAR1\x15", "a Parquet file; export it as CSV or JSON Lines"},
	{"%PDF-", "a PDF document; export the table as CSV"},
	{"SQLite format 3\x00", "a SQLite database; read it with the sql connector"},
	{"\xfd7zXZ\x00", "compressed with xz; unpack it, or use gzip or zstd"},
	{"BZh91AY", "compressed with bzip2; unpack it, or use gzip or zstd"},
	{"\xff\xfe\x00\x00", "in UTF-32; save it as UTF-8"},
	{"\x00\x00\xfe\xff", "in UTF-32; save it as UTF-8"},
}

func lookUpEncoding(name string) (encoding.Encoding, error) {
	for _, label := range []string{name, strings.ReplaceAll(name, "-", ""), strings.ReplaceAll(name, "_", "-")} {
		if e, err := htmlindex.Get(label); err == nil && e != encoding.Replacement {
			return e, nil
		}
	}
	return nil, fmt.Errorf("unknown encoding %q; use a name such as utf-8, utf-16le, windows-1252, iso-8859-2 or shift_jis", name)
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
	label, mark := byteOrderMark(head)
	t.surelyUTF8 = true
	switch {
	case mark == 0 && in.opts.Encoding != "":
		label = in.opts.Encoding
	case mark == 0:
		label, t.surelyUTF8 = guessEncoding(head)
	}
	if _, err := t.reader.Discard(mark); err != nil {
		return err
	}
	e, err := lookUpEncoding(label)
	if err != nil || e == unicode.UTF8 {
		return err
	}
	if in.opts.Encoding == "" {
		in.noticef(name, "read as %s (encoding overrides this)", label)
	}
	t.through(e.NewDecoder().Reader(t.reader))
	return nil
}

func byteOrderMark(head []byte) (label string, size int) {
	for mark, label := range map[string]string{"\xef\xbb\xbf": "UTF-8", "\xff\xfe": "UTF-16LE", "\xfe\xff": "UTF-16BE"} {
		if bytes.HasPrefix(head, []byte(mark)) {
			return label, len(mark)
		}
	}
	return "", 0
}

func guessEncoding(head []byte) (label string, sure bool) {
	var zeros [2]int
	for i, c := range head[:min(len(head), 1024)] {
		if c == 0 {
			zeros[i%2]++
		}
	}
	switch enough := min(len(head), 1024) / 8; {
	case zeros[1] > max(enough, 1) && zeros[1] > 4*zeros[0]:
		return "UTF-16LE", true
	case zeros[0] > max(enough, 1) && zeros[0] > 4*zeros[1]:
		return "UTF-16BE", true
	}
	valid, invalid := 0, 0
	for len(head) > 0 && utf8.FullRune(head) {
		r, size := utf8.DecodeRune(head)
		if size > 1 {
			valid++
		} else if r == utf8.RuneError {
			invalid++
		}
		head = head[size:]
	}
	if invalid > valid {
		return "Windows-1252", true
	}
	return "UTF-8", valid > 0
}

func fromWindows1252(s string) string {
	decoded, _ := charmap.Windows1252.NewDecoder().String(s) // every byte has a meaning
	return decoded
}

func (t *textFile) close() {
	if t.zstd != nil {
		t.zstd.Close()
	}
	if t.file != nil {
		t.file.file.Close()
	}
}
