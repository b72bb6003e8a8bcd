package outfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace/millrace/stream"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, target Target, job string, saved []byte) *File {
	t.Helper()
	f, err := Open(target, stream.Resume{Job: job, Durable: true, Saved: saved})
	must(t, err)
	t.Cleanup(func() { f.Close() })
	return f
}

func prepare(t *testing.T, f *File, text string, final bool) []byte {
	t.Helper()
	must(t, f.Write([]byte(text)))
	token, err := f.Prepare(final)
	must(t, err)
	return token
}

func wantFolder(t *testing.T, dir, want string) {
	t.Helper()
	entries, _ := os.ReadDir(dir)
	var got []string
	for _, entry := range entries {
		content, _ := os.ReadFile(filepath.Join(dir, entry.Name()))
		got = append(got, entry.Name()+"="+string(content))
	}
	if strings.Join(got, " ") != want {
		t.Errorf("the folder has %q, want %q", got, want)
	}
}

func TestResumeCutsBackAndPublishesOnce(t *testing.T) {
	target := Target{Path: "out", Dir: t.TempDir()}
	f := open(t, target, "a", nil)
	token := prepare(t, f, "kept,", false)
	prepare(t, f, "lost", true)
	f.Close()

	f = open(t, target, "a", token)
	token = prepare(t, f, "end", true)
	f.Close()
	for range 2 {
		f = open(t, target, "a", token)
		must(t, f.Commit())
		f.Close()
	}
	wantFolder(t, target.Dir, "out=kept,end")
}

func TestOneWriterAtATime(t *testing.T) {
	target := Target{Path: "out", Dir: t.TempDir()}
	first := open(t, target, "a", nil)
	token := prepare(t, first, "a", false)
	if _, err := Open(target, stream.Resume{Job: "b"}); err == nil || !strings.Contains(err.Error(), "another job") {
		t.Errorf("got %v", err)
	}
	first.Close()

	open(t, target, "b", nil).Close() // clears away what the first left
	if _, err := Open(target, stream.Resume{Job: "a", Durable: true, Saved: token}); err == nil || !strings.Contains(err.Error(), "start afresh") {
		t.Errorf("got %v", err)
	}
	wantFolder(t, target.Dir, "")
}

func TestNumberedFilesArePublishedAsTheyGo(t *testing.T) {
	target := Target{Path: "out.csv", Dir: t.TempDir(), Numbered: true}
	f := open(t, target, "a", nil)
	token := prepare(t, f, "1", false)
	f.Close()

	f = open(t, target, "a", token)
	must(t, f.Commit())
	prepare(t, f, "2", false)
	must(t, f.Commit())
	f.Close()

	f = open(t, target, "b", nil)
	prepare(t, f, "3", true)
	must(t, f.Commit())
	f.Close()
	wantFolder(t, target.Dir, "out-000001.csv=1 out-000002.csv=2 out-000003.csv=3")
}

func TestFailedWriteSaysWhatToDo(t *testing.T) {
	if _, err := os.Stat("/dev/full"); err != nil {
		t.Skip("there is no /dev/full")
	}
	err := open(t, Target{Path: "/dev/full"}, "a", nil).Write([]byte("x"))
	if err == nil || !strings.Contains(err.Error(), "make room") {
		t.Errorf("got %v", err)
	}
}

func TestNewerTokenIsRefused(t *testing.T) {
	_, err := Open(Target{Path: "out", Dir: t.TempDir()}, stream.Resume{Saved: []byte{tokenVersion + 1}})
	if err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("got %v", err)
	}
}
