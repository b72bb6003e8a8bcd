package step_test

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/data/pipeline"
)

const defaultSeeds = 150

var (
	twinSeeds = flag.Uint64("seeds", defaultSeeds, "number of random pipelines that are held against the twin")
	twinFirst = flag.Uint64("first-seed", 1, "seed of the first of them")
)

// TestRandomPipelines holds the engine against a twin, in the files twin_*_test.go, that
// works row by row on math/big. The twin follows docs/tables.md and docs/reports.md, and must share no code with the engine.
func TestRandomPipelines(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	covered := &coverage{seen: map[string]bool{}}
	for i := range *twinSeeds {
		seed := *twinFirst + i
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			d := &drawer{Rand: rand.New(rand.NewPCG(seed, 0)), inputs: files{}}
			c := d.twinCase()
			covered.noteCase(c)
			defer func() {
				if t.Failed() {
					c.show(t, seed)
				}
			}()
			calm := newBench(t, c.inputs)
			runtime.GOMAXPROCS(1 + d.IntN(7))
			c.verify(calm, "with the default settings", calm.mustRun(c.job))

			rough := newBench(t, c.inputs)
			settings, result := d.runRoughly(rough, c.job, covered)
			c.verify(rough, settings, result)
			for name := range c.outputs {
				// The twin allows a sum of floats some slack, but it must not vary.
				if difference := firstDifference(rough.read(name), calm.read(name)); difference != "" {
					t.Fatalf("%s, %s is not as with the default settings: %s", settings, name, difference)
				}
			}
		})
	}
	if *twinFirst == 1 && covered.cases >= defaultSeeds {
		covered.verify(t)
	}
}

// A twinCase is a job with its inputs, and what the twin makes of them.
type twinCase struct {
	job             string
	inputs, outputs files
	badRows         []string
	written         int64
}

func (d *drawer) twinCase() twinCase {
	c := twinCase{inputs: d.inputs, outputs: files{}}
	from, table := d.input()
	stages, table := d.stages(table, 5)
	var to []string
	// A bad row before the outputs part counts once, if either of them goes as far.
	counted := map[*twinRow]bool{}
	for range oneOf(d, 1, 1, 2) {
		own, out := d.stages(table, 2)
		format := oneOf(d, "csv", "jsonl")
		if out = out.asWritten(); len(out.columns) == 0 {
			format = "jsonl"
		}
		name := d.newName("out") + "." + format
		to = append(to, fmt.Sprintf("{%s: %s, stages: %s}", format, name, own))
		var text strings.Builder
		for _, row := range out.rows {
			if row.failedIn == "" {
				text.WriteString(out.line(format, row))
				c.written++
			} else if !counted[row] {
				counted[row], c.badRows = true, append(c.badRows, badRowText(row.line, row.failedIn))
			}
		}
		c.outputs[name] = out.header(format) + text.String()
	}
	c.job = fmt.Sprintf("from: %s,\nstages: %s,\nto: [%s],\non_bad_row: {to: {jsonl: bad.jsonl}}",
		from, stages, strings.Join(to, ",\n\t"))
	return c
}

func badRowText(line int, stage string) string { return fmt.Sprintf("line %d in %s", line, stage) }

// runRoughly runs a job with a random budget, and resumes it after each crash with other cores and chunks.
func (d *drawer) runRoughly(b *bench, job string, covered *coverage) (settings string, result pipeline.Result) {
	budget := oneOf(d, "", ", memory: 1KB", ", memory: 1KB", ", memory: 16KB", ", memory: 1MB")
	job, settings = job+budget+", checkpoint_every: 1ns", "with checkpoints"+budget
	store := &crashingStore{crashes: d.IntN(2)} // its parity tells whether the first crash loses its checkpoint
	b.env.Store = store
	for crashesLeft := d.IntN(5); ; crashesLeft-- {
		cores := 1 + d.IntN(7)
		runtime.GOMAXPROCS(cores)
		b.env.ChunkSize, store.left = oneOf(d, 64, 64, 300, 1000, 8000, 0), d.IntN(oneOf(d, 3, 12))
		if crashesLeft == 0 {
			store.left = 1 << 30
		}
		// Without pauses a small input is read whole before the first checkpoint.
		pauses := 30
		b.env.Progress = func(pipeline.Progress) {
			if pauses--; pauses >= 0 {
				time.Sleep(200 * time.Microsecond)
				if budget == ", memory: 1KB" {
					covered.noteFiles(b)
				}
			}
		}
		settings += fmt.Sprintf(", %d cores and ChunkSize %d", cores, b.env.ChunkSize)
		result, err := b.run(job)
		if err == nil {
			return settings, result
		} else if !errors.Is(err, errCrash) {
			b.Fatalf("%s: %v", settings, err)
		}
		settings += ", a crash"
	}
}

func (c twinCase) verify(b *bench, settings string, result pipeline.Result) {
	b.Helper()
	c.verifyBadRows(b, settings)
	for name, want := range c.outputs {
		if difference := firstDifference(b.read(name), want); difference != "" {
			b.Fatalf("%s, %s, %s", settings, name, difference)
		}
	}
	if result.Written != c.written || result.Rejected != int64(len(c.badRows)) {
		b.Fatalf("%s, got %+v, want %d written and %d rejected", settings, result, c.written, len(c.badRows))
	}
}

func (c twinCase) verifyBadRows(b *bench, settings string) {
	b.Helper()
	got, want, records := []string{}, slices.Clone(c.badRows), map[string]string{}
	for record := range strings.Lines(b.read("bad.jsonl")) {
		var row struct {
			Line  int
			Stage string
		}
		if err := json.Unmarshal([]byte(record), &row); err != nil {
			b.Fatalf("%s, the bad row %s: %v", settings, record, err)
		}
		text := badRowText(row.Line, row.Stage)
		got, records[text] = append(got, text), record
	}
	if len(c.outputs) > 1 { // no order holds between the bad rows of two outputs
		slices.Sort(got)
		slices.Sort(want)
	}
	got, want = append(got, "(the end)"), append(want, "(the end)")
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			b.Fatalf("%s, bad row %d:\n got %s\nwant %s\n%s", settings, i+1, got[i], want[i], records[got[i]])
		}
	}
}

// show leaves the case among the test's artifacts, as a workflow that the binary can run.
func (c twinCase) show(t *testing.T, seed uint64) {
	t.Logf("%s\nTo run it again and keep its files:\n"+
		"go test ./internal/spec/step -run TestRandomPipelines -v -artifacts -first-seed %d -seeds 1", c.job, seed)
	kept := maps.Clone(c.inputs)
	kept["job.yaml"] = "{name: twin, steps: [{id: twin, type: stream, config: {\n" + c.job + "}}]}\n"
	kept["want-bad.txt"] = strings.Join(c.badRows, "\n")
	for name, text := range c.outputs {
		kept["want-"+name] = text
	}
	for name, text := range kept {
		if err := os.WriteFile(filepath.Join(t.ArtifactDir(), name), []byte(text), 0o644); err != nil {
			t.Error(err)
		}
	}
}
