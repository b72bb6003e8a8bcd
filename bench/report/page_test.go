package main

import (
	"encoding/xml"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// printed makes a line for each time, numbered as repeats within one process are.
func printed(name, more string, times ...float64) (text string) {
	for i, ns := range times {
		text += fmt.Sprintf("Benchmark%s%s-2 1 %v ns/op %s\n", name, strings.TrimSuffix(fmt.Sprintf("#%02d", i), "#00"), ns, more)
	}
	return text
}

func steady(name string, ns float64) string {
	return printed(name, "", slices.Repeat([]float64{ns}, leastRounds)...)
}

func TestTable(t *testing.T) {
	taken := parse([]byte(printed("Sum/impl=millrace", "0 B/op 0 allocs/op", 10, 20, 10, 20, 10, 20) +
		printed("Sum/impl=peer", "2500 B/op 1200 allocs/op", 50, 60, 50, 60, 50, 60) +
		printed("Sum/impl=twin", "", 20, 10, 10, 20, 10, 20) +
		printed("Alone/impl=millrace", "38 peak-RSS-MB 2e6 rows/s", 1500, 1500, 1500, 1500, 1500, 1500)))
	const want = tableHead + `| Sum | 15 ns ±33% | peer | 55 ns ±9% | 4× (3–5) | **4.5× missed** | 9× missed | 0 B / 2.5 kB | 0 / 1.2k |  |
|  |  | twin | 15 ns ±33% | ~1× (0.5–2) | 0.5× | 1× | 0 B | 0 |  |
| Alone | 1.5 µs ±0% |  |  |  |  |  | 38 MB peak |  | 2M rows/s |
`
	got := table(pairUp(taken, []target{{"Sum" + us, "peer", 4.5, 9}, {"Sum" + us, "twin", 0.5, 1}}))
	if got != want {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}
	if summary := shortfalls(section{}.abridge(got)); !strings.HasPrefix(summary, "1 of 2 floors and 1 of 2 goals") || !strings.HasSuffix(summary, "| Sum | peer | 4× (3–5) | 4.5× |\n") {
		t.Errorf("got:\n%s", summary)
	}
	const abridged = pageHead + `| Sum | 15 ns ±33% | peer | 55 ns ±9% | 4× (3–5) | **4.5× missed** | 9× missed |  |
| Alone | 1.5 µs ±0% |  |  |  |  |  | 38 MB |

Of this section's floors, 1 of 2 hold, and of its goals 1 of 2.
`
	if got := (section{hidden: "Sum"}).abridge(got); got != abridged {
		t.Errorf("a hidden case must keep only its missed floor; got:\n%s", got)
	}
}

func TestRenderKeepsSectionsWithoutSamples(t *testing.T) {
	root := site(t.TempDir())
	store := func(pkg, text string) { must(0, write(root.samples(section{pkg: pkg}), text)) }
	render := func() string {
		must(0, root.render())
		return must(read(root.path("docs/benchmarks.md")))
	}
	store("hot", "cpu: Abacus\n"+steady("PushPop"+us, 10)+steady("PushPop/impl=channel", 70)+steady("Dispatch/a<b"+us, 1)+steady("Dispatch/a<b/impl=ants", 2))
	store("fp", steady("Equal/Int"+us, 1)+steady("Equal/Int/impl=mo", 20))
	first := render()
	must(0, xml.Unmarshal(must(os.ReadFile(root.path("docs/images/bench-hot.svg"))), new(struct{})))

	must(0, os.RemoveAll(root.path("bench")))
	if again := render(); again != first || !strings.Contains(first, "Abacus") || !strings.Contains(first, "| 7× (7–7) |") {
		t.Fatalf("with samples:\n%s\nwithout:\n%s", first, again)
	}
	store("fp", steady("Equal/Int"+us, 1)+steady("Equal/Int/impl=mo", 30))
	if got, want := render(), strings.NewReplacer("20 ns", "30 ns", "20× (20–20)", "30× (30–30)").Replace(first); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
	store("fp", printed("Equal/Int"+us, "", 1, 1, 1, 1, 1))
	if err := root.render(); err == nil || !strings.Contains(err.Error(), "has 5 samples and needs 6") {
		t.Errorf("got %v", err)
	}
}

func TestReadmeAgreesWithThePage(t *testing.T) {
	readme, rows := must(read("../../README.md")), rowsOf(must(read("../../docs/benchmarks.md")))
	if want, err := withSummary(readme, rows); err != nil || want != readme {
		t.Errorf("the README's table is not that of docs/benchmarks.md (error: %v); run `make bench-render`", err)
	}
	for _, s := range summedSuites {
		if !slices.ContainsFunc(rows, s.has) {
			t.Errorf("the page has no case of %q beside %s", s.work, s.rival)
		}
	}
}

func TestSummary(t *testing.T) {
	got := summary([]row{
		{section: "SQL", name: "A", peer: "psql", ratio: "8× (7–9)"}, {section: "SQL", name: "B", peer: "sqlite3", ratio: "~0.5× (0.4–1)"},
		{section: "SQL", name: "C", peer: "insert", ratio: "0.1× (0.1–0.1)"},
	})
	if !strings.HasSuffix(got, "| 2 | 2 | 0.5 (B) |\n") {
		t.Errorf("got:\n%s", got)
	}
}

func TestEveryPackageHasASection(t *testing.T) {
	for _, file := range must(filepath.Glob("../*/*_test.go")) {
		if _, err := choose([]string{filepath.Base(filepath.Dir(file))}); err != nil && filepath.Dir(file) != filepath.Join("..", "report") {
			t.Errorf("%s is in no section; add one to sections.go", file)
		}
	}
}

func TestOverall(t *testing.T) {
	taken := parse([]byte(steady("Jobs/A"+us, 10) + steady("Jobs/A/impl=peer", 80) + steady("Jobs/A"+us+"-small", 99) +
		steady("Jobs/B"+us, 40) + steady("Jobs/B/impl=peer", 20) + steady("Other"+us, 90) + steady("Other/impl=peer", 1)))
	got := table(section{overall: []target{{"Jobs/.*" + us, "peer", 1.5, 3}}}.pairs(taken))
	const want = `| Jobs geometric mean | 20 ns ±0% | peer | 40 ns ±0% | 2× (2–2) | 1.5× | 3× missed |  |  |  |
| Jobs worst case: B | 40 ns ±0% | peer | 20 ns ±0% | 0.5× (0.5–0.5) |  |  |  |  |  |
`
	if !strings.HasSuffix(got, want) {
		t.Errorf("got:\n%swant at the end:\n%s", got, want)
	}
}
