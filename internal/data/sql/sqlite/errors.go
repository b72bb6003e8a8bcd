package sqlite

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/millrace/millrace/internal/base/busy"
	"github.com/millrace/millrace/internal/data/sql/dialect"
)

// SQLite's primary result codes.
const (
	sqliteError, sqliteAuth                        = 1, 23
	sqliteBusy, sqliteLocked                       = 5, 6
	sqliteTooBig, sqliteConstraint, sqliteMismatch = 18, 19, 20
)

// needsNoTransaction matches the errors for BEGIN, VACUUM, DETACH and some pragmas, which have no code of their own.
var needsNoTransaction = regexp.MustCompile(
	`(cannot [\w ]+ within|be changed (inside|from within)) a transaction|database \S+ is locked`)

// sqliteCode asks the error, since the driver is the caller's choice, and otherwise goes by SQLite's words.
func sqliteCode(err error) int {
	var coded interface{ Code() int }
	switch {
	case err == nil:
	case errors.As(err, &coded):
		return coded.Code() & 0xff
	case strings.Contains(err.Error(), "database is locked"):
		return sqliteBusy
	case strings.Contains(err.Error(), "constraint failed"), strings.Contains(err.Error(), "datatype mismatch"):
		return sqliteConstraint
	case needsNoTransaction.MatchString(err.Error()):
		return sqliteError
	}
	return 0
}

func isBusy(err error) bool {
	code := sqliteCode(err)
	return code == sqliteBusy || code == sqliteLocked
}

// WhileBusy calls f again while another connection has the SQLite file locked. Other databases' errors pass.
func WhileBusy(ctx context.Context, f func() error) error {
	patience, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	err := busy.Retry(patience, isBusy, f)
	switch {
	case !isBusy(err):
		return err
	case ctx.Err() != nil:
		return ctx.Err()
	}
	return fmt.Errorf("the SQLite file has been locked for a minute; close what holds it, "+
		"and if this job reads it too, give the source a key or switch the file to WAL: %w", err)
}

func (sqlite) Diagnose(err error) (d dialect.Diagnosis, ours bool) {
	code := sqliteCode(err)
	switch code {
	case sqliteTooBig, sqliteConstraint, sqliteMismatch:
		d.Blame = dialect.Row
		d.LacksParent = strings.Contains(err.Error(), "FOREIGN KEY constraint failed")
	case sqliteError:
		d.Blame = dialect.Statement
		d.NeedsNoTransaction = needsNoTransaction.MatchString(err.Error())
	case sqliteAuth:
		d.Blame = dialect.Statement
		d.Hint = "where files are confined, a statement may name only a file " +
			"in the allowed folders, by its plain path in quotes"
	}
	return d, code != 0
}
