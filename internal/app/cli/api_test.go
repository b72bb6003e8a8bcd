package cli

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/testutil/check"
)

const (
	repoRoot  = "../../../"
	apiRecord = "api/v1.txt"
)

var recordAPI = flag.Bool("record-api", false, "add new names to "+apiRecord)

// A surface is a set of promises. What cannot change without breaking a user shares a line.
type surface map[string]bool

func (s surface) add(format string, args ...any) { s[fmt.Sprintf(format, args...)] = true }

func (s surface) without(other surface) string {
	var text strings.Builder
	for _, line := range slices.Sorted(maps.Keys(s)) {
		if !other[line] {
			text.WriteString(line + "\n")
		}
	}
	return text.String()
}

func TestAPI(t *testing.T) {
	a, now, recorded := &app{}, surface{}, surface{}
	root := a.commands()
	a.db = t.TempDir() + "/millrace.db"
	defer a.close()
	service := check.Must(a.openService(t.Context()))

	now.addGo(t)
	now.addCommand(root)
	now.addRoutes()
	now.addTools(t, service)
	now.addFileFormat(t, service.Loader)

	data, err := os.ReadFile(repoRoot + apiRecord)
	if err != nil && (!*recordAPI || !errors.Is(err, fs.ErrNotExist)) {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(data)) {
		recorded[strings.TrimSpace(line)] = true
	}
	switch gone, added := recorded.without(now), now.without(recorded); {
	case gone != "":
		t.Errorf("these promises of %s are gone or changed; restore them, or see api/README.md:\n%s\nThese are new:\n%s", apiRecord, gone, added)
	case *recordAPI:
		check.MustOK(os.WriteFile(repoRoot+apiRecord, []byte(now.without(nil)), 0o666))
	case added != "":
		t.Errorf("these are not in %s; if they are to be kept for good, record them with `make api`:\n%s", apiRecord, added)
	}
}
