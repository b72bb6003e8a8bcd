package main

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	summaryBegin = "<!-- make bench writes this table -->\n"
	summaryEnd   = "<!-- end of the table -->\n"
)

// A summedSuite is some rows of one section, which the top of the page and the README sum up.
type summedSuite struct {
	work, section string
	cases, peers  string // patterns for the whole of a row's name and of its peer
	rival         string
}

var summedSuites = []summedSuite{
	{"Map and filter in Go, with callbacks that do next to nothing", "Streams", "MapFilter", "loop", "a hand-written loop"},
	{"Pipelines in Go", "Streams", ".*", "channels", "goroutines and channels"},
	{"Pipelines in Go", "Streams", "[^C].*|CachedMap|ClosedBreaker", "kitsune", "go-kitsune v0.2.0"},
	{"Group, sort, dedupe and look up 5,000,000 CSV rows", "Tables", "Questions \\w+", "duckdb", "DuckDB"},
	{"Group, sort, dedupe and look up 5,000,000 CSV rows", "Tables", "Questions \\w+", "polars", "Polars"},
	{"Joins, medians and running totals", "Joins and reports", ".*", "duckdb", "DuckDB"},
	{"Read and write Parquet", "Parquet, Excel and S3", "Parquet .*", "duckdb", "DuckDB"},
	{"Load 1,000,000 rows into PostgreSQL, MariaDB and SQLite", "SQL", ".*", "psql|mariadb|sqlite3", "each one's own loader"},
	{"Durable steps, functions and queues", "Workflows", ".*", "dbos", "DBOS on SQLite, which never syncs"},
}

func whole(pattern string) *regexp.Regexp { return regexp.MustCompile("^(?:" + pattern + ")$") }

func (s summedSuite) has(r row) bool {
	return r.section == s.section && whole(s.cases).MatchString(r.name) && whole(s.peers).MatchString(r.peer)
}

func (r row) median() float64 {
	figure, _, _ := strings.Cut(strings.TrimPrefix(r.ratio, tie), "×")
	ratio, _ := strconv.ParseFloat(figure, 64) // table has written it
	return ratio
}

// summary gives the geometric mean of each suite's median ratios, and the lowest of them.
func summary(rows []row) string {
	text := "| Work | Beside | Cases | Times as fast: geometric mean | Worst case |\n|---|---|--:|--:|---|\n"
	last := ""
	for _, s := range summedSuites {
		cases := slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return !s.has(r) })
		if len(cases) == 0 {
			continue
		}
		logs := 0.0
		for _, r := range cases {
			logs += math.Log(r.median())
		}
		worst := slices.MinFunc(cases, func(a, b row) int { return cmp.Compare(a.median(), b.median()) })
		worstText := fmt.Sprintf("%s (%s)", digits(worst.median(), 2), worst.name)
		if len(cases) == 1 {
			worstText = ""
		}
		work := s.work
		if work == last {
			work = ""
		}
		last = s.work
		text += line(work, s.rival, strconv.Itoa(len(cases)), digits(math.Exp(logs/float64(len(cases))), 2), worstText)
	}
	return text
}

// withSummary puts the table between the marks of a page.
func withSummary(page string, rows []row) (string, error) {
	before, rest, _ := strings.Cut(page, summaryBegin)
	_, after, found := strings.Cut(rest, summaryEnd)
	if !found {
		return "", fmt.Errorf("there is no place for the summary; add these lines, and run `make bench-render`:\n%s%s", summaryBegin, summaryEnd)
	}
	return before + summaryBegin + "\n" + summary(rows) + "\n" + summaryEnd + after, nil
}
