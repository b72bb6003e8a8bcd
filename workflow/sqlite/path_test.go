package sqlite_test

import (
	"os"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/workflow/sqlite"
)

func TestURLIsRefused(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, url := range []string{
		"postgres://ann:hunter2@localhost/app", "PostgreSQL://ann:hunter2@localhost", "jdbc:postgresql://localhost/app?password=hunter2",
		"sqlite:///runs.db", "file:runs.db?_auth_pass=hunter2", "host=localhost password=hunter2",
	} {
		_, err := sqlite.Open(url)
		if err == nil || !strings.Contains(err.Error(), "not a URL") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", url, err)
		}
	}
	if made := check.Must(os.ReadDir(".")); len(made) > 0 {
		t.Errorf("it made %v", made)
	}
}
