package sql_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/millrace/millrace/bench/internal/product"
	"github.com/millrace/millrace/bench/internal/rounds"
)

// A side is one way to fill the table: processes, each of which feeds the next.
type side struct {
	name      string
	processes func(*testing.B) []*exec.Cmd
}

// millrace runs a stream step with checkpoints on, and a new journal each time.
func millrace(b *testing.B, name, dir, config string) side {
	newJournal := func(b *testing.B) string { return filepath.Join(b.TempDir(), "journal.db") }
	return oneStep(b, name, dir, "type: stream, config: {"+config+"}", newJournal)
}

// oneStep runs a workflow of one step.
func oneStep(b *testing.B, name, dir, step string, journal func(*testing.B) string) side {
	must(b, os.WriteFile(filepath.Join(dir, name+".yaml"), []byte("steps: [{id: load, "+step+"}]"), 0o666))
	binary := product.Build(b)
	return side{name, func(b *testing.B) []*exec.Cmd {
		cmd := exec.CommandContext(b.Context(), binary, "run", name+".yaml", "--db", journal(b))
		cmd.Dir = dir
		return []*exec.Cmd{cmd}
	}}
}

// A contest has two sides fill the same table, which must then hold the same.
type contest struct {
	target     database
	constraint string
	rows       int // in the table, in the end
	peer, ours side
}

func (c contest) run(b *testing.B) {
	var want string
	for s := range rounds.Of(c.peer, c.ours) {
		b.Run("impl="+s.name, func(b *testing.B) {
			if want == "" && s.name != c.peer.name { // the peer was left out
				c.target.empty(b, c.constraint)
				runPiped(b, c.peer.processes(b))
				want = c.target.digestOf(b, c.rows)
			}
			var peak int64
			for b.Loop() {
				b.StopTimer()
				c.target.empty(b, c.constraint)
				processes := s.processes(b)
				b.StartTimer()
				peak = max(peak, runPiped(b, processes))
				b.StopTimer()
				if got := c.target.digestOf(b, c.rows); want == "" {
					want = got
				} else if got != want {
					b.Fatalf("the table has the count and the checksum %s; after %s it had %s", got, c.peer.name, want)
				}
				b.StartTimer()
			}
			b.ReportMetric(float64(c.rows)*float64(b.N)/b.Elapsed().Seconds(), "rows/s")
			if peak > 0 {
				b.ReportMetric(float64(peak)/1e6, "peak-RSS-MB")
			}
		})
	}
}

// runPiped returns the sum of the processes' peaks of memory.
func runPiped(b *testing.B, processes []*exec.Cmd) (peak int64) {
	said := make([]bytes.Buffer, len(processes))
	var ends []*os.File
	for i, cmd := range processes {
		cmd.Stderr = &said[i]
		if i+1 < len(processes) {
			read, write, err := os.Pipe()
			must(b, err)
			cmd.Stdout, processes[i+1].Stdin, ends = write, read, append(ends, read, write)
		}
		must(b, cmd.Start())
	}
	for _, end := range ends {
		must(b, end.Close())
	}
	for i, cmd := range processes {
		if err := cmd.Wait(); err != nil {
			b.Fatalf("%s: %v\n%s", cmd.Path, err, &said[i])
		}
		peak += product.PeakRSS(cmd.ProcessState)
	}
	return peak
}

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}
