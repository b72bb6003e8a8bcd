package location

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path"
	"slices"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/millrace/millrace/internal/base/charset"
	"github.com/millrace/millrace/internal/data/storage"
	"github.com/millrace/millrace/internal/data/storage/s3"
)

// IsPipe reports whether it can be read only once.
func (l *Location) IsPipe() bool {
	info, err := os.Stat(l.path())
	return l.Address == Stdio || err == nil && !info.Mode().IsRegular() && !info.IsDir()
}

// Detect settles the format of a source whose name does not tell it: that of an archive by the names of its members,
// and any other by its first bytes. Members may be empty. Nothing of stdin is used up.
func (l *Location) Detect(ctx context.Context, members string, stdin *bufio.Reader) error {
	if l.Format != "" {
		return nil
	}
	if l.Address == Stdio {
		_, _ = stdin.Peek(1) // whoever reads the rows meets the error again
		head, _ := stdin.Peek(stdin.Buffered())
		l.Format = formatOf(head)
		return l.checkDetected(true)
	}
	if l.IsPipe() { // its first bytes would be gone
		l.Format = CSV
		return nil
	}
	access := storage.Access{S3: s3.Config{}}
	if l.IsArchive() {
		access.Members = cmp.Or(members, "*")
	}
	pattern := access.Conceal(l.Address)
	store := access.For(pattern)
	files, err := store.List(ctx, l.search(pattern))
	if err != nil {
		return err
	}
	if err := l.detectByNames(files); err != nil || l.Format != "" {
		return cmp.Or(err, l.checkDetected(true))
	}
	head, err := readHead(ctx, store, files[0])
	if err != nil {
		return files[0].Explain(err)
	}
	l.Format = formatOf(head)
	return l.checkDetected(!l.IsLocal() || files[0].Name != l.Address)
}

func (l *Location) checkDetected(isRemote bool) error {
	if l.Format == SQL && isRemote {
		return fmt.Errorf("%s holds a SQLite database, which is read only as one plain file on this machine; give its path", l)
	}
	return nil
}

func (l *Location) detectByNames(files []storage.Entry) error {
	var first storage.Entry
	for _, file := range files {
		_, ending := splitName(file.Name)
		switch k := endings[ending]; {
		case k.format == "":
		case l.Format == "":
			l.Format, l.Delimiter, first = k.format, k.delimiter, file
		case k.format == l.Format && k.delimiter != l.Delimiter:
			l.Delimiter = ""
		case k.format == l.Format:
		case l.IsArchive():
			return fmt.Errorf("%s holds files of several formats, such as %s and %s; choose among them, as with %s '*%s'",
				l, path.Base(first.Name), path.Base(file.Name), l.TableOption(), path.Ext(first.Name))
		default:
			return fmt.Errorf("%s matches files of several formats, such as %s and %s; end it in %s or another ending",
				l, first.Name, file.Name, path.Ext(first.Name))
		}
	}
	return nil
}

func readHead(ctx context.Context, store storage.Storage, entry storage.Entry) ([]byte, error) {
	f, err := store.Open(ctx, entry)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, HeadSize))
}

// HeadSize is how many bytes [Location.Detect] can make use of. It has room for a block of zstd.
const HeadSize = 192 << 10

func formatOf(head []byte) string {
	switch {
	case bytes.HasPrefix(head, []byte("SQLite format 3\x00")):
		return SQL
	case bytes.HasPrefix(head, []byte("PAR1\x15")):
		return Parquet
	case bytes.HasPrefix(head, []byte("PK\x03\x04")):
		return Workbook
	}
	head = unpacked(head)
	_, mark := charset.ReadMark(head)
	isFiller := func(b byte) bool { return b <= ' ' } // also the zeros of UTF-16
	text := slices.DeleteFunc(slices.Clone(head[mark:min(len(head), 4096)]), isFiller)
	line, _, hasMore := bytes.Cut(head, []byte("\n"))
	switch {
	case bytes.HasPrefix(text, []byte("[{")), string(text) == "[", string(text) == "[]":
		return JSON
	case !bytes.HasPrefix(text, []byte(`{"`)) && string(text) != "{":
		return CSV
	case hasMore && bytes.HasSuffix(bytes.TrimSpace(line), []byte("}")):
		return JSONL
	}
	return JSON
}

// unpacked returns as much of compressed text as its start holds.
func unpacked(head []byte) []byte {
	var r io.Reader = bytes.NewReader(nil)
	if z, err := gzip.NewReader(bytes.NewReader(head)); err == nil {
		r = z
	} else if z, err := zstd.NewReader(bytes.NewReader(head), zstd.WithDecoderConcurrency(1)); err == nil {
		defer z.Close()
		r = z
	}
	if text, _ := io.ReadAll(io.LimitReader(r, HeadSize)); len(text) > 0 {
		return text
	}
	return head
}
