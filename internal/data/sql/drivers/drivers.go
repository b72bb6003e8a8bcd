// Package drivers opens the database that a workflow file names. It links every
// driver, and so is apart from the dialects, which Go programs link with their own.
package drivers

import (
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"modernc.org/sqlite"

	"github.com/millrace/millrace/internal/base/confine"
	"github.com/millrace/millrace/internal/data/sql/mysql"
	"github.com/millrace/millrace/internal/data/sql/postgres"
	"github.com/millrace/millrace/policy"
)

var errUnknown = errors.New("the database must be a postgres:// or mysql:// URL, or the path of a SQLite file")

// Open opens a postgres:// or mysql:// URL, or the path of a SQLite file, which starts
// at dir and is created only if create is set. No error repeats a password.
func Open(database, dir string, fence *confine.Fence, create bool) (*sql.DB, error) {
	switch {
	case IsPostgres(database):
		return postgres.Open(database, fence)
	case IsMySQL(database):
		return mysql.Open(database)
	case strings.Contains(database, "://") || database == "" || strings.Contains(database, "password="):
		return nil, policy.Permanent(errUnknown)
	}
	path := Resolve(database, dir)
	if err := fence.Check(path); err != nil {
		return nil, err
	}
	needed := path
	if create {
		needed = filepath.Dir(path)
	}
	if _, err := os.Stat(needed); err != nil {
		return nil, policy.Permanent(fmt.Errorf("cannot open the SQLite file %s; check its path: %w", database, err))
	}
	// As a URI, so that a ? or # in the path is no option.
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}
	uri.RawQuery = "_pragma=foreign_keys(1)"
	connector, err := sqlite.NewConnector(uri.String())
	if err != nil {
		return nil, err
	}
	if fence != nil {
		connector = fencedSQLite{connector, fence}
	}
	return sql.OpenDB(directSQLite{connector}), nil
}

// IsFile reports whether a database is named by the path of a SQLite file.
func IsFile(database string) bool { return !strings.Contains(database, "://") }

// IsPostgres reports whether a database is named by a PostgreSQL URL.
func IsPostgres(database string) bool {
	return strings.HasPrefix(database, "postgres://") || strings.HasPrefix(database, "postgresql://")
}

// IsMySQL reports whether a database is named by a URL of MySQL or MariaDB.
func IsMySQL(database string) bool { return strings.HasPrefix(database, "mysql://") }

// Resolve returns the same text for two spellings of one SQLite file's path.
func Resolve(database, dir string) string {
	if strings.Contains(database, "://") {
		return database
	}
	if !filepath.IsAbs(database) {
		database = filepath.Join(dir, database)
	}
	if absolute, err := filepath.Abs(database); err == nil {
		return absolute
	}
	return database
}
