package tables_test

import "fmt"

// A call gives a column, in both languages.
type call struct {
	column
	ours, sql string
}

var countShape = shape{7, 0}

var measuresInSQL = map[string]string{
	"count": "count(%s)", "count_distinct": "count(DISTINCT %s)", "sum": "sum(%s)", "mean": "avg(%s)",
	"min": "min(%s)", "max": "max(%s)", "first": "arg_min(%s, place)", "last": "arg_max(%s, place)",
}

// measure draws a call for aggregate, over or pivot.
func (p *pipeline) measure() call {
	if p.IntN(3) == 0 {
		return p.statistic()
	}
	t := p.number(p.IntN(3))
	c := column{p.newName(), exactKind, t.shape}
	name := oneOf(p.Rand, "count", "count_distinct", "sum", "sum", "sum", "mean", "min", "max", "first", "last")
	switch name {
	case "count", "count_distinct":
		c.shape = countShape
	case "mean":
		c.kind = floatKind
	case "sum":
		if c.before += countShape.before; !c.fits() {
			return p.measure()
		}
	}
	return call{c, name + "(" + t.ours + ")", fmt.Sprintf(measuresInSQL[name], t.sql)}
}

// statistic gives DuckDB floats, as it cuts a quantile of decimals to their scale.
func (p *pipeline) statistic() call {
	x := p.number(p.IntN(2))
	c := column{p.newName(), statisticKind, x.shape}
	switch name := oneOf(p.Rand, "median", "quantile", "stddev", "corr"); name {
	case "quantile":
		share := oneOf(p.Rand, "0", "0.1", "0.25", "0.333", "0.9", "1")
		return call{c, fmt.Sprintf("quantile(%s, %s)", x.ours, share), fmt.Sprintf("quantile_cont(%s::DOUBLE, %s)", x.sql, share)}
	case "corr":
		y := p.number(0)
		c.shape = shape{before: 1}
		return call{c, fmt.Sprintf("corr(%s, %s)", x.ours, y.ours), fmt.Sprintf("corr(%s::DOUBLE, %s::DOUBLE)", x.sql, y.sql)}
	default:
		return call{c, name + "(" + x.ours + ")", name + "(" + x.sql + "::DOUBLE)"}
	}
}
