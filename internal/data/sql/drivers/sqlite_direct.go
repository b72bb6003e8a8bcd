package drivers

import (
	"context"
	"database/sql/driver"
	"fmt"
	"reflect"
	"strconv"

	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"

	"github.com/millrace/millrace/internal/data/sql/encoded"
	"github.com/millrace/millrace/internal/data/sql/sqlite"
)

// A directSQLite makes connections that hand cells straight to SQLite. The driver would allocate twice for each.
type directSQLite struct{ driver.Connector }

// A driverConn has all that package sql asks of the driver's connection.
type driverConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.ExecerContext
	driver.QueryerContext
	driver.Pinger
	driver.SessionResetter
	driver.Validator
}

// Connect returns the driver's connection as it is if that is not of the shape which is known here.
func (d directSQLite) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := d.Connector.Connect(ctx)
	full, isFull := conn.(driverConn)
	if err != nil || !isFull {
		return conn, err
	}
	handle := reflect.Indirect(reflect.ValueOf(conn)).FieldByName("db") // for which the driver has no method
	if handle.Kind() != reflect.Uintptr {
		return conn, nil
	}
	return directConn{full, uintptr(handle.Uint())}, nil
}

type directConn struct {
	driverConn
	db uintptr
}

// PrepareForCells implements [sqlite.Preparer].
func (c directConn) PrepareForCells(query string) (sqlite.Statement, error) {
	text, err := libc.CString(query)
	if err != nil {
		return nil, err
	}
	s := &directStatement{tls: libc.NewTLS(), db: c.db}
	const pointerSize = 8
	result := s.tls.Alloc(pointerSize)
	err = s.check(lib.Xsqlite3_prepare_v2(s.tls, s.db, text, -1, result, 0))
	s.handle = libc.AtomicLoadPUintptr(result)
	s.tls.Free(pointerSize)
	libc.Xfree(s.tls, text)
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

type directStatement struct {
	tls        *libc.TLS
	db, handle uintptr
	// space has the texts that are bound, in SQLite's own memory.
	space uintptr
	room  []byte
}

func (s *directStatement) Run(rows [][]byte) (int64, error) {
	if err := s.reserve(rows); err != nil {
		return 0, err
	}
	if err := s.bind(rows); err != nil {
		return 0, err
	}
	err := s.check(lib.Xsqlite3_step(s.tls, s.handle))
	lib.Xsqlite3_reset(s.tls, s.handle)
	return int64(lib.Xsqlite3_changes(s.tls, s.db)), err
}

func (s *directStatement) reserve(rows [][]byte) error {
	size := 0
	for _, row := range rows {
		size += len(row)
	}
	if size <= len(s.room) {
		return nil
	}
	size += size / 4
	lib.Xsqlite3_free(s.tls, s.space)
	s.space, s.room = lib.Xsqlite3_malloc64(s.tls, uint64(size)), nil
	if s.space == 0 {
		return &directError{lib.SQLITE_TOOBIG, "there is no memory for a row so large"}
	}
	s.room = libc.GoBytes(s.space, size)
	return nil
}

func (s *directStatement) bind(rows [][]byte) error {
	place, used := int32(0), 0
	for _, row := range rows {
		for kind, text := range encoded.Cells(row) {
			place++
			var code int32
			switch kind {
			case encoded.Null:
				code = lib.Xsqlite3_bind_null(s.tls, s.handle, place)
			case encoded.Int:
				n, _ := strconv.ParseInt(text, 10, 64) // the dialect's fitter has checked both sorts of number
				code = lib.Xsqlite3_bind_int64(s.tls, s.handle, place, n)
			case encoded.Float:
				f, _ := strconv.ParseFloat(text, 64)
				code = lib.Xsqlite3_bind_double(s.tls, s.handle, place, f)
			default:
				code = s.bindCopy(place, kind, text, used)
				used += len(text)
			}
			if code != lib.SQLITE_OK {
				return s.check(code)
			}
		}
	}
	return nil
}

func (s *directStatement) bindCopy(place int32, kind encoded.Kind, text string, offset int) int32 {
	const static = 0 // SQLite neither copies nor frees it
	copy(s.room[offset:], text)
	start, size := s.space+uintptr(offset), uint64(len(text))
	if kind == encoded.Bytes {
		return lib.Xsqlite3_bind_blob64(s.tls, s.handle, place, start, size, static)
	}
	return lib.Xsqlite3_bind_text64(s.tls, s.handle, place, start, size, static, lib.SQLITE_UTF8)
}

func (s *directStatement) Close() error {
	lib.Xsqlite3_finalize(s.tls, s.handle) // which only repeats the error of the last run
	lib.Xsqlite3_free(s.tls, s.space)
	s.tls.Close()
	return nil
}

func (s *directStatement) check(code int32) error {
	if code == lib.SQLITE_OK || code == lib.SQLITE_DONE {
		return nil
	}
	return &directError{int(code), libc.GoString(lib.Xsqlite3_errmsg(s.tls, s.db))}
}

type directError struct {
	code    int
	message string
}

func (e *directError) Code() int     { return e.code }
func (e *directError) Error() string { return fmt.Sprintf("%s (%d)", e.message, e.code) }
