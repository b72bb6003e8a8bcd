package sqlite

import (
	"errors"
	"regexp"
)

// A scheme has two letters or more, which tells it from a drive.
var serverAddress = regexp.MustCompile(`(?i)^\s*([a-z][a-z0-9+.:-]+://|(file|sqlite3?|postgres|postgresql):)` +
	`|(^|[\s;])(password|pwd|dbname)\s*=`)

// CheckPath refuses a URL or a connection string. It does not repeat it, since it may hold a password.
func CheckPath(path string) error {
	if serverAddress.MatchString(path) {
		return errors.New("runs are kept in a SQLite file on a local disk, so give its path, such as runs.db, " +
			"and not a URL or a connection string")
	}
	return nil
}
