package sqlite_test

import (
	"path/filepath"
	"testing"

	"github.com/millrace/millrace/internal/testutil/conformance"
	"github.com/millrace/millrace/workflow"
	"github.com/millrace/millrace/workflow/sqlite"
)

func TestConforms(t *testing.T) {
	conformance.Run(t, conformance.Subject{New: func(t *testing.T) *workflow.Backend {
		backend, err := sqlite.Open(filepath.Join(t.TempDir(), "runs.db"), sqlite.Relaxed())
		if err != nil {
			t.Fatal(err)
		}
		return backend
	}})
}
