package memory

import (
	"context"
	"testing"

	"github.com/millrace/millrace/internal/run/journal"
	"github.com/millrace/millrace/internal/run/journal/journaltest"
)

func TestStore(t *testing.T) {
	journaltest.Run(t, func(*testing.T) journaltest.Connector {
		shared := New()
		return func(context.Context) (journal.Store, error) { return shared.Connect(), nil }
	})
	if !New().Connect().Instant() {
		t.Error("the store is not instant, so the engine would group its commits for nothing")
	}
}
