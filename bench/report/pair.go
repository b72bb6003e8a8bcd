package main

import (
	"regexp"
	"slices"
	"strings"

	"golang.org/x/perf/benchmath"
)

// A target sets a floor and a goal for the peer's time over ours.
type target struct {
	ours string // a pattern for the whole name
	// peer is another impl of the same case or, with a slash, a whole name. It may use the pattern's groups.
	peer        string
	floor, goal float64
}

// peerOf returns the name that a benchmark is held against, or "".
func (t target) peerOf(name string) string {
	pattern := regexp.MustCompile("^" + t.ours + "$")
	if !pattern.MatchString(name) {
		return ""
	}
	peer := pattern.ReplaceAllString(name, t.peer)
	if !strings.Contains(peer, "/") {
		peer = caseOf(name) + "/impl=" + peer
	}
	return peer
}

func (t target) applies(s samples) bool {
	return slices.ContainsFunc(s.names, func(name string) bool { return s.values[t.peerOf(name)] != nil })
}

// A pair is one of our benchmarks beside another, or alone.
type pair struct {
	name, peer   string
	ours, theirs figures
	unit         string            // of time
	ratio        benchmath.Summary // of the peer's time over ours, round by round
	floor, goal  float64
}

var ourImpl = regexp.MustCompile(`/impl=(millrace|memory|relaxed|synced|replay)`)

// pairUp pairs the benchmarks that a target names, and then each peer that
// none names with the first of ours in its case.
func pairUp(s samples, targets []target) (all []pair) {
	for _, name := range s.names {
		if !ourImpl.MatchString(name) {
			continue
		}
		before := len(all)
		for _, t := range targets {
			if peer := t.peerOf(name); s.values[peer] != nil {
				all = append(all, s.pair(name, peer, t.floor, t.goal))
			}
		}
		for _, peer := range s.names {
			if caseOf(peer) == caseOf(name) && !ourImpl.MatchString(peer) && !slices.ContainsFunc(all, func(p pair) bool { return p.peer == peer }) {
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

func (s samples) pair(name, peer string, floor, goal float64) pair {
	p := pair{name: name, peer: peer, ours: s.values[name], theirs: s.values[peer], unit: "ns/op", floor: floor, goal: goal}
	for _, unit := range []string{"ns/item", "ns/step", "ns/run"} {
		if p.ours[unit] != nil && (peer == "" || p.theirs[unit] != nil) {
			p.unit = unit
		}
	}
	ours, theirs := p.ours[p.unit], p.theirs[p.unit]
	ratios := make([]float64, min(len(ours), len(theirs)))
	for i := range ratios {
		ratios[i] = theirs[i] / ours[i]
	}
	p.ratio = summarize(ratios)
	return p
}

func (p pair) tied() bool { return !differ(p.ours[p.unit], p.theirs[p.unit]) }

func (p pair) misses(bar float64) bool { return p.ratio.Center < bar }

var plainNames = strings.NewReplacer("/impl=millrace-", ", ", "/impl=millrace", "", "/impl=", ", ", "/", " ")

func label(name string) string { return plainNames.Replace(name) }

func (p pair) peerLabel() string { return label(strings.TrimPrefix(p.peer, caseOf(p.name)+"/impl=")) }
