package postgres

import (
	"context"
	"encoding/hex"
	"fmt"
	"io"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/sql/dialect"
	"github.com/millrace/millrace/internal/data/sql/encoded"
)

func (postgres) NewLoader(load dialect.Load) dialect.Loader {
	if load.Mode != dialect.Insert || load.Table.NoCopy {
		return newArrayLoader(load)
	}
	columns := syntax.List("%s", dialect.Names(load.Columns))
	statement := fmt.Sprintf("COPY %s (%s) FROM STDIN", syntax.Name(load.Table.Table), columns)
	return &copier{statement: statement, fields: binaryFieldsOf(load.Columns)}
}

// A copier inserts by COPY. It writes the rows as the server takes them, so both work at once.
type copier struct {
	statement string
	fields    []binaryField // or nil, if the rows go as text

	rows              [][]byte
	buf, unread       []byte
	isBinary, isEnded bool
}

// Load goes over to text from the first row that has no binary form.
func (l *copier) Load(ctx context.Context, c dialect.Conn, rows [][]byte) error {
	if len(rows) == 0 {
		return nil
	}
	l.rows = rows
	return raw(c, func(conn *pgconn.PgConn) (err error) {
		if l.fields != nil {
			l.isBinary, l.isEnded, l.unread = true, false, []byte(binaryHeader)
			_, err = conn.CopyFrom(ctx, l, l.statement+" (FORMAT binary)")
		}
		if err == nil && len(l.rows) > 0 {
			l.isBinary, l.isEnded, l.unread = false, false, nil
			_, err = conn.CopyFrom(ctx, l, l.statement)
		}
		return err
	})
}

func (l *copier) Read(p []byte) (int, error) {
	if len(l.unread) == 0 {
		if l.isEnded {
			return 0, io.EOF
		}
		l.fill(len(p) * 7 / 8)
	}
	n := copy(p, l.unread)
	l.unread = l.unread[n:]
	return n, nil
}

func (l *copier) fill(size int) {
	l.buf = l.buf[:0]
	for !l.isEnded && len(l.buf) < size {
		l.isEnded = !l.appendNext() || len(l.rows) == 0
	}
	if l.isEnded && l.isBinary {
		l.buf = append(l.buf, binaryTrailer...)
	}
	l.unread = l.buf
}

func (l *copier) appendNext() bool {
	if !l.isBinary {
		l.buf, l.rows = appendCopyRow(l.buf, l.rows[0]), l.rows[1:]
		return true
	}
	longer, ok := appendBinaryRow(l.buf, l.fields, l.rows[0])
	if ok {
		l.buf, l.rows = longer, l.rows[1:]
	}
	return ok
}

// copyEscapes has the letter that stands for each byte that COPY's text format would read something into.
var copyEscapes = [256]byte{'\\': '\\', '\t': 't', '\n': 'n', '\r': 'r'}

func appendCopyRow(dst, row []byte) []byte {
	for len(row) > 0 {
		kind, text, rest := encoded.Cut(row)
		switch kind {
		case encoded.Null:
			dst = append(dst, `\N`...)
		case encoded.Bytes:
			dst = hex.AppendEncode(append(dst, `\\x`...), []byte(text))
		case encoded.Text, encoded.JSON:
			dst = appendEscaped(dst, text)
		default:
			dst = append(dst, text...)
		}
		dst, row = append(dst, '\t'), rest
	}
	dst[len(dst)-1] = '\n'
	return dst
}

func appendEscaped(dst []byte, text string) []byte {
	if free := dst[len(dst):cap(dst)]; len(free) >= len(text) && batch.TestFor('\\').Copy(free, text) {
		return dst[:len(dst)+len(text)]
	}
	plain := 0
	for i := range len(text) {
		if letter := copyEscapes[text[i]]; letter != 0 {
			dst, plain = append(append(dst, text[plain:i]...), '\\', letter), i+1
		}
	}
	return append(dst, text[plain:]...)
}
