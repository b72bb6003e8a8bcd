package sqlite

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/millrace/millrace/internal/run/core"
)

const (
	applicationID = 0x4d6c7263 // "Mlrc"
	formatVersion = 2
)

// schema is that of format 1, to which [queueSchema] adds.
//
// Frames are added at the end of one table, each with a pointer to its run's
// frame before. A run's head, which every commit changes, is a small row apart
// from the rest of it, so that the heads of many runs share a page.
const schema = `
CREATE TABLE plans (
	number INTEGER PRIMARY KEY, hash BLOB NOT NULL UNIQUE,
	workflow TEXT NOT NULL, version TEXT NOT NULL, shape BLOB NOT NULL, source BLOB);
CREATE TABLE runs (
	number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, plan INTEGER NOT NULL,
	key TEXT NOT NULL, parent TEXT NOT NULL, labels BLOB, created INTEGER NOT NULL,
	state INTEGER NOT NULL, ended INTEGER NOT NULL, owner INTEGER NOT NULL);
CREATE INDEX incomplete ON runs (state) WHERE state != 2;
CREATE INDEX planned ON runs (plan);
CREATE INDEX keyed ON runs (key) WHERE key != '';
CREATE TABLE heads (run INTEGER PRIMARY KEY, epoch INTEGER NOT NULL, frame INTEGER NOT NULL);
CREATE TABLE frames (number INTEGER PRIMARY KEY, previous INTEGER NOT NULL, data BLOB NOT NULL);
CREATE TABLE inbox (
	number INTEGER PRIMARY KEY AUTOINCREMENT, run INTEGER NOT NULL,
	kind INTEGER NOT NULL, name TEXT NOT NULL, data BLOB, sent INTEGER NOT NULL);
CREATE INDEX addressed ON inbox (run);
CREATE TABLE checkpoints (
	run INTEGER NOT NULL, step TEXT NOT NULL, log TEXT NOT NULL, seq INTEGER NOT NULL, data BLOB NOT NULL,
	UNIQUE (run, step, log, seq));
CREATE TABLE definitions (
	name TEXT NOT NULL, version INTEGER NOT NULL, source BLOB NOT NULL, defined INTEGER NOT NULL, author TEXT NOT NULL,
	UNIQUE (name, version));
CREATE TABLE reports (run INTEGER NOT NULL, step TEXT NOT NULL, name TEXT NOT NULL, data BLOB NOT NULL, UNIQUE (run, step, name));
CREATE TABLE schedules (name TEXT NOT NULL UNIQUE, revision INTEGER NOT NULL, data BLOB NOT NULL);
`

// tablesOf returns the tables that a file of some format has.
func tablesOf(format int64) []string {
	tables := []string{"plans", "runs", "heads", "frames", "inbox", "checkpoints", "definitions", "reports", "schedules"}
	if format >= 2 {
		tables = append(tables, "queue")
	}
	return tables
}

// ErrForeign reports a file of some other program.
var ErrForeign = errors.New("it is not a Millrace database")

// The driver's switches are process-wide, and fixed once the program has opened any database.
func init() {
	_, _ = sqlite.OFDLocking(true) // a step that opens and closes the file must not drop its locks
	_, _ = sqlite.Fdatasync(true)  // as durable as fsync, without the time stamps
}

// Prepare checks the file at an absolute path, and makes it a database if it is
// missing or empty. It upgrades one of an earlier format, and writes to no other.
func Prepare(ctx context.Context, path string, relaxed bool) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = createEmpty(path)
	case err == nil && !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a file; name the database itself, such as %s",
			path, filepath.Join(path, "millrace.db"))
	case err == nil && info.Size() > 0:
		const smallestPage = 512 // SQLite takes a shorter file for an empty one
		if info.Size() < smallestPage {
			return foreign(path)
		}
		format, err := probe(ctx, path)
		if code(err) == sqlite3.SQLITE_READONLY_ROLLBACK { // a kill during set-up leaves this, but so may another program
			err = checkHeader(path)
		}
		if err != nil || format == formatVersion {
			return explain(path, err)
		}
	}
	if err != nil {
		return fmt.Errorf("opening the database: %w", err)
	}
	return explain(path, setUp(ctx, path, relaxed))
}

// checkHeader identifies a file that SQLite will not read without rolling it back.
func checkHeader(path string) error {
	const applicationIDAt = 68
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	var header [applicationIDAt + 4]byte
	if _, err := f.ReadAt(header[:], 0); err != nil {
		return err
	}
	if header != [len(header)]byte{} && binary.BigEndian.Uint32(header[applicationIDAt:]) != applicationID {
		return foreign(path)
	}
	return nil
}

// createEmpty keeps the file, and SQLite's others, from other users: it holds
// inputs and outputs.
func createEmpty(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return f.Close()
}

// probe checks the file through a connection that cannot change it.
func probe(ctx context.Context, path string) (format int64, err error) {
	c, err := connect(path, "ro")
	if err != nil {
		return 0, err
	}
	defer c.close()
	err = c.transact(ctx, "BEGIN", func() error {
		format, err = identify(c, path)
		if format == blank || err != nil {
			return err
		}
		for _, table := range tablesOf(format) { // a full check would cost as much as the file is large
			if _, err := c.one("SELECT max(rowid) FROM " + table); code(err) == sqlite3.SQLITE_ERROR {
				return damaged(path, fmt.Errorf("the table %s is missing", table))
			} else if err != nil {
				return err
			}
		}
		return nil
	})
	return format, err
}

// blank is the format of a file that holds nothing yet.
const blank = 0

func identify(c *conn, path string) (format int64, err error) {
	r, err := c.one("SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema) " +
		"FROM pragma_application_id, pragma_user_version")
	switch {
	case err != nil:
		return 0, err
	case r.int(0) == 0 && r.int(1) == 0 && r.int(2) == 0:
		return blank, nil
	case r.int(0) != applicationID:
		return 0, foreign(path)
	case r.int(1) > formatVersion:
		return 0, fmt.Errorf("database %s has format %d and this program knows up to %d: %w",
			path, r.int(1), formatVersion, core.ErrNewer)
	}
	return max(r.int(1), 1), nil
}

func setUp(ctx context.Context, path string, relaxed bool) error {
	c, err := connect(path, "rwc")
	if err != nil {
		return err
	}
	defer c.close()
	// With no sync to wait for, a commit costs what its pages take to write and sum.
	// Otherwise the usual size is better, as large checkpoints take fewer calls.
	if relaxed {
		if err := patiently(ctx, func() error { return c.do("PRAGMA page_size = 1024") }); err != nil {
			return err
		}
	}
	// The pragma must come before the first page is made, which BEGIN IMMEDIATE would do. It takes the write lock.
	return c.transact(ctx, "BEGIN", func() error {
		if err := c.doAnew(incrementalVacuum); err != nil {
			return err
		}
		format, err := identify(c, path)
		if err != nil || format == formatVersion {
			return err
		}
		statements := queueSchema
		if format == blank {
			statements = schema + queueSchema
		}
		return c.doAnew(fmt.Sprintf("%sPRAGMA application_id = %d; PRAGMA user_version = %d",
			statements, applicationID, formatVersion))
	})
}
