package main

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/testutil/check"
)

// standIns spare a reader's commands the network and a second link of the
// binary. .ci/install does the real installing.
const standIns = `
millrace() { "$BINARY" "$@"; }
go() {
	case "$*" in
	"run ./cmd/millrace "*) shift 2; millrace "$@" ;;
	"build") command go build -C "$CLONE" -buildvcs=false -ldflags=-w -o "$PWD/${PWD##*/}" "$PWD/main.go" ;;
	"run .") go build && "./${PWD##*/}" ;;
	"install ./cmd/millrace" | "test ./..." | "mod tidy") ;;
	*) command go "$@" ;;
	esac
}
`

var (
	exitsWith       = regexp.MustCompile(`# exits with (\d+)`)
	millraceCommand = regexp.MustCompile(`^millrace [^#&|;<>\n]*`)
)

// A reader follows a page, beginning in what stands for a clone.
type reader struct {
	t       *testing.T
	dir     string
	exports string            // the lines that have set variables so far
	own     map[string]string // the reader's own addresses, for those on the page
	instead map[string]func() // what the reader does for a line that outlasts its shell
}

func newReader(t *testing.T) *reader {
	r := &reader{t: t, dir: filepath.Join(t.TempDir(), "millrace"), own: map[string]string{}}
	check.OK(t, os.MkdirAll(filepath.Join(r.dir, "examples/orders"), 0o777))
	r.shell(`cp "$CLONE"/examples/orders/orders.* examples/orders`)
	return r
}

// shell runs one line and returns all that it prints.
func (r *reader) shell(line string) string {
	r.t.Helper()
	clone, err := filepath.Abs(cloneRoot)
	check.OK(r.t, err)
	where := filepath.Join(r.t.TempDir(), "where")
	cmd := exec.CommandContext(r.t.Context(), "sh", "-c", standIns+`trap 'printf %s "$PWD" >"$WHERE"' EXIT`+"\n"+r.exports+line)
	cmd.Dir, cmd.Env = r.dir, append(os.Environ(), "MILLRACE_DB=", "BINARY="+binary, "CLONE="+clone, "WHERE="+where)
	out, err := cmd.CombinedOutput()
	want := ""
	if match := exitsWith.FindStringSubmatch(line); match != nil {
		want = match[1]
	}
	if strconv.Itoa(cmd.ProcessState.ExitCode()) != cmp.Or(want, "0") {
		r.t.Fatalf("%s: %v\n%s", strings.TrimSpace(line), err, out)
	}
	dir, err := os.ReadFile(where)
	check.OK(r.t, err)
	r.dir = string(dir)
	return string(out)
}

// enter runs a line of a page, and returns all that it prints.
func (r *reader) enter(line string) string {
	r.t.Helper()
	if do := r.instead[strings.TrimSpace(line)]; do != nil {
		do()
		return ""
	}
	for onPage, own := range r.own {
		line = strings.ReplaceAll(line, onPage, own)
	}
	if strings.HasPrefix(line, "export ") {
		r.exports += line
		return ""
	}
	return r.shell(line)
}

// follow saves a page's files and runs its commands. A block of text must be among what those before it print.
func (r *reader) follow(name string) {
	var printed string
	for _, s := range readPage(r.t, name).blocks {
		switch {
		case s.saveAs != "":
			check.OK(r.t, os.WriteFile(filepath.Join(r.dir, s.saveAs), []byte(s.text), 0o666))
		case s.language == "sh":
			printed = ""
			for line := range strings.Lines(s.text) {
				printed += r.enter(line)
			}
		case s.language == "text" && !shows(printed, s.text):
			r.t.Errorf("%s shows\n%sand the commands print\n%s", s, s.text, printed)
		}
	}
}

// shows is true if the lines of text were printed. One that ends in an ellipsis leaves out the rest, such as a time.
func shows(printed, text string) bool {
	return regexp.MustCompile(strings.ReplaceAll(regexp.QuoteMeta(text), "…", ".*")).MatchString(printed)
}

func TestManualREADME(t *testing.T) {
	t.Parallel()
	r := newReader(t)
	r.follow("README.md")
	r.shell("test -s paid.jsonl && test -s by-region.csv")

	check.OK(t, os.WriteFile(filepath.Join(r.dir, "flow.yaml"), []byte(readPage(t, "README.md").in("yaml")[0].text), 0o666))
	if out := r.shell("cp examples/orders/orders.csv . && millrace run flow.yaml"); !strings.Contains(out, "26 written") {
		t.Errorf("the README's workflow prints\n%s", out)
	}
}

func TestManualGettingStarted(t *testing.T) {
	t.Parallel()
	r := newReader(t)
	r.follow("docs/getting-started.md")
	r.shell("test -s sales.jsonl && millrace runs && millrace show first")
}

// With --help a command parses its flags and does nothing.
func TestManualFlags(t *testing.T) {
	t.Parallel()
	r := newReader(t)
	for _, page := range readManual(t) {
		for _, s := range page.in("sh") {
			for line := range strings.Lines(strings.ReplaceAll(s.text, "\\\n", "")) {
				if command := millraceCommand.FindString(line); command != "" {
					r.shell(command + " --help")
				}
			}
		}
	}
}
