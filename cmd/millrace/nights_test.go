//go:build unix

package main

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/base/killpoint"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/internal/testutil/testserver"
)

var nightsSeed = flag.Uint64("nights-seed", 1, "the seed of TestThirtyNights")

// An order is one version of a row of the source.
type order struct {
	id, version int
	tick        int // the cursor, in seconds or whatever a source makes of them
	deleted     bool
	note        string // the field that is new halfway through
}

func (o order) String() string {
	return fmt.Sprintf("%d,%d,%s", o.id, o.version, cmp.Or(o.note, "NULL"))
}

// A shop changes its orders day by day.
type shop struct {
	*rand.Rand
	orders map[int]order
	tick   int
	// commitsLate has some changes show only after later ones have been loaded.
	commitsLate, hasNotes bool
}

const longestDelay = 50

// day returns its changes, at most one of each order. Many share a tick, and the first share the last one of the day before.
func (s *shop) day(count int) (changes []order) {
	changed := map[int]bool{}
	for range count {
		id := 1 + s.IntN(2000)
		if known := slices.Sorted(maps.Keys(s.orders)); len(known) > 0 && s.IntN(3) == 0 {
			id = known[s.IntN(len(known))]
		}
		if len(changes) > 2 && s.IntN(4) == 0 {
			s.tick += 1 + s.IntN(20)
		}
		before, exists := s.orders[id]
		o := order{id: id, version: before.version + 1, tick: s.tick, deleted: exists && s.IntN(5) == 0}
		if s.commitsLate && s.IntN(5) == 0 {
			o.tick -= s.IntN(longestDelay)
		}
		if s.hasNotes {
			o.note = fmt.Sprint("note ", s.IntN(100))
		}
		if !changed[id] && (!exists || o.tick > before.tick) {
			changed[id], s.orders[id], changes = true, o, append(changes, o)
		}
	}
	return changes
}

// A nightlySource shows a shop to Millrace.
type nightlySource interface {
	// config returns the step's from, given more keys for incremental.
	config(lag bool) string
	apply(s *shop, changes []order)
}

type nightlyCase struct {
	source func(t *testing.T, dir string) nightlySource
	// target is a database, or nil for numbered files.
	target      func(testing.TB) string
	mode        string
	commitsLate bool
}

var nightlyCases = map[string]nightlyCase{
	"integers into files":       {tableSource(sqliteSource, "integer", spellInteger), nil, "insert", false},
	"text times, late":          {tableSource(sqliteSource, "text", spellOffsets), sqliteFile, "upsert", true},
	"text times without a key":  {keylessSource(sqliteSource, "text", spellOffsets), testserver.Postgres, "insert", false},
	"postgres instants":         {tableSource(testserver.Postgres, "timestamptz", spellOffsets), testserver.PgBouncer, "insert", false},
	"postgres decimals, late":   {tableSource(testserver.Postgres, "numeric(30,4)", spellDecimal), testserver.MySQL, "upsert", true},
	"mysql times, late":         {tableSource(testserver.MySQL, "datetime(6)", spellLocalTime), testserver.Postgres, "upsert", true},
	"mysql text times":          {tableSource(testserver.MySQL, "varchar(40)", spellOffsets), testserver.MySQL, "insert", false},
	"api":                       {newAPISource, sqliteFile, "insert", false},
	"api, late":                 {newAPISource, testserver.Postgres, "upsert", true},
	"drop folder":               {newDropFolder, sqliteFile, "insert", false},
	"drop folder into postgres": {newDropFolder, testserver.Postgres, "upsert", false},
}

func TestThirtyNights(t *testing.T) {
	for name, c := range nightlyCases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c.play(t, rand.New(rand.NewPCG(*nightsSeed, uint64(len(name)))))
		})
	}
}

// The call makes batches of a few rows, so that a night has many checkpoints.
const nightlyFlow = `
name: nightly
steps:
  - id: load
    type: stream
    config:
      from: %s
      stages: [{call: {action: crypto.uuid, into: made}}, {drop: made}]
      to: %s
      checkpoint_every: 1ms`

func (c nightlyCase) play(t *testing.T, random *rand.Rand) {
	dir, to, database := t.TempDir(), `{jsonl: {path: out/orders.jsonl, numbered: true, create_dirs: true}}`, ""
	if c.target != nil {
		database = c.target(t)
		to = fmt.Sprintf(`{sql: {database: %q, table: copied, evolve: true}}`, database)
	}
	if c.mode == "upsert" {
		to = strings.Replace(to, "evolve", "mode: upsert, key: id, delete_when: deleted == 1, evolve", 1)
	}
	source, s := c.source(t, dir), &shop{Rand: random, orders: map[int]order{}, tick: 1000, commitsLate: c.commitsLate}
	check.OK(t, os.WriteFile(filepath.Join(dir, "flow.yaml"), fmt.Appendf(nil, nightlyFlow, source.config(c.commitsLate), to), 0o666))
	read := c.reader(t, dir, database)

	for night := 1; night <= 30 && !t.Failed(); night++ {
		s.hasNotes = night >= 15
		source.apply(s, s.day([]int{120, 0, 3, 40, 120}[random.IntN(min(night, 5))]))
		id := fmt.Sprint("night-", night)
		for try := range random.IntN(3) {
			killSomewhere(t, random, dir, id)
			switch choice := random.IntN(4); {
			case choice == 0 && database != "":
				check.OK(t, os.RemoveAll(filepath.Join(dir, ".millrace")))
			case choice <= 1:
				id = fmt.Sprint("night-", night, "-", try)
			}
		}
		if isLeftUnfinished := night < 30 && !c.commitsLate && random.IntN(6) == 0; !isLeftUnfinished {
			untrapped(t, dir, "run", "flow.yaml", "--id", id).want(t, 0)
			wantLines(t, fmt.Sprint("after night ", night, " the target"), read(s.hasNotes), c.expected(s))
		}
	}
	if !c.commitsLate {
		untrapped(t, dir, "run", "flow.yaml").want(t, 0, ", 0 rows read")
	}
}

func killSomewhere(t *testing.T, random *rand.Rand, dir, id string) {
	points := []killpoint.Point{killpoint.Prepared, killpoint.Appended, killpoint.Output, killpoint.Committed, killpoint.Retired}
	choice, nth, delay := random.IntN(len(points)+1), 1+random.Int64N(3), time.Duration(random.IntN(150))*time.Millisecond
	if choice < len(points) {
		if points[choice] == killpoint.Retired {
			nth = 1
		}
		if e := killAt(points[choice], nth).run(t, dir, "run", "flow.yaml", "--id", id); e.status != -1 {
			e.want(t, 0)
		}
		return
	}
	cmd := command(t, dir, "run", "flow.yaml", "--id", id)
	check.OK(t, cmd.Start())
	defer time.AfterFunc(delay, func() { _ = cmd.Process.Kill() }).Stop() // it may have ended
	_ = cmd.Wait()
}

func (c nightlyCase) expected(s *shop) string {
	var text strings.Builder
	for _, id := range slices.Sorted(maps.Keys(s.orders)) {
		if o := s.orders[id]; !o.deleted || c.mode == "insert" {
			fmt.Fprintln(&text, o)
		}
	}
	return text.String()
}

// reader returns what gives the last version of each order in the target. It fails the test if a version is there twice.
func (c nightlyCase) reader(t *testing.T, dir, database string) func(hasNotes bool) string {
	lines := func(bool) []string { return linesOfFiles(t, dir) }
	if database != "" {
		db := openDatabase(t, database, dir)
		lines = func(hasNotes bool) []string {
			rows, err := tryQuery(t, db, "SELECT id, version, note FROM copied")
			if err != nil || !hasNotes { // the column comes with the first row that has it
				rows = query(t, db, "SELECT id, version, NULL FROM copied")
			}
			return slices.Collect(strings.Lines(rows))
		}
	}
	return func(hasNotes bool) string {
		latest, seen := map[int]order{}, map[[2]int]bool{}
		for _, line := range lines(hasNotes) {
			cells := strings.Split(strings.TrimSpace(line), ",")
			o := order{id: check.Must(strconv.Atoi(cells[0])), version: check.Must(strconv.Atoi(cells[1])), note: cells[2]}
			if seen[[2]int{o.id, o.version}] {
				t.Errorf("the target has %s twice", o)
			}
			if seen[[2]int{o.id, o.version}] = true; o.version > latest[o.id].version {
				latest[o.id] = o
			}
		}
		return c.expected(&shop{orders: latest})
	}
}

func linesOfFiles(t *testing.T, dir string) (lines []string) {
	for _, path := range check.Must(filepath.Glob(filepath.Join(dir, "out", "orders-*.jsonl"))) {
		for line := range strings.Lines(string(check.Must(os.ReadFile(path)))) {
			row := decode[struct {
				ID, Version int
				Note        string
			}](t, []byte(line))
			lines = append(lines, order{id: row.ID, version: row.Version, note: row.Note}.String())
		}
	}
	return lines
}
