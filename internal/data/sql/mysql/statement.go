package mysql

import (
	"context"
	"encoding/hex"
	"strings"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/sql/dialect"
	"github.com/millrace/millrace/internal/data/sql/encoded"
)

// A statement has its values written into it, which spares the server a round trip and the binding of each.
type statement struct {
	text []byte
	// binds says that texts and bytes are arguments instead, as their literals may be twice as long.
	binds bool
	args  []any
}

func (s *statement) start(text string) { s.text, s.args = append(s.text[:0], text...), nil }

func (s *statement) add(text string) { s.text = append(s.text, text...) }

// addCell takes one that a fitter has made, and so trusts the spelling of numbers and times.
func (s *statement) addCell(kind encoded.Kind, text string) {
	switch kind {
	case encoded.Null:
		s.add("NULL")
	case encoded.Bool, encoded.Int, encoded.Decimal, encoded.Float:
		s.add(text)
	case encoded.Time:
		s.addQuoted(text)
	default:
		s.addString(kind, text)
	}
}

// addString writes no backslash, whose meaning depends on sql_mode.
func (s *statement) addString(kind encoded.Kind, text string) {
	switch {
	case s.binds:
		s.add("?")
		s.args = append(s.args, encoded.Argument(kind, text))
	case kind == encoded.Bytes:
		s.addHex("_binary ", text)
	case strings.IndexByte(text, '\\') >= 0:
		s.addHex("_utf8mb4 ", text)
	default:
		s.addQuoted(strings.ReplaceAll(text, "'", "''"))
	}
}

func (s *statement) addQuoted(text string) {
	s.text = append(append(append(s.text, '\''), text...), '\'')
}

func (s *statement) addHex(charset, text string) {
	s.add(charset)
	s.add("X'")
	s.text = hex.AppendEncode(s.text, []byte(text))
	s.add("'")
}

// addTuples writes each row in brackets.
func (s *statement) addTuples(rows [][]byte) {
	for i, row := range rows {
		if i > 0 {
			s.add(",")
		}
		separator := "("
		for kind, text := range encoded.Cells(row) {
			s.add(separator)
			s.addCell(kind, text)
			separator = ","
		}
		s.add(")")
	}
}

// addHasKey writes the condition that a stored row has the key with which a row starts.
func (s *statement) addHasKey(quotedKey []string, row []byte) {
	for i, column := range quotedKey {
		if i > 0 {
			s.add(" AND ")
		}
		kind, text, rest := encoded.Cut(row)
		s.add(column)
		s.add("=")
		s.addCell(kind, text)
		row = rest
	}
}

// addWhere has the statement find the stored rows that have the key of any of some rows.
func (s *statement) addWhere(quotedKey []string, rows [][]byte) {
	separator := " WHERE "
	for _, row := range rows {
		s.add(separator)
		s.addHasKey(quotedKey, row)
		separator = " OR "
	}
}

// run fails if the server has changed a value.
func (s *statement) run(ctx context.Context, c dialect.Conn) error {
	err := s.send(ctx, c)
	if err != nil {
		return err
	}
	return checkWarnings(ctx, c)
}

func (s *statement) send(ctx context.Context, c dialect.Conn) error {
	if s.args == nil {
		_, err := c.Conn.ExecContext(ctx, batch.View(s.text))
		return err
	}
	prepared, err := c.PrepareContext(ctx, string(s.text)) // or a pool's interpolateParams would make literals of them
	if err != nil {
		return err
	}
	defer prepared.Close()
	_, err = prepared.ExecContext(ctx, s.args...)
	return err
}
