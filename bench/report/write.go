package main

import (
	"bytes"
	_ "embed"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

//go:embed method.md
var method string

func writeReport(path string) error {
	var tables bytes.Buffer
	var cpu string
	for _, section := range sections {
		printed, err := os.ReadFile(samplesPath(section.pkg))
		if err != nil {
			return fmt.Errorf("the report needs samples of %s; run it without naming packages: %w", section.pkg, err)
		}
		s := parse(printed)
		if len(s.names) == 0 {
			return fmt.Errorf("all benchmarks of %s were skipped; see README.md for what they need", section.pkg)
		}
		cpu = s.cpu
		fmt.Fprintf(&tables, "\n## %s\n\n%s Rounds: %d.\n\n", section.title, section.about, len(s.values[s.names[0]]["ns/op"]))
		if err := writeTable(&tables, compare(s, section.targets)); err != nil {
			return err
		}
	}
	setting := fmt.Sprintf("%s, %d cores, %s/%s, %s. Peers: %s.", strings.TrimSpace(cpu), runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, runtime.Version(), strings.Join(peerVersions(), "; "))
	return os.WriteFile(path, slices.Concat([]byte(method+"\n"+setting+"\n"), tables.Bytes()), 0o666)
}

func peerVersions() (versions []string) {
	for _, command := range [][]string{append([]string{"go", "list", "-m"}, peerModules...), {"mlr", "--version"}, {"duckdb", "--version"}, {"psql", "--version"}} {
		out, err := exec.Command(command[0], command[1:]...).Output()
		if err != nil {
			continue
		}
		for line := range strings.Lines(string(out)) {
			if line = strings.TrimPrefix(strings.TrimSpace(line), "github.com/"); command[0] == "duckdb" {
				line = "duckdb " + strings.Fields(line)[0]
			}
			versions = append(versions, line)
		}
	}
	return versions
}

func writeTable(w io.Writer, comparisons []comparison) error {
	table := "| Case | Ours | Against | Its time | Ratio | Floor | Goal | Ours also |\n|---|--:|---|--:|--:|--:|--:|---|\n"
	for i, c := range comparisons {
		name, ours, also := label(c.ours), duration(median(c.values[c.unit]))+strings.TrimSuffix(c.unit[2:], "/op"), c.otherFigures()
		if i > 0 && comparisons[i-1].ours == c.ours {
			name, ours, also = "", "", ""
		}
		var peer, theirs, ratio string
		if len(c.ratios) > 0 {
			peer, theirs = label(strings.TrimPrefix(c.peer, caseOf(c.ours)+"/impl=")), duration(c.peerTime)
			ratio = fmt.Sprintf("%s× (%s–%s)", short(median(c.ratios)), short(c.ratios[0]), short(c.ratios[len(c.ratios)-1]))
		}
		floor := times(c.floor)
		if median(c.ratios) < c.floor {
			floor = "**" + floor + " missed**"
		}
		table += "| " + strings.Join([]string{name, ours, peer, theirs, ratio, floor, times(c.goal), also}, " | ") + " |\n"
	}
	_, err := io.WriteString(w, table)
	return err
}

var plainNames = strings.NewReplacer("/impl=millrace-", ", ", "/impl=millrace", "", "/impl=", ", ", "/", " ")

func label(name string) string { return plainNames.Replace(name) }

func (c comparison) otherFigures() string {
	var figures []string
	for _, unit := range slices.Sorted(maps.Keys(c.values)) {
		value := median(c.values[unit])
		if !strings.HasPrefix(unit, "ns/") && (unit != "B/op" || value > 0) {
			figures = append(figures, short(value)+" "+unit)
		}
	}
	return strings.Join(figures, ", ")
}

func times(ratio float64) string {
	if ratio == 0 {
		return ""
	}
	return short(ratio) + "×"
}

// short keeps three digits.
func short(value float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 3, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

func duration(ns float64) string {
	for _, unit := range []string{"ns", "µs", "ms"} {
		if ns < 999.5 {
			return short(ns) + " " + unit
		}
		ns /= 1000
	}
	return short(ns) + " s"
}
