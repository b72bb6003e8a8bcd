package sql

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/policy"
)

// checkLoadedRows refuses to go on after rows that somebody has removed, since the table would lack them for good.
func (w *Writer[Tag]) checkLoadedRows(ctx context.Context, handle *sql.DB) error {
	to := w.to
	if !to.token.Loaded || to.Replace || w.final {
		return nil
	}
	facts, err := Survey(ctx, handle, to.Table)
	if err != nil { // as for a user who may only insert
		return nil
	}
	const lost = "the table %q %s, though rows were written to it before the last checkpoint, and going on would leave those out"
	switch {
	case facts == nil:
		return policy.Permanent(fault.Stalef("put it back as it was", lost, to.Table, "is missing"))
	case facts.HasRows || to.DeleteWhen != nil:
	case to.token.Created:
		return policy.Permanent(fault.Stalef("put its rows back", lost, to.Table, "is empty"))
	case to.Warn != nil: // another program may take its rows away, as from a queue
		to.Warn(fmt.Sprintf("the table %q is empty, though rows were written to it before the last checkpoint; "+
			"they are not written again, so if they are wanted, empty it once more and load it anew", to.Table))
	}
	return nil
}
