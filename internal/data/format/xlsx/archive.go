package xlsx

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zip"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/data/format"
	"github.com/millrace/millrace/internal/data/storage"
)

// The limits on what a part of a workbook may unpack to.
const (
	mostSheetBytes = 8 << 30
	mostKeptBytes  = 1 << 30 // of a part that is kept in memory
	// A part of more than harmlessBytes may be at most mostRatio times its stored size. Real sheets reach about 20.
	harmlessBytes = 256 << 20
	mostRatio     = 200
)

const damageCure = "fetch it again, or open it in a spreadsheet and save it anew"

// An archive is the zip file of a workbook.
type archive struct {
	file   *format.File
	stored storedFile
	parts  map[string]*zip.File // by partKey
}

// A storedFile remembers a failure of the storage, which is no damage to the workbook.
type storedFile struct {
	storage.File
	err error
}

func (f *storedFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.File.ReadAt(p, offset)
	if err != nil && !errors.Is(err, io.EOF) && offset >= 0 {
		f.err = err
	}
	return n, err
}

func openArchive(stored storage.File, file *format.File) (*archive, error) {
	a := &archive{file: file, stored: storedFile{File: stored}, parts: map[string]*zip.File{}}
	r, err := zip.NewReader(&a.stored, stored.Version().Size)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return nil, a.refuseNoZip()
	}
	r.RegisterDecompressor(zip.Deflate, func(packed io.Reader) io.ReadCloser {
		return flate.NewReader(bufio.NewReaderSize(packed, 256<<10)) // a read may be a request
	})
	for _, part := range r.File {
		a.parts[partKey(part.Name)] = part
	}
	return a, nil
}

func partKey(name string) string {
	return strings.ToLower(strings.TrimPrefix(strings.ReplaceAll(name, `\`, "/"), "/"))
}

func (a *archive) refuseNoZip() error {
	start := make([]byte, 4)
	_, _ = a.stored.ReadAt(start, 0) // a failure is remembered
	switch {
	case a.stored.err != nil:
		return a.explain(a.stored.err)
	case bytes.HasPrefix(start, []byte("PK")):
		return a.file.Refusef(0, "the workbook is cut short or damaged", damageCure)
	case string(start) == "\xd0\xcf\x11\xe0":
		return a.file.Refusef(0, "the workbook is protected by a password, or is an old .xls",
			"open it in a spreadsheet, and save it as .xlsx without a password")
	}
	return a.file.Refusef(0, "the file is not an xlsx workbook",
		"read it as csv if it is that, unpack it if it is compressed, or open it in a spreadsheet and save it as .xlsx")
}

// explain words a failure to scan a part.
func (a *archive) explain(err error) error {
	if a.stored.err != nil {
		return storage.Entry{Name: a.file.Name}.Explain(a.stored.err)
	}
	return a.file.Refusef(0, fmt.Sprintf("the workbook is damaged (%v)", err), damageCure)
}

// open starts to scan a part. The reader of the archive holds it to the size that it states.
func (a *archive) open(name string, most uint64) (*scanner, error) {
	const encrypted = 1
	part := a.parts[partKey(name)]
	switch {
	case part == nil:
		return nil, a.explain(fmt.Errorf("it lacks its part %q", name))
	case part.Flags&encrypted != 0:
		return nil, a.file.Refusef(0, "the workbook is protected by a password", "save it without one")
	}
	if limit := min(most, max(harmlessBytes, mostRatio*part.CompressedSize64)); part.UncompressedSize64 > limit {
		cause := fmt.Sprintf("the workbook's part %q unpacks to %d MB, and the limit for it is %d MB",
			name, part.UncompressedSize64>>20, limit>>20)
		return nil, a.file.Refusef(0, cause, "if you trust the file, split it or save the sheet as CSV")
	}
	r, err := part.Open()
	if err != nil {
		return nil, a.explain(err)
	}
	return &scanner{source: r}, nil // it holds nothing but memory
}

// eachStart visits the start of each element of a part that is kept in memory.
func (a *archive) eachStart(name string, visit func(*scanner)) error {
	s, err := a.open(name, mostKeptBytes)
	if err != nil {
		return err
	}
	for s.next() {
		if s.opens {
			visit(s)
		}
	}
	return a.check(name, s)
}

func (a *archive) check(name string, s *scanner) error {
	err := s.failure()
	if _, isWorded := errors.AsType[*fault.Error](err); err == nil || isWorded && a.stored.err == nil {
		return err
	}
	return a.explain(fmt.Errorf("%s: %w", name, err))
}
