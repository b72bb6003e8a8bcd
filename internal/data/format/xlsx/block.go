package xlsx

import (
	"encoding/binary"
	"errors"
)

// A block is rows of one sheet as they wait in the spool: a head, and then each cell of each row.
// A cell is a byte for its form and, unless it is empty, the length and the XML of its value.
// A resume reads the blocks of an earlier release, so forms are only ever added.
type form = byte

const (
	emptyForm form = iota
	textForm
	spacedTextForm // whose white space a reader might drop
	boolForm
	// nullRowForm stands for a row of nulls, which would otherwise be read back as a gap.
	nullRowForm
	// numberForm and those after it are numbers. Their distance from it is their style.
	numberForm
)

// The styles, in the order in which a workbook has them.
const (
	generalStyle = iota
	headerStyle
	dateStyle
	secondsStyle
	millisStyle
	clockStyle
	clockMillisStyle
	durationStyle
	durationMillisStyle
	// scaleStyle shows no decimals, and each of those after it one more.
	scaleStyle

	mostScale = 30
)

// A blockHead describes a block.
type blockHead struct {
	cellBytes int
	rows      int
	// isHeader says that the one row has the names of the columns. It replaces any earlier one.
	isHeader bool
	sheet    string
	// widths has for each column the characters of its widest cell.
	widths []byte
}

// A head starts with its own size, that of the cells, the rows, the size of the name, and isHeader.
const fixedHeadSize = 4*4 + 1

var errSpool = errors.New("the hidden file that has the rows up to the last checkpoint is damaged; start afresh")

func (h *blockHead) size() int { return fixedHeadSize + len(h.sheet) + len(h.widths) }

func (h *blockHead) append(dst []byte) []byte {
	for _, n := range [...]int{h.size(), h.cellBytes, h.rows, len(h.sheet)} {
		dst = binary.LittleEndian.AppendUint32(dst, uint32(n))
	}
	var isHeader byte
	if h.isHeader {
		isHeader = 1
	}
	return append(append(append(dst, isHeader), h.sheet...), h.widths...)
}

func fieldOfHead(head []byte, i int) int { return int(binary.LittleEndian.Uint32(head[4*i:])) }

// parseHead shares the widths with data.
func parseHead(data []byte) (blockHead, error) {
	if len(data) < fixedHeadSize {
		return blockHead{}, errSpool
	}
	size, nameEnd := fieldOfHead(data, 0), fixedHeadSize+fieldOfHead(data, 3)
	if size > len(data) || nameEnd > size {
		return blockHead{}, errSpool
	}
	return blockHead{
		cellBytes: fieldOfHead(data, 1), rows: fieldOfHead(data, 2), isHeader: data[fixedHeadSize-1] == 1,
		sheet: string(data[fixedHeadSize:nameEnd]), widths: data[nameEnd:size],
	}, nil
}

func appendFilled(dst []byte, f form, xml string) []byte {
	return append(binary.AppendUvarint(append(dst, f), uint64(len(xml))), xml...)
}

// cutFilled takes what follows the form of a cell that is not empty.
func cutFilled(cells []byte) (xml, rest []byte, ok bool) {
	size, n := binary.Uvarint(cells)
	if n <= 0 || size > uint64(len(cells)-n) {
		return nil, nil, false
	}
	return cells[n : n+int(size)], cells[n+int(size):], true
}
