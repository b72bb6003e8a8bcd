package tables_test

import (
	"cmp"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"
)

// An answer gives the rows that are due for a table of some size, in the order that Millrace documents.
// It comes from the generator and not from the file, and its sums are of integers.
type answer func(size int) iter.Seq[[]string]

// mapped leaves out the rows for which spell gives nil.
func mapped[R any](rows iter.Seq[R], spell func(R) []string) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		for row := range rows {
			if cells := spell(row); cells != nil && !yield(cells) {
				return
			}
		}
	}
}

// grouped folds the rows of each key, and lists the groups in order of first sight.
func grouped[R, G any, K comparable](rows iter.Seq[R], key func(R) K, add func(*G, R)) iter.Seq[G] {
	places := map[K]int{}
	var groups []G
	for row := range rows {
		place, seen := places[key(row)]
		if !seen {
			place, places[key(row)] = len(groups), len(groups)
			groups = append(groups, *new(G))
		}
		add(&groups[place], row)
	}
	return slices.Values(groups)
}

// totals has all that any question asks of a group of observations.
type totals struct {
	first             observation
	maxV1, minV2      int32
	count, v1, v2, v3 int64
}

func (t *totals) add(o observation) {
	if t.count == 0 {
		t.first, t.minV2 = o, o.v2
	}
	t.maxV1, t.minV2 = max(t.maxV1, o.v1), min(t.minV2, o.v2)
	t.count, t.v1, t.v2, t.v3 = t.count+1, t.v1+int64(o.v1), t.v2+int64(o.v2), t.v3+int64(o.v3)
}

func (t totals) mean(sum, unit int64) string {
	return strconv.FormatFloat(float64(sum)/float64(t.count*unit), 'f', -1, 64)
}

func totalsBy[K comparable](key func(observation) K, spell func(totals) []string) answer {
	return func(size int) iter.Seq[[]string] {
		return mapped(grouped(observations(size), key, (*totals).add), spell)
	}
}

var (
	answerQ1 = totalsBy(func(o observation) int32 { return o.id1 }, func(t totals) []string {
		return []string{shortID(t.first.id1), whole(t.v1)}
	})
	answerQ2 = totalsBy(func(o observation) [2]int32 { return [2]int32{o.id1, o.id2} }, func(t totals) []string {
		return []string{shortID(t.first.id1), shortID(t.first.id2), whole(t.v1)}
	})
	answerQ3 = totalsBy(func(o observation) int32 { return o.id3 }, func(t totals) []string {
		return []string{longID(t.first.id3), whole(t.v1), t.mean(t.v3, 1e6)}
	})
	answerQ4 = totalsBy(func(o observation) int32 { return o.id4 }, func(t totals) []string {
		return []string{whole(t.first.id4), t.mean(t.v1, 1), t.mean(t.v2, 1), t.mean(t.v3, 1e6)}
	})
	answerQ5 = totalsBy(func(o observation) int32 { return o.id6 }, func(t totals) []string {
		return []string{whole(t.first.id6), whole(t.v1), whole(t.v2), scaled(t.v3, 1e6)}
	})
	answerQ7 = totalsBy(func(o observation) int32 { return o.id3 }, func(t totals) []string {
		return []string{longID(t.first.id3), whole(t.maxV1 - t.minV2)}
	})
	answerQ10 = totalsBy(func(o observation) [6]int32 { return [6]int32{o.id1, o.id2, o.id3, o.id4, o.id5, o.id6} },
		func(t totals) []string { return append(t.first.cells()[:6], scaled(t.v3, 1e6), whole(t.count)) })
	answerDedupe = totalsBy(func(o observation) [2]int32 { return [2]int32{o.id3, o.id4} }, func(t totals) []string {
		return t.first.cells()
	})
)

func answerSort(size int) iter.Seq[[]string] {
	type numbered struct {
		observation
		place int
	}
	// Row numbers make the sort stable, at a fraction of the cost of a stable sort.
	rows := make([]numbered, 0, size)
	for o := range observations(size) {
		rows = append(rows, numbered{o, len(rows)})
	}
	slices.SortFunc(rows, func(a, b numbered) int { return cmp.Or(int(a.id3-b.id3), int(b.v3-a.v3), a.place-b.place) })
	return mapped(slices.Values(rows), numbered.cells)
}

func answerTop(size int) iter.Seq[[]string] {
	var top []observation
	for o := range observations(size) {
		if len(top) < 10 || o.v3 > top[9].v3 {
			top = append(top, o)
			slices.SortStableFunc(top, func(a, b observation) int { return cmp.Compare(b.v3, a.v3) })
			top = top[:min(len(top), 10)]
		}
	}
	return mapped(slices.Values(top), observation.cells)
}

func answerLookup(size int) iter.Seq[[]string] {
	return mapped(observations(size), func(o observation) []string { return append(o.cells(), member(o.id6).cells()[1:]...) })
}

func answerText(size int) iter.Seq[[]string] {
	return mapped(visits(size), func(v visit) []string {
		if !strings.Contains(strings.ToLower(v.comment), "refund") {
			return nil
		}
		return []string{
			whole(v.id), strings.ToUpper(v.country), whole(len([]rune(v.comment))), strings.ReplaceAll(v.comment, ",", ";"),
		}
	})
}

func answerDate(size int) iter.Seq[[]string] {
	return mapped(visits(size), func(v visit) []string {
		if v.seen.Month() != time.March {
			return nil
		}
		return []string{whole(v.id), v.visitor, v.amount()}
	})
}

func answerDistinct(size int) iter.Seq[[]string] {
	type audience struct {
		country  string
		visitors map[string]bool
	}
	groups := grouped(visits(size), func(v visit) string { return v.country }, func(a *audience, v visit) {
		if a.visitors == nil {
			*a = audience{v.country, map[string]bool{}}
		}
		if v.visitor != "" {
			a.visitors[v.visitor] = true
		}
	})
	return mapped(groups, func(a audience) []string { return []string{a.country, whole(len(a.visitors))} })
}

func answerSkewed(size int) iter.Seq[[]string] {
	type spending struct {
		visitor       string
		cents, visits int64
	}
	groups := grouped(visits(size), func(v visit) string { return v.visitor }, func(s *spending, v visit) {
		*s = spending{v.visitor, s.cents + v.cents, s.visits + 1}
	})
	return mapped(groups, func(s spending) []string {
		if s.cents == 0 {
			return []string{s.visitor, "", whole(s.visits)}
		}
		return []string{s.visitor, scaled(s.cents, 100), whole(s.visits)}
	})
}
