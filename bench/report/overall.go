package main

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// pairs returns the rows of the section's table.
func (s section) pairs(taken samples) []pair {
	cases := pairUp(taken, s.targets)
	all := slices.Clone(cases)
	for _, t := range s.overall {
		all = append(all, t.sumUp(cases)...)
	}
	return all
}

// sumUp returns the geometric mean of the cases that the target matches, and the worst of them.
func (t target) sumUp(cases []pair) []pair {
	cases = slices.DeleteFunc(slices.Clone(cases), func(p pair) bool { return p.peer == "" || t.peerOf(p.name) != p.peer })
	if len(cases) < 2 {
		return nil
	}
	family, _, _ := strings.Cut(cases[0].name, "/")
	ours, theirs := family+"/geometric mean"+us, family+"/geometric mean/impl="+t.peer
	means := samples{values: map[string]figures{
		ours:   geometricMeans(cases, func(p pair) figures { return p.ours }),
		theirs: geometricMeans(cases, func(p pair) figures { return p.theirs }),
	}}

	worst := slices.MinFunc(cases, func(a, b pair) int { return cmp.Compare(a.ratio.Center, b.ratio.Center) })
	name := strings.Replace(caseOf(worst.name), "/", "/worst case: ", 1)
	worst.name, worst.peer = name+us, name+"/impl="+t.peer
	worst.floor, worst.goal = 0, 0 // its own row counts them
	return []pair{means.pair(ours, theirs, t.floor, t.goal), worst}
}

// geometricMeans has one side's mean time for each round.
func geometricMeans(cases []pair, side func(pair) figures) figures {
	means := slices.Repeat([]float64{1}, len(side(cases[0])["ns/op"]))
	for _, p := range cases {
		times := side(p)["ns/op"]
		means = means[:min(len(means), len(times))]
		for round := range means {
			means[round] *= math.Pow(times[round], 1/float64(len(cases)))
		}
	}
	return figures{"ns/op": means}
}
