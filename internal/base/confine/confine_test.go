package confine

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/policy"
)

// tree makes a folder to work in, where "work" and "spare" are allowed:
//
//	work/data/a.csv
//	work/state/runs.db    private, as is runs.db-wal, which does not exist
//	work/keys/vault       private, by way of the link work/alias/current
//	work-other/b.csv, outside/b.csv, and the links below
func tree(t *testing.T) (root string, fence *Fence) {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	check.OK(t, err)
	t.Chdir(root)
	for _, file := range []string{
		"work/data/a.csv", "work/state/runs.db", "work/keys/vault", "work/alias/note",
		"spare/c.csv", "work-other/b.csv", "outside/b.csv",
	} {
		check.OK(t, os.MkdirAll(filepath.Dir(file), 0o750))
		check.OK(t, os.WriteFile(file, nil, 0o600))
	}
	for link, target := range map[string]string{
		"work/in":            "data",
		"work/out":           "../outside",
		"work/absolute":      filepath.Join(root, "outside"),
		"work/dangling":      "../outside/new.csv",
		"work/journal":       "state/runs.db",
		"work/loop":          "loop",
		"work/alias/current": "../keys",
		"outside/back":       "../work/data",
		"outside/back.csv":   "../work/data/a.csv",
	} {
		if err := os.Symlink(filepath.FromSlash(target), link); err != nil {
			t.Skipf("this system makes no symbolic links: %v", err)
		}
	}
	private := []string{"work/state/runs.db", "work/state/runs.db-wal", "work/alias/current/vault"}
	fence, err = New([]string{"work", "spare"}, private)
	check.OK(t, err)
	return root, fence
}

const (
	allowed = ""
	outside = "leads outside the folders"
	private = "is among the files that are kept"
	holds   = "holds files that are kept"
	itself  = "is itself an allowed folder"
	loops   = "too many symbolic links"
)

func TestWhatIsWithinReach(t *testing.T) {
	root, fence := tree(t)
	for _, c := range []struct{ name, path, entry string }{
		{"data/a.csv", allowed, allowed},
		{"new/deep/b.csv", allowed, allowed},
		{"data/../b.csv", allowed, allowed},
		{"../spare/c.csv", allowed, allowed},
		{"in/a.csv", allowed, allowed},
		{"../outside/back/a.csv", allowed, allowed},
		{"state/runs.db.csv", allowed, allowed},
		{"out/../b.csv", allowed, allowed}, // the path that comes back has no ".." for the system to follow

		{"..", outside, outside},
		{"../outside/b.csv", outside, outside},
		{"../work-other/b.csv", outside, outside},
		{"out/b.csv", outside, outside},
		{"absolute/new/b.csv", outside, outside},
		{"../outside/back.csv", outside, outside}, // a write might replace the link

		{"state/runs.db", private, private},
		{"state/runs.db-wal", private, private},
		{"keys/vault", private, private},
		{"alias/current/vault", private, private},

		// A link may be removed wherever it leads.
		{"out", outside, allowed},
		{"dangling", outside, allowed},
		{"journal", private, allowed},
		{"loop", loops, allowed},
		{"loop/a.csv", loops, loops},

		// These may be listed, but not removed.
		{".", allowed, itself},
		{"state", allowed, holds},
		{"alias", allowed, holds},
		{"alias/current", allowed, holds},
	} {
		t.Run(c.name, func(t *testing.T) {
			absolute := filepath.Join(root, "work", c.name)
			got, err := fence.Path("work", filepath.FromSlash(c.name))
			wantVerdict(t, err, c.path)
			if err == nil && got != absolute {
				t.Errorf("Path gave %s, want %s", got, absolute)
			}
			wantVerdict(t, fence.Check(absolute), c.path)

			got, err = fence.Entry("work", filepath.FromSlash(c.name))
			wantVerdict(t, err, c.entry)
			if err == nil && got != absolute {
				t.Errorf("Entry gave %s, want %s", got, absolute)
			}
		})
	}
}

func wantVerdict(t *testing.T, err error, want string) {
	t.Helper()
	if want == allowed {
		check.OK(t, err)
		return
	}
	check.Error(t, err, want)
	if !policy.IsPermanent(err) {
		t.Errorf("the refusal %q would be retried", err)
	}
}

func TestARefusalNamesTheAllowedFolders(t *testing.T) {
	root, fence := tree(t)
	check.Error(t, fence.Check("outside"), filepath.Join(root, "work")+" or "+filepath.Join(root, "spare"))
}

func TestAnAllowedFolderMayBeALink(t *testing.T) {
	tree(t)
	fence, err := New([]string{"work/in"}, nil)
	check.OK(t, err)
	wantVerdict(t, fence.Check("work/data/a.csv"), allowed)
	wantVerdict(t, fence.Check("work/b.csv"), outside)
}

func TestFoldersThatCannotBeAllowed(t *testing.T) {
	tree(t)
	for folder, want := range map[string]string{
		"missing":         "create that folder",
		"work/data/a.csv": "which is a file",
		"work/in":         "is kept from workflows",
	} {
		_, err := New([]string{folder}, []string{"work/data"})
		check.Error(t, err, folder, want)
	}
}

func TestWithoutFoldersPathsAreOnlyJoined(t *testing.T) {
	fence, err := New(nil, []string{"runs.db"})
	if fence != nil || err != nil {
		t.Fatalf("got %v, %v; want no fence", fence, err)
	}
	check.OK(t, fence.Check("runs.db"))
	absolute := filepath.Join(t.TempDir(), "a.csv")
	for path, want := range map[string]string{"a.csv": filepath.Join("dir", "a.csv"), "../a.csv": "a.csv", absolute: absolute} {
		for _, method := range []func(dir, path string) (string, error){fence.Path, fence.Entry} {
			if got, err := method("dir", path); got != want || err != nil {
				t.Errorf("%s: got %s, %v; want %s", path, got, err, want)
			}
		}
	}
}
