package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const (
	headlinesBegin = "<!-- make bench writes this table -->\n"
	headlinesEnd   = "<!-- end of the table -->\n"
)

type rival struct{ impl, name string }

var tableRivals = []rival{{"miller", "Miller"}, {"duckdb", "DuckDB"}}

// headlines are the rows that the README repeats.
var headlines = []struct {
	work, name string
	rivals     []rival
}{
	{"Map and filter 1,000,000 items in Go", "MapFilter", []rival{
		{"loop", "a hand-written loop"}, {"channels", "goroutines and channels"}, {"kitsune", "go-kitsune v0.2.0"},
	}},
	{"Filter and sum 3,000,000 CSV rows, checkpoints on", "Tables Aggregate", tableRivals},
	{"The same rows to JSON Lines", "Tables ToJSONL", tableRivals},
	{"Fifteen jobs on 5,000,000 CSV rows (groups, sorts, lookups), geometric mean", "Questions geometric mean", []rival{{"duckdb", "DuckDB"}, {"polars", "Polars"}}},
	{"Copy 1,000,000 rows between PostgreSQL databases", "PostgresToPostgres", []rival{{"psql", "`COPY` piped through psql"}}},
	{"100 durable runs of 10 steps at once, synced", "Durable Chain10x100, synced", []rival{{"dbos", "DBOS on SQLite, which does not sync"}}},
}

func withHeadlines(readme string, rows []row) (string, error) {
	before, rest, _ := strings.Cut(readme, headlinesBegin)
	_, after, found := strings.Cut(rest, headlinesEnd)
	if !found {
		return "", fmt.Errorf("README.md has no place for the headline table; add these lines, and run `make bench-render`:\n%s%s", headlinesBegin, headlinesEnd)
	}
	text := "| Work | Millrace is |\n|---|---|\n"
	for _, h := range headlines {
		var claims []string
		for _, rival := range h.rivals {
			i := slices.IndexFunc(rows, func(r row) bool { return r.name == h.name && r.peer == rival.impl })
			if i < 0 {
				return "", fmt.Errorf("the README repeats %q against %s, which the report lacks; measure its section", h.name, rival.impl)
			}
			figure, _, _ := strings.Cut(rows[i].ratio, "×")
			if strings.HasPrefix(figure, tie) {
				claims = append(claims, "level with "+rival.name)
				continue
			}
			ratio, err := strconv.ParseFloat(figure, 64)
			if err != nil {
				return "", fmt.Errorf("the report's ratio for %q: %w", h.name, err)
			}
			claims = append(claims, digits(ratio, 2)+" times as fast as "+rival.name)
		}
		text += line(h.work, strings.Join(claims, ", "))
	}
	return before + headlinesBegin + "\n" + text + "\n" + headlinesEnd + after, nil
}
