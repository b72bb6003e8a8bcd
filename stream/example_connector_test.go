package stream_test

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"

	"github.com/millrace/millrace/stream"
)

// squares is a source of the first so many squares. Its position is the last root.
type squares uint64

func (s squares) Open(_ context.Context, resume stream.Resume) (stream.Reader[uint64], error) {
	root, _ := binary.Uvarint(resume.Saved) // 0 at the first start
	return &squareReader{root: root, last: uint64(s)}, nil
}

type squareReader struct{ root, last uint64 }

func (r *squareReader) Read(_ context.Context, buf []uint64) (n int, position []byte, err error) {
	for ; n < len(buf) && r.root < r.last; n++ {
		r.root++
		buf[n] = r.root * r.root
	}
	if r.root == r.last {
		err = io.EOF
	}
	return n, binary.AppendUvarint(nil, r.root), err
}

func (*squareReader) Ack(context.Context, []byte) error { return nil }
func (*squareReader) Close() error                      { return nil }

func ExampleFrom() {
	fmt.Println(stream.From(squares(5)).Collect(context.Background()))
	// Output: [1 4 9 16 25] <nil>
}
