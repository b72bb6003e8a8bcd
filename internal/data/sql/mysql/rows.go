package mysql

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/sql/dialect"
)

// rows are those of a prepared statement, since any other gives a float with only six digits.
type rows struct {
	*sql.Rows
	statement *sql.Stmt // or nil
	results   []*sql.ColumnType
	types     []batch.Type
	into      []any
}

func query(ctx context.Context, c dialect.Conn, statement string, args []any) (_ *rows, err error) {
	statement, args = bind(statement, args)
	r := new(rows)
	r.statement, err = c.PrepareContext(ctx, statement)
	switch {
	case err == nil:
		r.Rows, err = r.statement.QueryContext(ctx, args...)
	case isError(err, cannotBePrepared):
		r.Rows, err = c.Conn.QueryContext(ctx, statement, args...)
	}
	if err == nil {
		r.results, err = r.ColumnTypes()
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	for _, result := range r.results {
		r.types = append(r.types, typeOf(typeNameOf(result)))
	}
	return r, nil
}

func (mysql) QueryRows(ctx context.Context, c dialect.Conn, statement string, args []any) (dialect.Rows, error) {
	r, err := query(ctx, c, statement, args)
	if err != nil {
		return nil, err
	}
	return r, nil
}

func (r *rows) Close() (err error) {
	if r.Rows != nil {
		err = cmp.Or(r.Err(), r.Rows.Close())
	}
	if r.statement != nil {
		err = cmp.Or(err, r.statement.Close())
	}
	return err
}

type scanFunc func(src any) error

func (f scanFunc) Scan(src any) error { return f(src) }

// Scan gives a time in UTC, whatever the pool's parseTime and loc, and gives an any a value of the column's own sort.
func (r *rows) Scan(into ...any) error {
	r.into = append(r.into[:0], into...)
	for i, t := range r.types[:min(len(r.types), len(into))] {
		switch target := into[i].(type) {
		case *any:
			r.into[i] = scanFunc(func(src any) (err error) {
				*target, err = valueOf(t, src)
				return err
			})
		case sql.Scanner:
			if hasDate(t) {
				r.into[i] = timeScanner{target}
			}
		}
	}
	return r.Rows.Scan(r.into...)
}

func hasDate(t batch.Type) bool {
	return t.Class == batch.DateClass || t.Class == batch.LocalTimeClass || t.Class == batch.InstantClass
}

// valueOf makes more of the bytes that the driver gives for most types. The value shares no memory with those.
func valueOf(t batch.Type, src any) (any, error) {
	data, isBytes := src.([]byte)
	switch {
	case src != nil && hasDate(t):
		return timeOf(src)
	case !isBytes:
		return src, nil
	case t.Class == batch.BytesClass:
		return append([]byte{}, data...), nil
	case t.Class == batch.IntClass && strings.HasPrefix(t.Name, "bit"):
		return bitsOf(data), nil
	case t.Class == batch.IntClass:
		return strconv.ParseUint(string(data), 10, 64)
	}
	return string(data), nil
}

func bitsOf(data []byte) (bits uint64) {
	for _, b := range data {
		bits = bits<<8 | uint64(b)
	}
	return bits
}

type timeScanner struct{ sql.Scanner }

func (s timeScanner) Scan(src any) error {
	if src == nil {
		return s.Scanner.Scan(nil)
	}
	at, err := timeOf(src)
	if err != nil {
		return err
	}
	return s.Scanner.Scan(at)
}

func timeOf(src any) (time.Time, error) {
	parsed, isParsed := src.(time.Time)
	if isParsed {
		return undoZone(parsed)
	}
	text := fmt.Sprintf("%s", src)
	v, isDate := batch.ParseISO(text)
	if !isDate {
		return time.Time{}, notADate(text)
	}
	return time.Unix(v.Seconds()).UTC(), nil
}

func notADate(text string) error {
	return fmt.Errorf("%s is a date only to MySQL; read it with a query that makes it null, "+
		"as in NULLIF(the_column, '%[1]s'), or text, as in CAST(the_column AS CHAR)", text)
}

// undoZone returns the time in UTC that the driver has taken for one in its pool's zone.
// Where the clocks of that zone skip an hour, the driver has made one time of two.
func undoZone(parsed time.Time) (time.Time, error) {
	_, offset := parsed.Zone()
	for _, days := range []int{-1, 1} {
		_, other := parsed.AddDate(0, 0, days).Zone()
		if other != offset && inZone(parsed.In(time.FixedZone("", other)), parsed.Location()).Equal(parsed) {
			return time.Time{}, fmt.Errorf("the driver cannot tell %s from a time that the clocks of %s skip; "+
				"open the database without loc or without parseTime", parsed.Format(time.DateTime), parsed.Location())
		}
	}
	return inZone(parsed, time.UTC), nil
}

// inZone returns the time at which the clocks of a zone show what t's do.
func inZone(t time.Time, zone *time.Location) time.Time {
	return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), zone)
}
