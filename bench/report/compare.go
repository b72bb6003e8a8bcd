package main

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/perf/benchfmt"
)

// samples has the values of each benchmark by unit, one for each round.
type samples struct {
	names  []string // in the order of the first round
	values map[string]map[string][]float64
	cpu    string
}

var procsSuffix = regexp.MustCompile(`-\d+$`)

func parse(printed []byte) samples {
	s := samples{values: map[string]map[string][]float64{}}
	for reader := benchfmt.NewReader(bytes.NewReader(printed), ""); reader.Scan(); {
		result, ok := reader.Result().(*benchfmt.Result)
		if !ok {
			continue
		}
		name := procsSuffix.ReplaceAllString(result.Name.String(), "")
		if s.values[name] == nil {
			s.names, s.values[name] = append(s.names, name), map[string][]float64{}
		}
		for _, v := range result.Values {
			if v.OrigUnit != "" {
				v.Value, v.Unit = v.OrigValue, v.OrigUnit
			}
			s.values[name][v.Unit] = append(s.values[name][v.Unit], v.Value)
		}
		s.cpu = result.GetConfig("cpu")
	}
	return s
}

// A comparison is one of our benchmarks beside another, or alone.
type comparison struct {
	ours, peer  string
	values      map[string][]float64 // ours
	unit        string
	peerTime    float64
	ratios      []float64 // the peer's time over ours, sorted
	floor, goal float64
}

var ourImpl = regexp.MustCompile(`/impl=(millrace|memory|relaxed|synced|replay)`)

// compare pairs the benchmarks that a target names, and then each peer that
// none names with the first of ours in its case.
func compare(s samples, targets []target) (all []comparison) {
	for _, name := range s.names {
		if !ourImpl.MatchString(name) {
			continue
		}
		before := len(all)
		for _, t := range targets {
			pattern := regexp.MustCompile("^" + t.ours + "$")
			if !pattern.MatchString(name) {
				continue
			}
			peer := pattern.ReplaceAllString(name, t.peer)
			if !strings.Contains(peer, "/") {
				peer = caseOf(name) + "/impl=" + peer
			}
			if s.values[peer] != nil {
				all = append(all, s.pair(name, peer, t.floor, t.goal))
			}
		}
		for _, peer := range s.names {
			if caseOf(peer) == caseOf(name) && !ourImpl.MatchString(peer) && !slices.ContainsFunc(all, func(c comparison) bool { return c.peer == peer }) {
				all = append(all, s.pair(name, peer, 0, 0))
			}
		}
		if len(all) == before {
			all = append(all, s.pair(name, "", 0, 0))
		}
	}
	return all
}

func caseOf(name string) string {
	before, _, _ := strings.Cut(name, "/impl=")
	return before
}

func (s samples) pair(ours, peer string, floor, goal float64) comparison {
	c := comparison{ours: ours, peer: peer, values: s.values[ours], unit: "ns/op", floor: floor, goal: goal}
	for _, unit := range []string{"ns/item", "ns/step"} {
		if c.values[unit] != nil && (peer == "" || s.values[peer][unit] != nil) {
			c.unit = unit
		}
	}
	theirs := s.values[peer][c.unit]
	for i := range min(len(theirs), len(c.values[c.unit])) {
		c.ratios = append(c.ratios, theirs[i]/c.values[c.unit][i])
	}
	slices.Sort(c.ratios)
	c.peerTime = median(theirs)
	return c
}

func median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}
