// Package sqlitestore is the journal in a SQLite file.
package sqlitestore

import (
	"context"
	"errors"

	"github.com/millrace/millrace/internal/journal"
)

// ErrForeign reports a file of some other program.
var ErrForeign = errors.New("it is not a Millrace database")

// Prepare checks the file, or creates it.
func Prepare(context.Context, string) error { return errors.ErrUnsupported }

// Open connects to the file.
func Open(context.Context, string, bool) (journal.Store, error) { return nil, errors.ErrUnsupported }
