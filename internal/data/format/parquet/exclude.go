package parquet

import (
	"strings"

	meta "github.com/parquet-go/parquet-go/format"

	"github.com/millrace/millrace/internal/data/batch"
)

// excludes reports whether a row group's statistics show that each of its rows would be dropped, and none be bad.
func (g *grid) excludes(r *groupInfo) bool {
	options := g.file.Options
	if options.NullValues != nil {
		return false
	}
	for _, c := range g.columns {
		if options.MayRefuse(c.name) {
			return false
		}
	}
	excluded := false
	for _, bound := range options.Needs.Bounds {
		slot, err := g.shape.Find(bound.Column)
		if err != nil || slot >= len(g.columns) || !g.columns[slot].isFlat() || options.Declared(bound.Column) != "" {
			return false
		}
		c := g.columns[slot]
		stats := &r.Columns[c.first].MetaData.Statistics
		mayHold, isSafe := c.leaves[0].judge(stats, bound)
		switch {
		case !isSafe:
			return false
		case !mayHold && stats.NullCount == 0:
			return true
		}
		// A null makes the test unknown rather than false, so its later parts are still tried on that row.
		excluded = excluded || !mayHold
	}
	return excluded && options.Needs.OnlyBounds
}

// judge reports whether any value may be within the bound, and whether each can surely be compared with it.
func (s *scalar) judge(stats *meta.Statistics, bound batch.Bound) (mayHold, isSafe bool) {
	switch {
	case s.Class == batch.TextClass && bound.Value.IsText():
		if stats.MinValue == nil || stats.MaxValue == nil || !ordersAsBytes(bound) {
			return true, true
		}
		low, high := strings.Compare(string(stats.MinValue), bound.Value.S), strings.Compare(string(stats.MaxValue), bound.Value.S)
		return overlaps(bound, low, high), true
	case s.Class == batch.IntClass || s.Class == batch.DecimalClass:
		isSafe = bound.Value.IsNumber()
	case s.isTime() && s.isInteger():
		isSafe = bound.Value.IsText() || bound.Value.Kind == batch.Time
	}
	// The statistics of floats leave NaN out, which cannot be compared.
	if !isSafe {
		return true, false
	}
	least, most := stats.MinValue, stats.MaxValue
	if least == nil && s.isInteger() && !s.Unsigned { // the older fields order all else wrongly
		least, most = stats.Min, stats.Max
	}
	low, hasLow := s.compare(least, bound.Value)
	high, hasHigh := s.compare(most, bound.Value)
	return overlaps(bound, low, high), hasLow && hasHigh
}

func (s *scalar) compare(raw []byte, with batch.Value) (order int, ok bool) {
	if len(raw) == 0 || s.width > 0 && len(raw) != s.width {
		return 0, false
	}
	v := s.value(string(raw), new(batch.Space))
	order, err := batch.Compare(v, with)
	return order, err == nil && !v.IsText()
}

// overlaps takes how the least and the greatest value compare with that of the bound.
func overlaps(bound batch.Bound, low, high int) bool {
	return bound.Below && low < 0 || bound.Above && high > 0 || bound.Equal && low <= 0 && high >= 0
}

// ordersAsBytes reports whether no text compares otherwise with the bound once its accents are composed.
// That can turn a letter into one past ASCII, and three signs into K, a semicolon and a backtick.
func ordersAsBytes(bound batch.Bound) bool {
	text := bound.Value.S
	if !bound.Below && !bound.Above {
		return batch.IsASCII(text) && !strings.ContainsAny(text, "K;`")
	}
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= ';' })
}
