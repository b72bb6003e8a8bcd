package storage

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/stream"
)

func open(t *testing.T, target Target, job string, saved []byte) *localOutput {
	t.Helper()
	f, err := createLocal(target, stream.Resume{Job: job, Durable: true, Saved: saved})
	check.OK(t, err)
	t.Cleanup(func() { f.Close() })
	return f
}

func prepare(t *testing.T, f *localOutput, text string, final bool) []byte {
	t.Helper()
	check.OK(t, f.Write([]byte(text)))
	token, err := f.Prepare(final)
	check.OK(t, err)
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
		check.OK(t, f.Commit())
		f.Close()
	}
	wantFolder(t, target.Dir, "out=kept,end")
}

func TestOneWriterAtATime(t *testing.T) {
	target := Target{Path: "out", Dir: t.TempDir()}
	first := open(t, target, "a", nil)
	token := prepare(t, first, "a", false)
	if _, err := createLocal(target, stream.Resume{Job: "b"}); err == nil || !strings.Contains(err.Error(), "another job") {
		t.Errorf("got %v", err)
	}
	first.Close()

	second := open(t, target, "b", nil)
	prepare(t, second, "b", true)
	check.OK(t, second.Commit())
	second.Close()

	first = open(t, target, "a", token)
	prepare(t, first, "A", true)
	check.OK(t, first.Commit())
	first.Close()
	wantFolder(t, target.Dir, "out=aA")
}

func TestOnlyWhatCannotResumeIsSwept(t *testing.T) {
	target := Target{Path: "out", Dir: t.TempDir()}
	durable := stream.Resume{Job: "a", Durable: true}
	for _, resume := range []stream.Resume{durable, {Job: "b"}} {
		check.OK(t, os.WriteFile(target.Scratch(resume, "rows"), []byte(resume.Job), 0o600))
	}
	open(t, target, "c", nil).Close()
	wantFolder(t, target.Dir, filepath.Base(target.Scratch(durable, "rows"))+"=a")
	check.OK(t, target.Discard([]string{"a"}))
	wantFolder(t, target.Dir, "")
}

func TestLostHiddenFileIsRefused(t *testing.T) {
	target := Target{Path: "out", Dir: t.TempDir()}
	f := open(t, target, "a", nil)
	token := prepare(t, f, "a", false)
	f.Close()
	check.OK(t, os.Remove(f.partial()))
	_, err := createLocal(target, stream.Resume{Job: "a", Durable: true, Saved: token})
	if fault.Find(err, fault.Stale) == nil {
		t.Errorf("got %v", err)
	}
}

func publish(t *testing.T, f *localOutput, text string) []byte {
	t.Helper()
	token := prepare(t, f, text, false)
	check.OK(t, f.Commit())
	return token
}

func TestJobsShareNoNumber(t *testing.T) {
	target := Target{Path: "out.csv", Dir: t.TempDir(), Numbered: true}
	a := open(t, target, "a", nil)
	publish(t, a, "a1")
	token := prepare(t, a, "a2", false) // and a crash before the commit
	a.Close()

	b := open(t, target, "b", nil)
	publish(t, b, "b1")
	publish(t, b, "b2")
	b.Close()

	a = open(t, target, "a", token)
	check.OK(t, a.Commit())
	prepare(t, a, "a3", false)
	check.OK(t, os.WriteFile(filepath.Join(target.Dir, "out-000005.csv"), []byte("a stranger's"), 0o600))
	check.OK(t, a.Commit())
	a.Close()
	wantFolder(t, target.Dir, "out-000001.csv=a1 out-000002.csv=a2 out-000003.csv=b1 out-000004.csv=b2 out-000005.csv=a stranger's out-000006.csv=a3")
}

func TestDeletedPartIsNoticed(t *testing.T) {
	for _, deleted := range []string{"out-000001.csv", "out-000003.csv"} {
		var warnings []string
		target := Target{Path: "out.csv", Dir: t.TempDir(), Numbered: true, Warn: func(text string) { warnings = append(warnings, text) }}
		f := open(t, target, "a", nil)
		publish(t, f, "1")
		publish(t, f, "2")
		token := publish(t, f, "3")
		f.Close()
		open(t, target, "a", token).Close()
		check.OK(t, os.Remove(filepath.Join(target.Dir, deleted)))
		open(t, target, "a", token).Close()
		if len(warnings) != 1 || !strings.HasPrefix(warnings[0], deleted) {
			t.Errorf("without %s the warnings are %q", deleted, warnings)
		}
	}
}

func TestPartDeletedBeforeItsCommitFails(t *testing.T) {
	f := open(t, Target{Path: "out.csv", Dir: t.TempDir(), Numbered: true}, "a", nil)
	prepare(t, f, "1", false)
	check.OK(t, os.Remove(f.partial()))
	if err := f.Commit(); fault.Find(err, fault.Stale) == nil {
		t.Errorf("got %v", err)
	}
}

func TestNumberedFilesArePublishedAsTheyGo(t *testing.T) {
	target := Target{Path: "out.csv", Dir: t.TempDir(), Numbered: true}
	f := open(t, target, "a", nil)
	token := prepare(t, f, "1", false)
	f.Close()

	f = open(t, target, "a", token)
	check.OK(t, f.Commit())
	prepare(t, f, "2", false)
	check.OK(t, f.Commit())
	f.Close()

	f = open(t, target, "b", nil)
	prepare(t, f, "3", true)
	check.OK(t, f.Commit())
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
	_, err := createLocal(Target{Path: "out", Dir: t.TempDir()}, stream.Resume{Saved: []byte{tokenVersion + 1}})
	if err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("got %v", err)
	}
}
