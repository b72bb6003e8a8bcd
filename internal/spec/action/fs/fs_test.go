package fs

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/millrace/millrace/internal/testutil/actiontest"
)

// withTree holds d/a.csv, d/b.txt and d/sub/c.csv, each with its own path as content.
func withTree(t *testing.T) *actiontest.Runner {
	r := actiontest.New(t, Actions())
	for _, path := range []string{"d/a.csv", "d/b.txt", "d/sub/c.csv"} {
		r.Want("fs.write", "{path: "+path+", content: "+path+", create_dirs: true}", "{path: "+path+"}")
	}
	return r
}

func TestWriteAndRead(t *testing.T) {
	r := actiontest.New(t, Actions())
	r.Want("fs.write", `{path: f, content: {id: 9007199254740993}}`, `{size: 23}`)
	r.Want("fs.append", `{path: f, content: "é"}`, `{size: 2}`)
	r.Want("fs.read", `{path: f}`, `{content: '{"id":9007199254740993}é', encoding: text, size: 25}`)
	r.FailsForGood("fs.read", `{path: f, max_output: 24}`, "larger than the limit of 24 B")

	r.Want("fs.write", `{path: f, content: /wA=, encoding: base64}`, `{size: 2}`)
	r.Want("fs.read", `{path: f}`, `{content: /wA=, encoding: base64}`)
	r.FailsForGood("fs.read", `{path: f, encoding: text}`, "not UTF-8")
	r.FailsForGood("fs.write", `{path: f, content: "!", encoding: base64}`, "not base64")
	r.WantFile("f", "\xff\x00")

	r.Want("fs.write", `{path: f, content: hi}`, `{}`)
	r.Want("fs.read", `{path: f, encoding: base64}`, `{content: aGk=}`)
	r.Fails("fs.write", `{path: no/f, content: x}`, "create_dirs")
}

func TestWriteReplacesInOneStep(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs links and permissions")
	}
	r := actiontest.New(t, Actions())
	r.Want("fs.write", `{path: f, content: old, mode: 0600}`, `{}`)
	for _, err := range []error{os.Link(r.Dir+"/f", r.Dir+"/held"), os.Symlink("f", r.Dir+"/link")} {
		if err != nil {
			t.Fatal(err)
		}
	}
	r.Want("fs.write", `{path: link, content: new}`, `{}`)
	r.WantFile("f", "new")
	r.WantFile("held", "old")
	r.Want("fs.stat", `{path: f}`, `{permissions: "0600", size: 3, is_dir: false}`)
	for written, want := range map[string]string{"0640": "0640", "755": "0755", "0o644": "0644", "444": "0444"} {
		r.Want("fs.write", `{path: f, content: x, mode: `+written+`}`, `{}`)
		r.Want("fs.stat", `{path: f}`, `{permissions: "`+want+`"}`)
	}
	r.Refused("fs.write", `{path: f, content: x, mode: rwx}`, "octal")
}

func TestList(t *testing.T) {
	r := withTree(t)
	for params, want := range map[string][]string{
		`{path: d}`: {"d/a.csv", "d/b.txt", "d/sub"},
		`{path: d, pattern: "*.csv", recursive: true}`: {"d/a.csv", "d/sub/c.csv"},
		`{path: d, pattern: "sub/*", recursive: true}`: {"d/sub/c.csv"},
	} {
		var got []string
		for _, entry := range r.Want("fs.list", params, `{path: d}`).Get("entries").Items {
			got = append(got, filepath.ToSlash(entry.Get("path").Text))
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s lists %v, want %v", params, got, want)
		}
	}
	r.Want("fs.list", `{path: d, pattern: none}`, `{entries: []}`)
	r.Refused("fs.list", `{path: d, pattern: "["}`, "not a valid pattern")
}

func TestCopyAndMove(t *testing.T) {
	r := withTree(t)
	for range 2 {
		r.Want("fs.copy", `{src: d, dst: e/f, create_dirs: true}`, `{size: 25, is_dir: true}`)
	}
	r.WantFile("e/f/sub/c.csv", "d/sub/c.csv")
	r.Want("fs.copy", `{src: d/a.csv, dst: e}`, `{size: 7, is_dir: false}`)
	r.WantFile("e/a.csv", "d/a.csv")
	r.FailsForGood("fs.copy", `{src: d, dst: d/sub/again}`, "inside")
	r.FailsForGood("fs.copy", `{src: d/a.csv, dst: d}`, "is src")
	r.FailsForGood("fs.move", `{src: d, dst: e}`, "exists")
	r.Want("fs.move", `{src: d, dst: g}`, `{src: d, dst: g, size: 25}`)
	r.WantFile("g/a.csv", "d/a.csv")
	r.Fails("fs.stat", `{path: d}`, r.Dir)
}

func TestDelete(t *testing.T) {
	r := withTree(t)
	r.Inputs["blank"] = ""
	r.FailsForGood("fs.delete", `{path: "${{ inputs.blank }}", recursive: true}`, "path is empty")
	r.FailsForGood("fs.delete", `{path: d/.., recursive: true}`, "the run's own directory")
	r.FailsForGood("fs.delete", `{path: d}`, "recursive: true")
	r.Want("fs.delete", `{path: d/a.csv}`, `{deleted: true}`)
	r.WantFile("d/b.txt", "d/b.txt")
	r.Want("fs.delete", `{path: d, recursive: true}`, `{deleted: true}`)
	r.Want("fs.delete", `{path: d}`, `{deleted: false}`)
}

func TestAMissingPathSaysWhereItStarts(t *testing.T) {
	r := actiontest.New(t, Actions())
	for name, params := range map[string]string{
		"fs.read": "{path: none}", "fs.stat": "{path: none}", "fs.list": "{path: none}", "fs.copy": "{src: none, dst: x}",
	} {
		r.Fails(name, params, "there is no file or folder none; check the path, which starts at "+r.Dir)
	}
}
