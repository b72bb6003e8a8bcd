package main

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/internal/testutil/firstrelease"
)

// buildFirstRelease uses the flags of TestMain, so that the two builds share their dependencies in the cache.
func buildFirstRelease(t *testing.T) (path string) {
	if os.Getenv("MILLRACE_TEST_UPGRADE") == "" {
		t.Skip("building the first release can take minutes; set MILLRACE_TEST_UPGRADE=1, as .ci/run does")
	}
	dir := t.TempDir()
	check.OK(t, os.CopyFS(dir, firstrelease.Files(t)))
	path = filepath.Join(dir, "millrace")
	build := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-ldflags=-w", "-o", path, "./cmd/millrace")
	build.Dir = dir
	if said, err := build.CombinedOutput(); err != nil {
		t.Fatalf("building the first release: %v\n%s", err, said)
	}
	return path
}

func TestWorkOfTheFirstReleaseIsFinished(t *testing.T) {
	t.Parallel()
	old := buildFirstRelease(t)
	t.Run("journal", func(t *testing.T) {
		t.Parallel()
		u := newUpgrade(t, old)
		u.place = []string{"--db", filepath.Join(u.home, "runs.db")}
		u.mustRun(old, u.home, "secret", "set", "TOKEN", "an old secret")
		finishSchedule := u.leaveSchedule()
		u.leaveWork()
		u.finishWork()
		finishSchedule()
	})
	t.Run("temporal", func(t *testing.T) {
		t.Parallel()
		q, u := newTaskQueue(t), newUpgrade(t, old)
		u.place = q.on()
		u.runFlags = []string{"--heartbeat-timeout", "10s"}
		u.env = append(u.env, "MILLRACE_SECRET_TOKEN=an old secret")
		worker := []string{"worker", "--checkpoints", t.TempDir()}
		u.startOld(u.home, worker...)
		u.leaveWork()
		u.start(binary, u.home, worker...)
		u.finishWork()
	})
}

// An upgrade has the first release begin runs, kills its processes, and has today's binary go on.
type upgrade struct {
	*testing.T
	old, home       string
	place, runFlags []string // flags for all commands, and for run
	env             []string
	service         *heldService
	oldProcesses    []*exec.Cmd
	finishers       map[string]func(*testing.T)
}

func newUpgrade(t *testing.T, old string) *upgrade {
	return &upgrade{
		T: t, old: old, home: t.TempDir(), service: newHeldService(t), finishers: map[string]func(*testing.T){},
		env: []string{"MILLRACE_PASSPHRASE=upgrade", "TMPDIR=" + t.TempDir()},
	}
}

func (u *upgrade) command(program, dir string, args ...string) *exec.Cmd {
	cmd := command(u.T, dir, append(args, u.place...)...)
	cmd.Path = program
	cmd.Env = append(cmd.Env, u.env...)
	return cmd
}

func (u *upgrade) mustRun(program, dir string, args ...string) string {
	u.Helper()
	ended := endingOf(u.T, u.command(program, dir, args...))
	ended.want(u.T, 0)
	return ended.stdout
}

func (u *upgrade) start(program, dir string, args ...string) *exec.Cmd {
	var said bytes.Buffer
	cmd := u.command(program, dir, args...)
	cmd.Stderr = &said
	check.OK(u.T, cmd.Start())
	u.Cleanup(func() {
		_ = cmd.Wait() // the test's context has killed it
		if u.Failed() {
			u.Logf("%s %v:\n%s", program, args, &said)
		}
	})
	return cmd
}

func (u *upgrade) startOld(dir string, args ...string) {
	u.oldProcesses = append(u.oldProcesses, u.start(u.old, dir, args...))
}

func (u *upgrade) until(what string, holds func() bool) {
	u.Helper()
	taskQueue{T: u.T}.until(what, holds)
}

// newSite is a folder with a flow and the sales.
func (u *upgrade) newSite(flow string) site {
	s := site{T: u.T, dir: workspace(u.T, flow)}
	writeSales(u.T, s.dir)
	return s
}

func (u *upgrade) runArgs(id string) []string {
	return append([]string{"run", "flow.yaml", "--id", id}, u.runFlags...)
}

// today runs a command of today's binary that must succeed.
func (u *upgrade) today(t *testing.T, args ...string) {
	t.Helper()
	endingOf(t, u.command(binary, u.home, args...)).want(t, 0)
}

func (u *upgrade) leaveWork() {
	u.leaveRunsAtRest()
	u.leaveStreams()
	u.leaveLoads()
	u.leaveRunsUnderWay()
	u.leaveTimers() // last, so that they are still running at the kill
	for _, cmd := range u.oldProcesses {
		check.OK(u.T, cmd.Process.Kill())
	}
	for _, cmd := range u.oldProcesses {
		_ = cmd.Wait() // it was killed
	}
	u.service.reopen()
}

// finishWork does not use t.Parallel, which would wait for the timers one or two at a time.
func (u *upgrade) finishWork() {
	var all sync.WaitGroup
	for id, finish := range u.finishers {
		all.Go(func() { u.Run(id, finish) })
	}
	all.Wait()
}

// hold begins a run, and returns when the service has held one of its requests.
func (u *upgrade) hold(id string, s site, verify func(site)) {
	u.startOld(s.dir, u.runArgs(id)...)
	u.until("run "+id+" to be held", func() bool { return u.service.holds(id) })
	u.finishers[id] = func(t *testing.T) {
		u.today(t, "resume", id)
		s.T = t
		verify(s)
		// A stage may give all its rows again if the kill came while it gave them.
		if !strings.HasSuffix(id, "-flush") && u.service.beganAgain(id) {
			t.Error("the run began again from its first row")
		}
	}
}

func (u *upgrade) leaveStreams() {
	for id, stream := range halfDone(u.service.gate) {
		u.hold(id, u.newSite(stream.flow(id)), func(s site) { stream.check(s.T, s.dir, id) })
	}
}

func (u *upgrade) leaveLoads() {
	names := []string{"sqlite"}
	if os.Getenv("MILLRACE_TEST_POSTGRES") != "" {
		names = append(names, "postgres")
	} else {
		u.Log("MILLRACE_TEST_POSTGRES is not set, so only SQLite is loaded")
	}
	for _, name := range names {
		leave := func(mode, flow, setUp string, verify func(site)) {
			database := databases[name](u.T)
			s := u.newSite(strings.ReplaceAll(flow, "${{ secrets.TARGET }}", database))
			s.database = database
			s.db = openDatabase(u.T, database, s.dir)
			s.exec(setUp)
			u.hold(name+"-"+mode, s, verify)
		}
		load := func(mode string) string {
			const ends = `from: {csv: in.csv}, to: {sql: {database: "${{ secrets.TARGET }}", table: sales, mode: %s}}`
			return halfDoneStream{config: with(fmt.Sprintf(ends, mode), u.service.gate("id", 200), "{select: [id, item]}")}.flow("")
		}
		wantEachSale := func(s site) {
			want := linesOf("", sales(), func(row sale) string { return fmt.Sprint(row.id, ",", row.item) })
			s.want("SELECT id, item FROM sales ORDER BY id", strings.TrimSuffix(want, "\n"))
		}
		leave("insert", load("insert"), "CREATE TABLE sales (id bigint, item text)", wantEachSale)
		leave("upsert", load("upsert, key: id"),
			"CREATE TABLE sales (id bigint PRIMARY KEY, item text); INSERT INTO sales VALUES (1, 'old'), (300, 'old')", wantEachSale)
		leave("replace", halfReplacedFlow(u.service.gate), replacedTable, wantReplaced)
	}
}

// between puts a step between two that write to log.txt. The second writes the template result.
func between(step, result string) string {
	return fmt.Sprintf(`steps:
  - {id: first, action: fs.append, params: {path: log.txt, content: "first;"}}
  - {id: s, depends_on: [first], %s}
  - {id: last, depends_on: [s], action: fs.append, params: {path: log.txt, content: "%s;"}}`, step, result)
}

const askingChild = `
name: asking
inputs: {n: {type: integer}}
steps: [{id: ask, type: reasoning, config: {prompt_context: "?"}}]
outputs: {said: "${{ steps.ask.choice }} ${{ inputs.n }}"}`

// leaveRunsAtRest leaves those whose command has ended, since they wait for someone or have failed.
func (u *upgrade) leaveRunsAtRest() {
	u.mustRun(u.old, workspace(u.T, askingChild), "define", "flow.yaml")
	for id, run := range map[string]struct {
		step, result string
		status       int
		steer        []string
		want         string
	}{
		"decision": {
			`type: reasoning, config: {prompt_context: "Ship it?", options: [ship, hold]}`,
			"${{ steps.s.choice }} with ${{ secrets.TOKEN }}", 3, []string{"decide", "decision", "s", "ship"}, "ship with an old secret",
		},
		"signal": {
			`type: wait, config: {signal: paid}`,
			"${{ steps.s.payload.cents }}", 3, []string{"signal", "signal", "paid", `{"cents": 250}`}, "250",
		},
		"child": {
			`action: workflow.run, params: {template_name: asking, params: {n: 7}}`,
			"${{ steps.s.said }}", 3, []string{"decide", "child", "s~ask", "yes"}, "yes 7",
		},
		"failed": {
			`action: fs.read, params: {path: late.txt}`, "${{ steps.s.content }}", 1, []string{"retry", "failed"}, "late",
		},
	} {
		s := u.newSite(between(run.step, run.result))
		endingOf(u.T, u.command(u.old, s.dir, u.runArgs(id)...)).want(u.T, run.status)
		u.finishers[id] = func(t *testing.T) {
			s.T = t
			s.write("late.txt", "late")
			u.today(t, run.steer...)
			// The repeated command must know its run, although the other release has read the file.
			endingOf(t, u.command(binary, s.dir, u.runArgs(id)...)).want(t, 0)
			s.wantFile("log.txt", "first;"+run.want+";")
		}
	}
}

func (u *upgrade) leaveRunsUnderWay() {
	loop := fmt.Sprintf(`type: loop, config: {over: "[1, 2, 3, 4]", body: [
    {id: note, action: fs.append, params: {path: log.txt, content: "${{ loop.item }};"}},
    {id: get, action: http.get, params: {url: "%s", timeout: 1h}}]}`, u.service.address("loop.item", 3))
	u.hold("loop", u.newSite(between(loop, "${{ steps.s.iterations }} turns")), func(s site) {
		s.wantFile("log.txt", "first;1;2;3;4;4 turns;")
	})
}

func (u *upgrade) leaveTimers() {
	const backoff = `action: shell.exec,
    params: {command: sh, args: [-c, 'printf "$0;" >> log.txt; test -e ready', "${{ step.attempt }}"]},
    retry: {max: 100, backoff: constant, delay: 10s}`
	timers := map[string]struct{ step, shownOnceSet, result, want string }{
		"sleep":   {`type: wait, config: {duration: 10s}`, `"s":{"status":"running"`, "${{ steps.s.waited >= 10000 }}", "first;true;"},
		"backoff": {backoff, "exited with status 1", "done", "first;1;2;done;"},
	}
	for id, timer := range timers {
		s := u.newSite(between(timer.step, timer.result))
		u.startOld(s.dir, u.runArgs(id)...)
		u.finishers[id] = func(t *testing.T) {
			s.T = t
			u.today(t, "resume", id)
			s.wantFile("log.txt", timer.want)
		}
		defer s.write("ready", "")
	}
	for id, timer := range timers {
		u.until("the timer of run "+id, func() bool {
			shown := endingOf(u.T, u.command(u.old, u.home, "show", id, "--json"))
			return shown.status == 0 && strings.Contains(shown.stdout, timer.shownOnceSet)
		})
	}
}

// leaveSchedule has a server of the first release fire a slot. What it returns has today's server catch up.
func (u *upgrade) leaveSchedule() (finish func()) {
	s := u.newSite(`{name: tick, steps: [{id: s, action: fs.append, params: {path: slots, content: "${{ workflow.scheduled_at }} "}}]}`)
	u.mustRun(u.old, s.dir, "schedule", "add", "flow.yaml", "--cron", "@every 2s", "--catch-up", "all", "--overlap", "queue")
	slots := func() []string {
		text, _ := os.ReadFile(filepath.Join(s.dir, "slots")) // there is none before the first slot
		return strings.Fields(string(text))
	}
	serve := func(program string, more int) {
		enough := len(slots()) + more
		server := u.start(program, u.home, "serve", "--listen", "127.0.0.1:0")
		u.until("slots to fire", func() bool { return len(slots()) >= enough })
		check.OK(u.T, server.Process.Signal(os.Interrupt))
		check.OK(u.T, server.Wait())
	}
	serve(u.old, 1)
	return func() {
		serve(binary, 3)
		fired := slices.Compact(slots()) // a step that the server's end cut off runs again
		first := check.Must(time.Parse(time.RFC3339, fired[0]))
		for i, slot := range fired {
			if want := first.Add(time.Duration(2*i) * time.Second); !check.Must(time.Parse(time.RFC3339, slot)).Equal(want) {
				u.Fatalf("the slots are not two seconds apart: %v", fired)
			}
		}
	}
}

// A heldService answers at once, but for the requests that ask to be held, which hang until it reopens.
type heldService struct {
	url string

	mu       sync.Mutex
	reopened bool
	held     map[string]bool     // by run
	asked    map[string][]string // the items of each run's requests
}

func newHeldService(t *testing.T) *heldService {
	s := &heldService{held: map[string]bool{}, asked: map[string][]string{}}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if s.note(r.FormValue("run"), r.FormValue("item"), r.FormValue("hold") == "true") {
			<-r.Context().Done()
		}
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

func (s *heldService) note(run, item string, hold bool) (held bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.asked[run] = append(s.asked[run], item)
	held = hold && !s.reopened
	s.held[run] = s.held[run] || held
	return held
}

// address is the template of a request that is held when the expression item has the given value.
func (s *heldService) address(item string, value int) string {
	return fmt.Sprintf("%s/?run=${{ workflow.run_id }}&item=${{ %s }}&hold=${{ %[2]s == %d }}", s.url, item, value)
}

// gate is a stage that paces the rows, and hangs at one of them.
func (s *heldService) gate(column string, value int) string {
	return fmt.Sprintf(`{call: {action: http.get, params: {url: "%s", timeout: 1h}, rate: 1000/s}}`, s.address("row."+column, value))
}

func (s *heldService) holds(run string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.held[run]
}

func (s *heldService) reopen() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reopened = true
}

func (s *heldService) beganAgain(run string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Contains(s.asked[run][1:], s.asked[run][0])
}
