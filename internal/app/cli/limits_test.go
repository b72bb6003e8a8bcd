package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/millrace/millrace/internal/base/confine"
	"github.com/millrace/millrace/internal/testutil/check"
)

func TestStateBesideALinkedDatabaseIsOutOfReach(t *testing.T) {
	allowed := t.TempDir()
	target := filepath.Join(allowed, "runs.db")
	a := &app{db: filepath.Join(t.TempDir(), "link.db")}
	check.OK(t, os.WriteFile(target, nil, 0o600))
	if err := os.Symlink(target, a.db); err != nil {
		t.Skip(err)
	}
	fence := check.Must(confine.New([]string{allowed}, a.fileLimits().Private))
	check.Error(t, fence.Check(filepath.Join(target+"-state", "file")), "kept from workflows")
	check.OK(t, fence.Check(filepath.Join(allowed, "orders.csv")))
}
