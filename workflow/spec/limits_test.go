package spec_test

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace/millrace/workflow"
	"github.com/millrace/millrace/workflow/spec"
)

const shellStep = `{id: sh, action: shell.exec, params: {command: "true"}}`

func TestNoShellRefusesEveryUseOfIt(t *testing.T) {
	for _, option := range []spec.Option{spec.NoShell(), spec.AllowDirs([]string{os.TempDir()})} {
		w := newWorld(t, option)
		for _, text := range []string{
			`steps: [` + shellStep + `]`,
			`{steps: [{id: a, action: crypto.uuid}], on_error: ` + shellStep + `}`,
			`steps: [{id: a, type: loop, config: {over: "[1]", body: [` + shellStep + `]}}]`,
			`steps: [{id: a, type: stream, config: {from: {csv: a}, stages: [{call: {action: shell.exec}}], to: {csv: b}}}]`,
			`{name: old, definition: {steps: [` + shellStep + `]}}`,
		} {
			if _, err := w.loader.Parse("flow.yaml", []byte(text)); !strings.Contains(fmt.Sprint(err), "shell.exec is switched off") {
				t.Errorf("%s: got %v", text, err)
			}
		}
		w.write("child.yaml", `steps: [`+shellStep+`]`)
		w.wantRefusal(`action: workflow.run, params: {file: child.yaml}`, "shell.exec is switched off")
	}
}

func TestARunThatNeedsTheShellIsLeftAlone(t *testing.T) {
	free, strict, backend := newWorld(t), newWorld(t, spec.NoShell()), workflow.Memory()
	free.open(backend)
	status := free.run(`steps: [{id: wait, type: wait, config: {signal: go}}, {id: sh, depends_on: [wait], action: shell.exec, params: {command: "true"}}]`, nil)
	free.open(workflow.Memory())
	strict.open(backend)
	run := strict.engine.Run(status.ID)
	if err := run.Resume(t.Context()); !errors.Is(err, workflow.ErrMismatch) || !strings.Contains(err.Error(), "switched off") {
		t.Errorf("got %v", err)
	}
	if status, err := run.Status(t.Context()); err != nil || status.State != workflow.Suspended {
		t.Errorf("got %+v, %v", status, err)
	}
}

func TestAllowedFoldersAreCheckedAtTheStart(t *testing.T) {
	dir := t.TempDir()
	for want, option := range map[string]spec.Option{
		"create that folder":  spec.AllowDirs([]string{filepath.Join(dir, "missing")}),
		"name a folder":       spec.AllowDirs([]string{"limits_test.go"}),
		"a folder of its own": spec.AllowDirs([]string{dir}, dir),
		"at least one folder": spec.AllowDirs(nil),
	} {
		if _, err := spec.NewLoader(option); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// confinedWorld runs in the allowed folder "in", which has the private folder
// app/.millrace, and lies beside the folder "out".
func confinedWorld(t *testing.T) (w *world, expand func(string) string) {
	top := t.TempDir()
	in := filepath.Join(top, "in")
	w = &world{T: t, dir: in}
	for _, name := range []string{"a.csv", "data/a.csv", "../out/a.csv", "../in2/a.csv", "app/.millrace/a.csv", "fake/.millrace/a.csv", "onto/away/a.csv"} {
		w.write(name, "n\n1\n")
	}
	w.write("child.yaml", `steps: [{id: a, action: crypto.uuid}]`)
	w.must(os.Mkdir(filepath.Join(in, "links"), 0o777))
	for link, target := range map[string]string{
		"away": "../out", "dangling": "../out/new", "near": filepath.Join(in, "data"), "loop": "loop", "links/up": "../data", "state": "app/.millrace",
	} {
		if err := os.Symlink(target, filepath.Join(in, link)); err != nil {
			t.Skip(err)
		}
	}
	w = newWorld(t, spec.AllowDirs([]string{in}, filepath.Join(in, "state")))
	w.dir = in
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/wanted" {
			t.Error("a request was sent")
		}
	}))
	t.Cleanup(server.Close)
	return w, strings.NewReplacer("TOP", filepath.ToSlash(top), "HOST", server.Listener.Addr().String()).Replace
}

func (w *world) wantRefusal(step, want string) {
	w.Helper()
	status := w.run(`steps: [{id: a, retry: {max: 1, delay: 1ms}, `+step+`}]`, nil)
	if status.State != workflow.Failed || !strings.Contains(fmt.Sprint(status.Error), want) {
		w.Errorf("%s\nis %s (%v), want %q", step, status.State, status.Error, want)
	}
}

func (w *world) tree() (listing string) {
	w.must(filepath.WalkDir(filepath.Dir(w.dir), func(path string, _ fs.DirEntry, err error) error {
		if content, _ := os.ReadFile(path); filepath.Base(path) != "own.db" {
			listing += fmt.Sprintf("%s %q\n", path, content)
		}
		return err
	}))
	return listing
}

// routes are the ways in which a step names the file PATH.
var routes = []string{
	`action: fs.write, params: {path: "PATH", content: x, create_dirs: true}`,
	`action: fs.append, params: {path: "PATH", content: x}`,
	`action: fs.read, params: {path: "PATH"}`,
	`action: fs.stat, params: {path: "PATH"}`,
	`action: fs.list, params: {path: "PATH"}`,
	`action: fs.copy, params: {src: "PATH", dst: b}`,
	`action: fs.copy, params: {src: a.csv, dst: "PATH"}`,
	`action: fs.move, params: {src: "PATH", dst: b}`,
	`action: fs.move, params: {src: a.csv, dst: "PATH"}`,
	`action: http.get, params: {url: "http://HOST", save_to: "PATH"}`,
	`action: workflow.run, params: {file: "PATH"}`,
	`action: sql.exec, params: {database: "PATH", sql: "create table t (n)"}`,
	`type: stream, config: {from: {csv: "PATH"}, to: {csv: b}}`,
	`type: stream, config: {from: {csv: a.csv}, stages: [{sort: n}], to: {csv: {path: "PATH", create_dirs: true}}}`,
	`type: stream, config: {from: {csv: a.csv}, to: {csv: b}, on_bad_row: {to: {csv: "PATH"}}}`,
	`type: stream, config: {from: {csv: a.csv}, stages: [{lookup: {from: {csv: "PATH"}, on: n}}], to: {csv: b}}`,
	`type: stream, config: {from: {csv: a.csv}, stages: [{call: {action: fs.read, params: {path: "PATH"}}}], to: {csv: b}}`,
	`type: stream, config: {from: {sql: {database: "PATH", table: t}}, to: {csv: b}}`,
	`type: stream, config: {from: {csv: a.csv}, to: {sql: {database: "PATH", table: t}}}`,
	`type: stream, config: {from: {jetstream: {url: "nats://HOST", stream: s, credentials: "PATH", stop_at_end: true}}, to: {csv: b}}`,
}

const outside, private = "outside the folders", "kept from workflows"

func TestNoRouteLeadsOutOfTheAllowedFolders(t *testing.T) {
	w, expand := confinedWorld(t)
	before := w.tree()
	for path, want := range map[string]string{
		"../out/a.csv": outside, "TOP/in/new/../../out/new": outside, "../in2/a.csv": outside, "away/a.csv": outside, "dangling": outside,
		"app/.millrace/a.csv": private, "state/new": private, "loop": "too many symbolic links",
	} {
		for _, route := range routes {
			w.wantRefusal(expand(strings.ReplaceAll(route, "PATH", path)), want)
		}
	}
	sql := func(text string) string { return `action: sql.exec, params: {database: own.db, sql: "` + text + `"}` }
	postgres := func(query string) string {
		return `action: sql.query, params: {database: "postgres://u@HOST/d?` + query + `", sql: select 1}`
	}
	for step, want := range map[string]string{
		`action: fs.delete, params: {path: away/a.csv}`:                                               outside,
		`action: fs.delete, params: {path: app, recursive: true}`:                                     private,
		`action: fs.delete, params: {path: state}`:                                                    private,
		`action: fs.delete, params: {path: ., recursive: true}`:                                       "itself an allowed folder",
		`action: fs.move, params: {src: app, dst: b}`:                                                 private,
		`action: fs.copy, params: {src: app, dst: b}`:                                                 private,
		`action: fs.copy, params: {src: fake, dst: app}`:                                              private,
		`action: fs.copy, params: {src: onto, dst: .}`:                                                outside,
		`action: fs.copy, params: {src: links, dst: b}`:                                               "links stay in place",
		`action: fs.move, params: {src: links/up, dst: b}`:                                            "links stay in place",
		`type: stream, config: {from: {csv: "aw*/a.csv"}, to: {csv: b}}`:                              outside,
		`type: stream, config: {from: {csv: "app/*/a.csv"}, to: {csv: b}}`:                            outside,
		`type: stream, config: {from: {csv: "../out/*.csv"}, to: {csv: b}}`:                           outside,
		`action: assert.schema, params: {data: 1, schema: "${{ {'$ref': 'file://TOP/out/a.csv'} }}"}`: "self-contained",

		sql(`attach 'TOP/out/b.db' as b`):              "files are confined",
		sql(`attach 'TOP/in/state/b.db' as b`):         "files are confined",
		sql(`attach 'TOP/out/' || 'b.db' as b`):        "files are confined",
		sql(`attach 'file:TOP/out/b.db' as b`):         "files are confined",
		sql(`commit; vacuum into 'TOP/out/b.db'`):      "files are confined",
		sql(`pragma TEMP_STORE_DIRECTORY = 'TOP/out'`): "files are confined",
		postgres(`sslrootcert=TOP/out/a.csv`):          outside,
		postgres(`sslcert=TOP/out/a.csv`):              outside,
		postgres(`sslmode=require&ssl%6bey=TOP/out/a`): outside,
		postgres(`passfile=TOP/in/state/a.csv`):        private,
		postgres(`service=s&servicefile=TOP/in/a.csv`): "servicefile",
	} {
		w.wantRefusal(expand(step), want)
	}
	if after := w.tree(); after != before {
		t.Errorf("the files were\n%s\nand are\n%s", before, after)
	}
}

func TestConfinedFilesWorkWithinTheirFolders(t *testing.T) {
	w, expand := confinedWorld(t)
	for _, step := range []string{
		`action: fs.write, params: {path: near/deep/b, content: x, create_dirs: true}`,
		`action: fs.read, params: {path: "TOP/in/app/../data/deep/b"}`,
		`action: fs.write, params: {path: app/beside, content: x}`,
		`action: fs.copy, params: {src: data, dst: copy}`,
		`action: fs.copy, params: {src: copy/deep/b, dst: .}`,
		`action: fs.move, params: {src: copy, dst: moved}`,
		`action: fs.delete, params: {path: moved, recursive: true}`,
		`action: fs.delete, params: {path: away}`,
		`action: http.get, params: {url: "http://HOST/wanted", save_to: saved}`,
		`action: workflow.run, params: {file: child.yaml}`,
		`type: stream, config: {from: {csv: "near/*.csv"}, to: [{csv: b.csv}, {sql: {database: own.db, table: t}}]}`,
		`action: sql.exec, params: {database: own.db, sql: "attach 'TOP/in/b.db' as b; create table b.t as select * from t"}`,
	} {
		if status := w.run(`steps: [{id: a, `+expand(step)+`}]`, nil); status.State != workflow.Completed {
			t.Errorf("%s: %v", step, status.Error)
		}
	}
	w.wantOutputs(w.run(`
steps:
  - {id: list, action: fs.list, params: {path: app, recursive: true}}
  - {id: env, action: jq.eval, params: {expression: "[env, $ENV]", data: 1}}
outputs: {names: "${{ steps.list.output.entries.map(e, e.name) }}", env: "${{ steps.env.output.result }}"}
`, nil), `{"names":["beside"],"env":[{},{}]}`)
}
