package storage

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/stream"
)

func TestBracketsStandForThemselvesWhereANameHasThem(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{
		"export [May]/a.csv", "export M/b.csv", "d/[x/c.csv", "r [1] a.csv", "r 1 b.csv", "q1.csv", "q3.csv",
	} {
		check.OK(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		check.OK(t, os.WriteFile(filepath.Join(dir, name), nil, 0o600))
	}
	for pattern, want := range map[string]string{
		"export [May]/*.csv":        "export [May]/a.csv=",
		"export [[]May]/*.csv":      "export [May]/a.csv=",
		"export [L-N]/*.csv":        "export M/b.csv=",
		"*/[x/?.csv":                "d/[x/c.csv=",
		"r [1]*.csv":                "r [1] a.csv=",
		"q[12].csv":                 "q1.csv=",
		dir + "/export [May]/*.csv": filepath.ToSlash(dir) + "/export [May]/a.csv=",
	} {
		if got, err := readAll(t, Access{}, dir, pattern); filepath.ToSlash(got) != want {
			t.Errorf("%s gives %q and %v, want %q", pattern, got, err, want)
		}
	}
}

func TestEndingsThatContradictTheFormat(t *testing.T) {
	for test, other := range map[string]string{
		"csv top.xlsx": "xlsx", "xlsx a.CSV": "csv", "jsonl a.parquet": "parquet", "parquet a.tsv.zst": "csv",
		"json a.jsonl.gz": "jsonl", "lines a.xlsx": "xlsx", "csv https://h/a.json?as=.csv": "json",
		"csv a.tsv": "", "csv a.txt": "", "csv a.gz": "", "jsonl a.json": "", "lines a.csv": "",
		"csv -": "", "csv a.json/b": "",
	} {
		format, path, _ := strings.Cut(test, " ")
		doubt := InputDoubt(path, format)
		if (doubt == "") != (other == "") || !strings.HasSuffix(doubt, other) || strings.Contains(doubt, "?") {
			t.Errorf("%s gives %q", test, doubt)
		}
	}
}

func TestPathsThatCannotBeReached(t *testing.T) {
	for path, want := range map[string]string{
		"s3://bucket/a.csv":         "import millrace/connect/s3, and add the option s3.With",
		"gs://bucket/a.csv":         "cannot begin with gs://",
		"https://host/a.csv?secret": "https://host/a.csv is a URL, which can be read but not written",
		"a.ZIP":                     "end the path in .gz or .zst",
	} {
		_, err := Target{Path: path, Dir: t.TempDir()}.Create(t.Context(), stream.Resume{})
		check.Error(t, err, want)
	}
}

func TestWorkingFilesOfWhatIsNoLocalFileLieInWorkDir(t *testing.T) {
	workDir, resume := filepath.Join(t.TempDir(), "run", "step"), stream.Resume{Job: "job", Durable: true}
	paths := []string{"-", "s3://bucket/a.parquet", "s3://bucket/b.parquet"}
	for _, path := range paths {
		spool, err := Target{Path: path, WorkDir: workDir}.OpenSpool(resume, 0)
		check.OK(t, err)
		defer spool.Close()
	}
	if files := namesIn(workDir); len(files) != len(paths) {
		t.Errorf("the folder holds %q", files)
	}
	want := filepath.Join(os.TempDir(), ".millrace.millrace-job-sort.partial") // as the first release named it
	if got := (Target{Path: "-"}).Scratch(resume, "sort"); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
