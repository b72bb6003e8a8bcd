package main

import (
	"archive/zip"
	"bytes"
	"cmp"
	"compress/gzip"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/testutil/check"
)

var recorder = flag.String("record-half-done", "", "a released binary, with which to write testdata/half-done-N.zip for its format N, as BINARY:N")

// A sale is a row of the input of the half-done streams. The fixtures depend on sales and on halfDone.
type sale struct {
	id, shop, cents int
	item            string
}

func (s sale) price() string { return fmt.Sprintf("%d.%02d", s.cents/100, s.cents%100) }

func sales() (all []sale) {
	for id := 1; id <= 300; id++ {
		all = append(all, sale{id: id, shop: id * 7 % 60, cents: id*3701%9000 + 1, item: fmt.Sprint("é", id*id%97)})
	}
	return all
}

func linesOf[T any](head string, rows []T, line func(T) string) string {
	for _, row := range rows {
		head += line(row) + "\n"
	}
	return head
}

func saleID(s sale) string { return fmt.Sprint(s.id) }

func writeSales(t *testing.T, dir string) {
	asCSV := func(rows []sale) string {
		return linesOf("id,shop,price,item\n", rows, func(s sale) string { return fmt.Sprintf("%d,%d,%s,%s", s.id, s.shop, s.price(), s.item) })
	}
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	check.Must(w.Write([]byte(asCSV(sales()[100:]))))
	check.OK(t, w.Close())
	for name, content := range map[string]string{
		"in.csv": asCSV(sales()), "part-1": asCSV(sales()[:100]), "part-2": packed.String(), "open": "",
		"in.jsonl":  linesOf("", sales(), func(s sale) string { return fmt.Sprintf(`{"id":%d,"tags":[%d,"%s"]}`, s.id, s.shop, s.item) }),
		"shops.csv": linesOf("shop,town\n", sales()[:60], func(s sale) string { return fmt.Sprintf("%d,t%d", s.shop, s.shop*2) }),
	} {
		path := filepath.Join(dir, name)
		check.OK(t, os.WriteFile(path, []byte(content), 0o666))
		check.OK(t, os.Chtimes(path, time.Time{}, time.Unix(1_700_000_000, 0)))
	}
}

// gate is a stage that paces the rows, and fails at one of them until there is a file called gate.
func gate(column string, value int) string {
	return fmt.Sprintf(`{call: {action: fs.read, params: {path: "${{ row.%s == %d ? 'gate' : 'open' }}"}, rate: 1000/s}}`, column, value)
}

// groupBy returns the sales of each key, in order of first sight.
func groupBy[K comparable](key func(sale) K) (groups [][]sale) {
	index := map[K]int{}
	for _, s := range sales() {
		if _, seen := index[key(s)]; !seen {
			index[key(s)] = len(groups)
			groups = append(groups, nil)
		}
		groups[index[key(s)]] = append(groups[index[key(s)]], s)
	}
	return groups
}

func totalsOf(group []sale) string {
	var ids, cents int
	items := map[string]bool{}
	for _, s := range group {
		ids, cents, items[s.item] = ids+s.id, cents+s.cents, true
	}
	sum := strings.TrimSuffix(strings.TrimRight(sale{cents: cents}.price(), "0"), ".")
	first, last, least := group[0], group[len(group)-1], slices.Min(slices.Collect(maps.Keys(items)))
	return fmt.Sprintf("%d,%d,%s,%v,%s,%d,%s,%s,%d", first.shop, len(group), sum, float64(ids)/float64(len(group)), least, last.id, first.item, last.item, len(items))
}

// A halfDoneStream is the config of a step, and what its output OUT must hold in the end.
type halfDoneStream struct{ config, want string }

func with(ends string, stages ...string) string {
	return ends + ", stages: [" + strings.Join(stages, ", ") + "]"
}

// flow is the file of the run with that name, which writes NAME.out.
func (s halfDoneStream) flow(name string) string {
	config := strings.ReplaceAll(s.config, "OUT", name+".out")
	return "steps: [{id: s, type: stream, config: {checkpoint_every: 20ms, " + config + "}}]"
}

func (s halfDoneStream) check(t *testing.T, dir, name string) {
	t.Helper()
	parts, _ := filepath.Glob(filepath.Join(dir, name+"-0*.out"))
	if parts == nil {
		parts = []string{filepath.Join(dir, name+".out")}
	}
	var got []byte
	for _, part := range parts {
		got = append(got, check.Must(os.ReadFile(part))...)
	}
	wantLines(t, "the output of run "+name, string(got), s.want)
}

// halfDone has the runs that every release can do, each of which is stopped by a gate.
func halfDone(gate func(column string, value int) string) map[string]halfDoneStream {
	const totals = `{aggregate: {by: shop, values: {n: count(), sum: sum(price), mean: mean(id), least: min(item), most: max(id),
		first: first(item), last: last(item), items: count_distinct(item)}}}`
	const byPrice, onlyID, csv = `{sort: {by: [shop, -price], memory: 2KB}}`, `{select: id}`, `from: {csv: in.csv}, to: {csv: OUT}`
	midInput := gate("id", 200)
	shops := groupBy(func(s sale) int { return s.shop })
	wantTotals := linesOf("shop,n,sum,mean,least,most,first,last,items\n", shops, totalsOf)
	sorted := slices.SortedStableFunc(slices.Values(sales()), func(a, b sale) int { return cmp.Or(a.shop-b.shop, b.cents-a.cents) })
	wantSorted, wantAll := linesOf("id\n", sorted, saleID), linesOf("id\n", sales(), saleID)
	return map[string]halfDoneStream{
		"aggregate":       {with(csv, midInput, totals), wantTotals},
		"aggregate-flush": {with(csv, totals, gate("shop", shops[50][0].shop)), wantTotals},
		"sort":            {with(csv, midInput, byPrice, onlyID), wantSorted},
		"sort-flush":      {with(csv, byPrice, gate("id", sorted[200].id), onlyID), wantSorted},
		"sort-limit":      {with(csv, midInput, byPrice, "{limit: 10}", onlyID), linesOf("id\n", sorted[:10], saleID)},
		"limit":           {with(csv, midInput, "{limit: 250}", onlyID), linesOf("id\n", sales()[:250], saleID)},
		"dedupe": {
			with(csv, midInput, "{set: {k: id % 2 + 0.5}}", "{dedupe: [k, item]}", onlyID),
			linesOf("id\n", groupBy(func(s sale) string { return fmt.Sprint(s.id%2, s.item) }), func(g []sale) string { return saleID(g[0]) }),
		},
		"window": {
			with(csv, midInput, "{aggregate: {values: {n: count(), top: max(id)}, window: {size: 70s, time: id, lateness: 90s}}}", "{select: [n, top]}"),
			linesOf("n,top\n", groupBy(func(s sale) int { return s.id / 70 }), func(g []sale) string { return fmt.Sprint(len(g), ",", g[len(g)-1].id) }),
		},
		"lookup": {
			with(csv, midInput, "{lookup: {from: {csv: shops.csv}, on: shop}}", "{select: [id, town]}"),
			linesOf("id,town\n", sales(), func(s sale) string { return fmt.Sprintf("%d,t%d", s.id, s.shop*2) }),
		},
		"json": {
			with(`from: {jsonl: in.jsonl}, to: {csv: OUT}`, midInput, "{explode: tags}", `{jq: "{id, tag: .tags}"}`),
			linesOf("id,tag\n", sales(), func(s sale) string { return fmt.Sprintf("%d,%d\n%[1]d,%[3]s", s.id, s.shop, s.item) }),
		},
		"glob":     {with(`from: {csv: "part-*"}, to: {csv: OUT}`, midInput, onlyID), wantAll},
		"numbered": {with(`from: {csv: in.csv}, to: {lines: {path: OUT, numbered: true}}`, midInput, onlyID), wantAll[len("id\n"):]},
		"bad-rows": {
			with(`from: {csv: in.csv}, to: {csv: OUT}, on_bad_row: skip, max_bad_rows: 100`, "{check: {early: id > 100}}", midInput, onlyID),
			linesOf("id\n", sales()[100:], saleID),
		},
	}
}

// halfDoneIn has the runs of the fixture at path.
func halfDoneIn(path string) map[string]halfDoneStream {
	runs := halfDone(gate)
	if filepath.Base(path) != "half-done-1.zip" {
		maps.Copy(runs, halfDoneSinceFormat2())
	}
	return runs
}

func recordHalfDone(t *testing.T, released, path string) {
	if _, err := os.Stat(path); err == nil {
		t.Fatalf("%s exists, and is never rewritten", path)
	}
	defer func(own string) { binary = own }(binary)
	binary = released
	dir := t.TempDir()
	writeSales(t, dir)
	writeSalesTable(t, dir)
	for name, run := range halfDoneIn(path) {
		check.OK(t, os.WriteFile(filepath.Join(dir, name+".yaml"), []byte(run.flow(name)), 0o666))
		movable(dir).exits(t, 1, "run", name+".yaml", "--id", name)
	}
	check.OK(t, os.WriteFile(path, archiveOf(t, dir), 0o666))
}

func TestHalfDoneStreamsAreFinished(t *testing.T) {
	if released, format, ok := strings.Cut(*recorder, ":"); ok {
		recordHalfDone(t, released, "testdata/half-done-"+format+".zip")
	}
	paths, _ := filepath.Glob("testdata/half-done-*.zip")
	if len(paths) == 0 {
		t.Fatal("there are no fixtures")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			finishHalfDone(t, path)
		})
	}
}

func finishHalfDone(t *testing.T, path string) {
	dir := unpacked(t, path)
	inputs, _ := filepath.Glob(filepath.Join(dir, "*"))
	for _, input := range inputs { // a zip file does not give them their times back
		check.OK(t, os.Chtimes(input, time.Time{}, time.Unix(1_700_000_000, 0)))
	}
	check.OK(t, os.WriteFile(filepath.Join(dir, "gate"), nil, 0o666))
	in := movable(dir)
	for name, run := range halfDoneIn(path) {
		if said := in.exits(t, 0, "retry", name); !strings.Contains(said, "going on from its checkpoint, after row") {
			t.Errorf("run %s did not go on from a checkpoint:\n%s", name, said)
		}
		switch kind, format, _ := strings.Cut(name, "-"); kind {
		case "incremental": // the next night must add nothing
			in.exits(t, 0, "run", name+".yaml")
		case "spooled":
			check.OK(t, os.Rename(filepath.Join(dir, name+".out"), filepath.Join(dir, "out."+format)))
			in.exits(t, 0, "copy", "out."+format, "back.csv")
			check.OK(t, os.Rename(filepath.Join(dir, "back.csv"), filepath.Join(dir, name+".out")))
		}
		run.check(t, dir, name)
	}
}

func unpacked(t *testing.T, path string) (dir string) {
	dir, archive := t.TempDir(), check.Must(zip.OpenReader(path))
	defer archive.Close()
	check.OK(t, os.CopyFS(dir, archive))
	return dir
}
