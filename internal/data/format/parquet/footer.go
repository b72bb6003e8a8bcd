package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"
)

const (
	magic          = "PAR1"
	encryptedMagic = "PARE"
	// trailerSize is that of the footer's length and the magic.
	trailerSize = 8
)

// These are the parts of a footer that are used here. The library's own refuse a key that has no value.
type (
	footer struct {
		Version             int32                    `thrift:"1,required"`
		Schema              []meta.SchemaElement     `thrift:"2,required"`
		NumRows             int64                    `thrift:"3,required"`
		RowGroups           []groupInfo              `thrift:"4,required"`
		Notes               []note                   `thrift:"5,optional"`
		CreatedBy           string                   `thrift:"6,optional"`
		ColumnOrders        []meta.ColumnOrder       `thrift:"7,optional"`
		EncryptionAlgorithm meta.EncryptionAlgorithm `thrift:"8,optional"`
	}
	note struct {
		Key   string `thrift:"1,required"`
		Value string `thrift:"2,optional"`
	}
	groupInfo struct {
		Columns             []chunkEntry `thrift:"1,required"`
		TotalByteSize       int64        `thrift:"2,required"`
		NumRows             int64        `thrift:"3,required"`
		FileOffset          int64        `thrift:"5,optional"`
		TotalCompressedSize int64        `thrift:"6,optional"`
	}
	chunkEntry struct {
		FilePath   string    `thrift:"1,optional"`
		FileOffset int64     `thrift:"2,required"`
		MetaData   chunkInfo `thrift:"3,optional"`
	}
	chunkInfo struct {
		Type                  meta.Type             `thrift:"1,required"`
		Encoding              []meta.Encoding       `thrift:"2,required"`
		PathInSchema          []string              `thrift:"3,required"`
		Codec                 meta.CompressionCodec `thrift:"4,required"`
		NumValues             int64                 `thrift:"5,required"`
		TotalUncompressedSize int64                 `thrift:"6,required"`
		TotalCompressedSize   int64                 `thrift:"7,required"`
		DataPageOffset        int64                 `thrift:"9,required"`
		DictionaryPageOffset  int64                 `thrift:"11,optional"`
		Statistics            meta.Statistics       `thrift:"12,optional,writezero"`
	}
)

// A flaw is a reason why a file cannot be read, as against a failure to fetch its bytes.
type flaw struct{ cause, cure string }

func (f *flaw) Error() string { return f.cause + "; " + f.cure }

func damagedf(format string, args ...any) error {
	return &flaw{"the file is damaged (" + fmt.Sprintf(format, args...) + ")", "fetch it again, or have it written anew"}
}

// survive turns the panic of a library that has been given damaged bytes into an error.
func survive(err *error) {
	if reason := recover(); reason != nil {
		*err = damagedf("%v", reason)
	}
}

var protocol thrift.CompactProtocol

// thriftReader lets a field have another name than the method Reader.
type thriftReader = thrift.Reader

// boundedLists keeps a damaged length from taking all memory. Each item has at least a byte.
type boundedLists struct {
	thriftReader
	size int
}

func (r boundedLists) ReadList() (thrift.List, error) {
	list, err := r.thriftReader.ReadList()
	if int(list.Size) > r.size-r.BytesRead() {
		return thrift.List{}, io.ErrUnexpectedEOF
	}
	return list, err
}

// Discard is how the decoder passes over the text of a field that it does not know.
func (r boundedLists) Discard(size int) (int, error) {
	return r.thriftReader.(interface{ Discard(int) (int, error) }).Discard(size)
}

// unmarshal returns how many bytes it has used. The result shares their memory.
func unmarshal[T any](data []byte, into *T) (size int, err error) {
	defer survive(&err)
	r := boundedLists{protocol.NewReaderFromBytes(data), len(data)}
	err = thrift.NewDecoder(r).Decode(into)
	return r.BytesRead(), err
}

func appendMarshalled[T any](dst []byte, v *T) []byte {
	data, err := thrift.Marshal(&protocol, v)
	if err != nil {
		panic(err) // only a type that has no such form fails
	}
	return append(dst, data...)
}

func readAt(file io.ReaderAt, dst []byte, offset int64) error {
	n, err := file.ReadAt(dst, offset)
	switch {
	case n == len(dst):
		return nil
	case errors.Is(err, io.EOF):
		return damagedf("it ends too early")
	}
	return err
}

var errEncrypted = &flaw{"the file is encrypted", "have it written without encryption"}

// readFooter also returns where the pages end.
func readFooter(file io.ReaderAt, size int64) (_ *footer, end int64, _ error) {
	const usualSize = 64 << 10
	tail := make([]byte, min(size, usualSize))
	if err := readAt(file, tail, size-int64(len(tail))); err != nil {
		return nil, 0, err
	}
	if len(tail) < len(magic)+trailerSize || string(tail[len(tail)-len(magic):]) != magic {
		return nil, 0, explainEnds(file, tail)
	}
	tail, length := tail[:len(tail)-trailerSize], int64(binary.LittleEndian.Uint32(tail[len(tail)-trailerSize:]))
	end = size - trailerSize - length
	if end < int64(len(magic)) {
		return nil, 0, damagedf("its footer is longer than itself")
	}
	if length > int64(len(tail)) {
		tail = make([]byte, length)
		if err := readAt(file, tail, end); err != nil {
			return nil, 0, err
		}
	}
	f := new(footer)
	if _, err := unmarshal(tail[int64(len(tail))-length:], f); err != nil {
		return nil, 0, damagedf("its footer cannot be read")
	}
	if f.EncryptionAlgorithm.Value != nil {
		return nil, 0, errEncrypted
	}
	return f, end, nil
}

// explainEnds is for a file that does not end as Parquet does.
func explainEnds(file io.ReaderAt, tail []byte) error {
	head := make([]byte, min(len(magic), len(tail)))
	if err := readAt(file, head, 0); err != nil {
		return err
	}
	switch string(head) {
	case encryptedMagic:
		return errEncrypted
	case magic:
		return &flaw{"the file stops before its footer", "fetch it again, or wait until it has been written to its end"}
	}
	return &flaw{"it is not a Parquet file", "read it with the connector of its format, and unpack it if it is compressed"}
}
