package sql_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/millrace/millrace/bench/internal/rounds"
)

func BenchmarkFirstLoad(b *testing.B) {
	b.Run("Postgres", func(b *testing.B) { firstLoad(b, postgres, "VACUUM (FREEZE, ANALYZE) orders") })
	b.Run("SQLite", func(b *testing.B) { firstLoad(b, sqlite, "ANALYZE") })
}

func firstLoad(b *testing.B, open opener, analyze string) {
	dir, rows := b.TempDir(), rowsOr(1_000_000)
	source, target := open(b, b.TempDir()), open(b, dir)
	writeOrders(b, source.dir, rows, false)
	source.empty(b, "")
	source.run(b, source.load)
	source.run(b, "CREATE INDEX changes ON orders (placed)")
	source.run(b, analyze)
	config := "from: {sql: {database: %q, table: orders%s}}, " + target.sink("insert")
	contest{
		target: target, rows: rows,
		peer: millrace(b, "plain", dir, fmt.Sprintf(config, source.fromAnywhere(), "")),
		ours: millrace(b, "millrace", dir, fmt.Sprintf(config, source.fromAnywhere(), ", incremental: {cursor: placed}")),
	}.run(b)
}

func BenchmarkNoNewRows(b *testing.B) {
	b.Run("Postgres", func(b *testing.B) {
		noNewRows(b, postgres, "SELECT n, n / 10 FROM generate_series(1, %d) n", "VACUUM (FREEZE, ANALYZE) events")
	})
	b.Run("MySQL", func(b *testing.B) {
		noNewRows(b, mysql, "SELECT seq, seq DIV 10 FROM seq_1_to_%d", "ANALYZE TABLE events")
	})
	b.Run("SQLite", func(b *testing.B) {
		noNewRows(b, sqlite, "SELECT value, value / 10 FROM generate_series(1, %d)", "ANALYZE")
	})
}

func noNewRows(b *testing.B, open opener, generate, analyze string) {
	dir, rows := b.TempDir(), rowsOr(10_000_000)
	source := open(b, dir)
	source.run(b, "CREATE TABLE events (id integer PRIMARY KEY, changed bigint)")
	source.run(b, "INSERT INTO events "+fmt.Sprintf(generate, rows))
	source.run(b, "CREATE INDEX changes ON events (changed)")
	source.run(b, analyze) // or the server would do that while it is timed
	source.run(b, source.settle)
	// What is remembered does not depend on how many rows came before the last ones.
	sync := workflow(b, dir, "millrace", `type: stream, config: {to: {sql: {database: %q, table: copied}},
		from: {sql: {database: %[1]q, table: events, incremental: {cursor: changed, initial: %d}}}}`,
		source.address, rows/10-10)
	wantSaid(b, sync.processes(b), ", 101 rows read")
	empty := workflow(b, dir, "connect", `action: sql.query, params: {database: %q, sql: SELECT 1}`, source.address)
	timeIdleRuns(b, empty, sync)
}

func BenchmarkNoNewFiles(b *testing.B) {
	dir, files := b.TempDir(), rowsOr(100_000)
	must(b, os.Mkdir(filepath.Join(dir, "drop"), 0o777))
	yesterday := time.Now().AddDate(0, 0, -1)
	for n := range files {
		path := filepath.Join(dir, "drop", fmt.Sprintf("delivery-%06d.csv", n))
		must(b, os.WriteFile(path, fmt.Appendf(nil, "id,amount\n%d,1.50\n", n), 0o666))
		must(b, os.Chtimes(path, yesterday, yesterday))
	}
	sync := workflow(b, dir, "millrace", `type: stream, config: {to: {sql: {database: out.db, table: copied}},
		from: {csv: {path: "drop/*.csv", incremental: true}}}`)
	runPiped(b, sync.processes(b))
	if loaded := sqlite(b, dir).run(b, "ATTACH 'out.db' AS o; SELECT count(DISTINCT id) FROM copied"); loaded != fmt.Sprint(files) {
		b.Fatalf("the first run has loaded %s files, want %d", loaded, files)
	}
	list := side{"ls", func(b *testing.B) []*exec.Cmd {
		return []*exec.Cmd{exec.CommandContext(b.Context(), "ls", "-ln", filepath.Join(dir, "drop"))}
	}}
	timeIdleRuns(b, list, sync)
}

// workflow runs one step, always with the same journal.
func workflow(b *testing.B, dir, name, step string, args ...any) side {
	return oneStep(b, name, dir, fmt.Sprintf(step, args...), func(*testing.B) string { return "journal.db" })
}

func timeIdleRuns(b *testing.B, peer, ours side) {
	for s := range rounds.Of(peer, ours) {
		b.Run("impl="+s.name, func(b *testing.B) {
			want := ""
			if s.name == ours.name {
				want = ", 0 rows read"
			}
			for b.Loop() {
				wantSaid(b, s.processes(b), want)
			}
		})
	}
}

func wantSaid(b *testing.B, processes []*exec.Cmd, want string) {
	var said bytes.Buffer
	processes[0].Stderr = &said
	if err := processes[0].Run(); err != nil || !bytes.Contains(said.Bytes(), []byte(want)) {
		b.Fatalf("%s: %v, want %q in:\n%s", processes[0].Path, err, want, &said)
	}
}
