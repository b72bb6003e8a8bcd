package sqlite

import (
	"context"
	"path/filepath"
	"testing"

	"github.com/millrace/millrace/internal/run/journal"
	"github.com/millrace/millrace/internal/run/journal/journaltest"
	"github.com/millrace/millrace/internal/testutil/check"
)

func TestStore(t *testing.T) {
	journaltest.Run(t, func(t *testing.T) journaltest.Connector {
		path := filepath.Join(t.TempDir(), "runs.db")
		check.OK(t, Prepare(t.Context(), path, true))
		return func(ctx context.Context) (journal.Store, error) { return Open(ctx, path, true) }
	})
	if newStore(t, true).Instant() {
		t.Error("the store is instant, so the engine would not group its commits")
	}
}
