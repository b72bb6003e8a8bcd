package xlsx

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/xuri/excelize/v2"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/data/format"
	"github.com/millrace/millrace/internal/data/storage"
)

// A binder keeps the blocks of all sheets in one spool, and knows where those of each lie.
type binder struct {
	spool  *storage.Spool
	sheets []*outputSheet // in the order of their first headers
	// noted is how much of the spool the sheets account for.
	noted int64
}

type outputSheet struct {
	name   string
	header extent
	blocks []extent
	rows   int // without the header
	widths []byte
}

// An extent is the cells of a block in the spool.
type extent struct {
	offset int64
	size   int
}

func newBinder(spool *storage.Spool, _ format.WriteOptions) format.Binder {
	return &binder{spool: spool}
}

// CheckSheetName reports whether a sheet can have a name.
func CheckSheetName(name string) error {
	const forbidden = `:\/?*[]`
	isControl := func(r rune) bool { return r < ' ' || isForeignToXML(r) || r == utf8.RuneError }
	switch {
	case name == "" || lengthOf(name) > excelize.MaxSheetNameLength:
		return fmt.Errorf("the name of a sheet has 1 to %d characters, and %q has %d",
			excelize.MaxSheetNameLength, name, lengthOf(name))
	case strings.ContainsAny(name, forbidden) || strings.ContainsFunc(name, isControl):
		return fmt.Errorf("the name of a sheet cannot hold any of %s or a control character, as %q does", forbidden, name)
	case name[0] == '\'' || name[len(name)-1] == '\'':
		return fmt.Errorf("the name of a sheet cannot start or end with an apostrophe, as %q does", name)
	case strings.EqualFold(name, "History"):
		return fmt.Errorf("the name %q is one that Excel keeps for itself; give the sheet another", name)
	}
	return nil
}

func (b *binder) Add(data []byte) error {
	if err := b.catchUp(); err != nil {
		return err
	}
	for rest := data; len(rest) > 0; {
		head, err := parseHead(rest)
		if err != nil {
			return err
		}
		if head.isHeader {
			if err := checkHeader(head, rest[head.size():]); err != nil {
				return err
			}
		}
		if err := b.note(head); err != nil {
			return err
		}
		rest = rest[head.size()+head.cellBytes:]
	}
	_, err := b.spool.Write(data)
	return err
}

func checkHeader(head blockHead, cells []byte) error {
	if len(head.widths) > excelize.MaxColumns {
		return fault.Invalid.Errorf("the rows have %d columns, and a sheet holds at most %d; "+
			"write fewer of them, or write csv or parquet", len(head.widths), excelize.MaxColumns)
	}
	for i := range head.widths {
		var name []byte
		name, cells, _ = cutFilled(cells[1:])
		if err := checkText(string(name)); err != nil {
			return fault.Invalid.Errorf("the name of column %d %w", i+1, err)
		}
	}
	return nil
}

// note takes the head of the next block.
func (b *binder) note(head blockHead) error {
	at := slices.IndexFunc(b.sheets, func(s *outputSheet) bool { return s.name == head.sheet })
	if at < 0 {
		at, b.sheets = len(b.sheets), append(b.sheets, &outputSheet{name: head.sheet})
	}
	s, cells := b.sheets[at], extent{b.noted + int64(head.size()), head.cellBytes}
	b.noted = cells.offset + int64(cells.size)
	if len(s.widths) != len(head.widths) {
		if s.rows > 0 {
			return fault.Stalef("", "the sheet %q has other columns than before the last checkpoint", s.name)
		}
		s.widths = make([]byte, len(head.widths))
	}
	for i, width := range head.widths {
		s.widths[i] = max(s.widths[i], width)
	}
	if head.isHeader {
		s.header = cells
		return nil
	}
	s.blocks, s.rows = append(s.blocks, cells), s.rows+head.rows
	if s.rows >= excelize.TotalRows {
		return fault.Invalid.Errorf("there are more rows than the %d that the sheet %q holds below its header; "+
			"divide them among several sheets, or write csv or parquet", excelize.TotalRows-1, s.name)
	}
	return nil
}

// catchUp notes the blocks of an earlier attempt.
func (b *binder) catchUp() error {
	var data []byte
	for b.noted < b.spool.Size() {
		start, err := b.read(data, extent{b.noted, fixedHeadSize})
		if err != nil {
			return err
		}
		if data, err = b.read(start, extent{b.noted, fieldOfHead(start, 0)}); err != nil {
			return err
		}
		head, err := parseHead(data)
		if err != nil {
			return err
		}
		if err := b.note(head); err != nil {
			return err
		}
	}
	return nil
}

// read uses the memory of room.
func (b *binder) read(room []byte, e extent) ([]byte, error) {
	if e.offset+int64(e.size) > b.spool.Size() {
		return nil, errSpool
	}
	data := slices.Grow(room[:0], e.size)[:e.size]
	_, err := b.spool.ReadAt(data, e.offset)
	return data, err
}

func (b *binder) Flush() error { return nil }

func (b *binder) Close() {}
