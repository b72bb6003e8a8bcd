package tables_test

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"strconv"
)

func groupsBy[K comparable](size int, key func(observation) K) iter.Seq[[]observation] {
	return grouped(observations(size), key, func(group *[]observation, o observation) { *group = append(*group, o) })
}

// statistic spells NaN, which comes of too few different numbers, as null.
func statistic(value float64) string {
	if math.IsNaN(value) {
		return ""
	}
	return strconv.FormatFloat(value, 'f', -1, 64)
}

func answerMedian(size int) iter.Seq[[]string] {
	groups := groupsBy(size, func(o observation) [2]int32 { return [2]int32{o.id4, o.id5} })
	return mapped(groups, func(group []observation) []string {
		slices.SortFunc(group, func(a, b observation) int { return cmp.Compare(a.v3, b.v3) })
		n := len(group)
		middles := int64(group[(n-1)/2].v3) + int64(group[n/2].v3)
		var sum int64
		for _, o := range group {
			sum += int64(o.v3)
		}
		var squares float64
		for _, o := range group {
			distance := float64(o.v3) - float64(sum)/float64(n)
			squares += distance * distance
		}
		deviation := math.Sqrt(squares/float64(n-1)) / 1e6
		return []string{whole(group[0].id4), whole(group[0].id5), scaled(middles*5, 1e7), statistic(deviation)}
	})
}

func answerTopTwo(size int) iter.Seq[[]string] {
	var top []observation
	for group := range groupsBy(size, func(o observation) int32 { return o.id6 }) {
		slices.SortFunc(group, func(a, b observation) int { return cmp.Compare(b.v3, a.v3) })
		top = append(top, group[:min(len(group), 2)]...)
	}
	return mapped(slices.Values(top), func(o observation) []string { return []string{whole(o.id6), scaled(int64(o.v3), 1e6)} })
}

func answerCorrelation(size int) iter.Seq[[]string] {
	groups := groupsBy(size, func(o observation) [2]int32 { return [2]int32{o.id2, o.id4} })
	return mapped(groups, func(group []observation) []string {
		var x, y, xx, yy, xy int64
		for _, o := range group {
			v1, v2 := int64(o.v1), int64(o.v2)
			x, y = x+v1, y+v2
			xx, yy, xy = xx+v1*v1, yy+v2*v2, xy+v1*v2
		}
		n := int64(len(group))
		r := float64(n*xy-x*y) / math.Sqrt(float64(n*xx-x*x)*float64(n*yy-y*y))
		return []string{shortID(group[0].id2), whole(group[0].id4), statistic(r)}
	})
}

func answerRunningTotal(size int) iter.Seq[[]string] {
	type entry struct {
		id3, id6, v3 int32
		total        int64
	}
	entries, groups := make([]*entry, 0, size), map[int32][]*entry{}
	for o := range observations(size) {
		e := &entry{id3: o.id3, id6: o.id6, v3: o.v3}
		entries, groups[o.id6] = append(entries, e), append(groups[o.id6], e)
	}
	for _, group := range groups {
		slices.SortStableFunc(group, func(a, b *entry) int { return int(cmp.Or(a.id3-b.id3, a.v3-b.v3)) })
		var total int64
		for _, e := range group {
			total += int64(e.v3)
			e.total = total
		}
	}
	return mapped(slices.Values(entries), func(e *entry) []string {
		return []string{longID(e.id3), whole(e.id6), scaled(int64(e.v3), 1e6), scaled(e.total, 1e6)}
	})
}

func (s side) answer(keepUnmatched bool) answer {
	return func(size int) iter.Seq[[]string] {
		matches := map[joinKey][]member{}
		for key, m := range s.rows(size) {
			matches[key] = append(matches[key], m)
		}
		return func(yield func([]string) bool) {
			for o := range observations(size) {
				with := func(name, weight string) []string {
					return []string{whole(o.id4), whole(o.id5), whole(o.id6), scaled(int64(o.v3), 1e6), name, weight}
				}
				members := matches[s.keyOf(o)]
				if members == nil && keepUnmatched && !yield(with("", "")) {
					return
				}
				for _, m := range members {
					if added := m.cells(); !yield(with(added[1], added[2])) {
						return
					}
				}
			}
		}
	}
}
