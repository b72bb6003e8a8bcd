package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/internal/testutil/orders"
)

// terminal is a user's side of a command that runs on a pseudo-terminal.
type terminal struct {
	*testing.T
	cmd         *exec.Cmd
	keys        *os.File
	all, unread string
}

func onTerminal(t *testing.T, dir string, args ...string) *terminal {
	fd, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		t.Skipf("no pseudo-terminals here: %v", err)
	}
	keys := os.NewFile(uintptr(fd), "ptmx")
	t.Cleanup(func() { keys.Close() })
	check.OK(t, unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
	check.OK(t, unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: 40, Col: 120}))
	n, err := unix.IoctlGetInt(fd, unix.TIOCGPTN)
	check.OK(t, err)
	screen, err := os.OpenFile(fmt.Sprint("/dev/pts/", n), os.O_RDWR|unix.O_NOCTTY, 0)
	check.OK(t, err)
	defer screen.Close()
	cmd := command(t, dir, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = screen, screen, screen
	cmd.Env, cmd.SysProcAttr = append(cmd.Env, "MILLRACE_PASSPHRASE="), &syscall.SysProcAttr{Setsid: true, Setctty: true}
	check.OK(t, cmd.Start())
	return &terminal{T: t, cmd: cmd, keys: keys}
}

// on waits until the screen shows the pattern, and then types.
func (u *terminal) on(pattern, keys string) {
	u.Helper()
	check.OK(u.T, u.keys.SetReadDeadline(time.Now().Add(time.Minute)))
	for re, buf := regexp.MustCompile(pattern), make([]byte, 4096); ; {
		if at := re.FindStringIndex(u.unread); at != nil {
			u.unread = u.unread[at[1]:]
			break
		}
		n, err := u.keys.Read(buf)
		if err != nil {
			u.Fatalf("waiting for %s: %v\n%s", pattern, err, u.all)
		}
		u.all, u.unread = u.all+string(buf[:n]), u.unread+string(buf[:n])
	}
	if keys != "" {
		_, err := u.keys.WriteString(keys)
		check.OK(u.T, err)
	}
}

func (u *terminal) exits(want int) {
	u.Helper()
	if err := u.cmd.Wait(); u.cmd.ProcessState.ExitCode() != want {
		u.Fatalf("got %v, want exit status %d\n%s", err, want, u.all)
	}
}

const ctrlC, ctrlD = "\x03", "\x04"

func TestATerminalIsAsked(t *testing.T) {
	dir := workspace(t, `
steps:
  - { id: first, type: reasoning, config: { prompt_context: "Tea?", options: [yes, no] } }
  - id: race
    type: parallel
    depends_on: [first]
    config:
      mode: race
      branches:
        - [{ id: timer, type: wait, config: { duration: 1h } }]
        - [{ id: second, type: reasoning, config: { prompt_context: "Why?" } }]
  - { id: go, type: wait, depends_on: [race], config: { signal: go } }
outputs: { all: "${{ steps.first.choice }} ${{ steps.race.output.output.choice }} ${{ steps.go.payload }}" }`)
	u := onTerminal(t, dir, "run", "flow.yaml", "--id", "r")
	u.on(`(?s)Tea\?.*2\. no.*Your answer`, ctrlD)
	u.on(`millrace decide r first`, "")
	u.exits(3)

	u = onTerminal(t, dir, "run", "flow.yaml")
	u.on(`Your answer`, "maybe\n")
	u.on(`(?s)choose one of: yes, no.*Your answer`, "2\n")
	u.on(`(?s)Why\?.*Your answer`, ctrlC) // asked although the timer keeps the run going
	u.on(`interrupted`, "")
	u.exits(130)

	u = onTerminal(t, dir, "resume", "r")
	u.on(`(?s)Why\?.*Your answer`, "")
	millrace(t, dir, "decide", "r", "race.branch_1.second", "elsewhere")
	u.on(`payload as JSON`, "7\n")
	u.on(`all: no elsewhere 7`, "")
	u.exits(0)
}

func TestATerminalDoesNotShowSecrets(t *testing.T) {
	dir := workspace(t, `{steps: [{id: a, action: crypto.uuid, condition: "secrets.KEY == 'hunter22'"}], outputs: {a: "${{ status('a') }}"}}`)
	hidden := func(u *terminal, pattern, keys string) {
		u.on(pattern, "")
		raw, err := u.keys.SyscallConn()
		check.OK(t, err)
		for echo := true; echo; time.Sleep(time.Millisecond) {
			check.OK(t, raw.Control(func(fd uintptr) {
				state, err := unix.IoctlGetTermios(int(fd), unix.TCGETS)
				echo = err == nil && state.Lflag&unix.ECHO != 0
			}))
		}
		u.on("", keys)
	}
	u := onTerminal(t, dir, "secret", "set", "KEY")
	hidden(u, "Value of KEY", "hunter22\n")
	hidden(u, "Passphrase", "sesame\n")
	hidden(u, "Once more", "sesame\n")
	u.on("stored KEY", "")
	u.exits(0)
	if strings.Contains(u.all, "hunter22") || strings.Contains(u.all, "sesame") {
		t.Errorf("the screen shows:\n%s", u.all)
	}
	u = onTerminal(t, dir, "run", "flow.yaml")
	hidden(u, "Passphrase", "sesame\n")
	u.on("a: completed", "")
	u.exits(0)
}

func TestAStreamShowsAProgressBar(t *testing.T) {
	dir := workspace(t, `
steps:
  - id: load
    type: stream
    config:
      from: { csv: orders.csv }
      stages: [{ call: { action: crypto.uuid, into: key, rate: 2000/s } }]
      to: { jsonl: out.jsonl }`)
	check.OK(t, orders.WriteFile(filepath.Join(dir, "orders.csv"), 200_000, 1))
	u := onTerminal(t, dir, "run", "flow.yaml")
	u.on(`load  [█░]+ \d+%  [\d,]+ rows  \S+ rows/s  \S+ left`, ctrlC)
	u.on(`interrupted`, "")
	u.exits(130)
}

func TestPeekFitsTheTerminal(t *testing.T) {
	dir, header, row := t.TempDir(), "id", "1"
	for n := range 12 {
		header, row = fmt.Sprint(header, ",c", n), row+",語語語語語語語語語語語語"
	}
	check.OK(t, os.WriteFile(dir+"/wide.csv", []byte(header+"\n"+row+"\n"), 0o666))
	u := onTerminal(t, dir, "peek", "wide.csv")
	u.on(`\n +1( +語+…){6}\r\n\r\nNo room for 6 of the 13 columns: c6 \(text\),`, "")
	u.exits(0)
}
