package main

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

const (
	tableHead = "| Case | Ours | Against | Its time | Ratio | Floor | Goal | Bytes | Allocations | Ours also |\n|---|--:|---|--:|--:|--:|--:|--:|--:|---|\n"
	tie       = "~"
	missed    = " missed"
	peakRSS   = "peak-RSS-MB"
)

// The first of these that a benchmark reports is shown.
var (
	byteUnits  = []string{peakRSS, "B/step", "B/event", "B/op"}
	allocUnits = []string{"allocs/step", "allocs/event", "allocs/op"}
)

func table(pairs []pair) string {
	text := tableHead
	for i, p := range pairs {
		name, ours, also := label(p.name), timing(p.ours[p.unit], p.unit), p.otherFigures()
		if i > 0 && pairs[i-1].name == p.name {
			name, ours, also = "", "", ""
		}
		var theirs, ratio string
		if p.peer != "" {
			theirs, ratio = timing(p.theirs[p.unit], p.unit), p.ratioText()
		}
		floor, goal := times(p.floor), times(p.goal)
		if p.misses(p.floor) {
			floor = "**" + floor + missed + "**"
		}
		if p.misses(p.goal) {
			goal += missed
		}
		text += line(name, ours, p.peerLabel(), theirs, ratio, floor, goal, p.bothSides(byteUnits), p.bothSides(allocUnits), also)
	}
	return text
}

func line(cells ...string) string { return "| " + strings.Join(cells, " | ") + " |\n" }

func (p pair) ratioText() string {
	text := times(p.ratio.Center)
	if math.IsInf(p.ratio.Hi, 0) { // too few rounds, as -bench allows
		return text
	}
	if p.tied() {
		text = tie + text
	}
	return fmt.Sprintf("%s (%s–%s)", text, short(p.ratio.Lo), short(p.ratio.Hi))
}

func timing(values []float64, unit string) string {
	summary := summarize(values)
	return scaled(summary.Center, "ns", "µs", "ms", "s") + strings.TrimSuffix(unit[len("ns"):], "/op") + " ±" + summary.PctRangeString()
}

// bothSides gives our figure and then the peer's.
func (p pair) bothSides(units []string) string {
	i := slices.IndexFunc(units, func(unit string) bool { return p.ours[unit] != nil })
	if i < 0 {
		return ""
	}
	var sides []string
	unit := units[i]
	for _, side := range []figures{p.ours, p.theirs} {
		switch value := median(side[unit]); {
		case side[unit] == nil:
		case unit == peakRSS:
			sides = append(sides, size(value*1e6))
		case strings.HasPrefix(unit, "B/"):
			sides = append(sides, size(value))
		default:
			sides = append(sides, count(value))
		}
	}
	text := strings.Join(sides, " / ")
	if _, per, _ := strings.Cut(unit, "/"); unit == peakRSS {
		text += " peak"
	} else if per != "op" {
		text += " per " + per
	}
	return text
}

func (p pair) otherFigures() string {
	var texts []string
	for _, unit := range slices.Sorted(maps.Keys(p.ours)) {
		if !strings.HasPrefix(unit, "ns/") && !slices.Contains(byteUnits, unit) && !slices.Contains(allocUnits, unit) {
			texts = append(texts, count(median(p.ours[unit]))+" "+unit)
		}
	}
	return strings.Join(texts, ", ")
}

func times(ratio float64) string {
	if ratio == 0 {
		return ""
	}
	return short(ratio) + "×"
}

func short(value float64) string { return digits(value, 3) }

func digits(value float64, n int) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', n, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

func size(bytes float64) string { return scaled(bytes, "B", "kB", "MB", "GB") }

func count(n float64) string { return strings.ReplaceAll(scaled(n, "", "k", "M"), " ", "") }

// scaled picks among units that are each a thousand of the one before.
func scaled(value float64, units ...string) string {
	for ; value >= 999.5 && len(units) > 1; units = units[1:] {
		value /= 1000
	}
	return short(value) + " " + units[0]
}
