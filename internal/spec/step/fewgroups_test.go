package step_test

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
)

// Tables whose keys are a few computed or stored integers are added up by key before they meet
// the groups, but only while that gives the same sums.
func TestSumsOfFewGroupsAreExactWhateverComesLater(t *testing.T) {
	const rows = 120_000
	small := func(r *rand.Rand, _ int) string { return fmt.Sprint(r.IntN(2000) - 900) }
	later := func(term string) func(*rand.Rand, int) string {
		return func(r *rand.Rand, row int) string {
			if row > rows/2 {
				return term
			}
			return small(r, row)
		}
	}
	for name, term := range map[string]func(*rand.Rand, int) string{
		"integers":       small,
		"then cents":     later("0.25"),
		"then nulls":     later(""),
		"then long ones": later("9000000000000000001"),
		"after a sum that is nearly full": func(_ *rand.Rand, row int) string {
			if row == 0 {
				return "9220000000000000000"
			}
			return "4000000000001"
		},
	} {
		t.Run(name, func(t *testing.T) {
			type group struct {
				key         string
				rows, terms int
				sum         big.Rat
			}
			var groups []*group
			byKey, r := map[string]*group{}, rand.New(rand.NewPCG(1, 2))
			var in strings.Builder
			in.WriteString("k,v\n")
			for row := range rows {
				key, cell := fmt.Sprint(r.IntN(3+row/10_000)), term(r, row) // new keys keep coming
				if row > 0 && r.IntN(9) == 0 {
					cell = ""
				}
				fmt.Fprintf(&in, "%s,%s\n", key, cell)
				if byKey[key] == nil {
					byKey[key] = &group{key: key}
					groups = append(groups, byKey[key])
				}
				g := byKey[key]
				g.rows++
				if value, isNumber := new(big.Rat).SetString(cell); isNumber {
					g.sum.Add(&g.sum, value)
					g.terms++
				}
			}
			want := "k,total,rows,terms\n"
			for _, g := range groups {
				total := strings.TrimSuffix(strings.TrimRight(g.sum.FloatString(2), "0"), ".")
				if g.terms == 0 {
					total = ""
				}
				want += fmt.Sprintf("%s,%s,%d,%d\n", g.key, total, g.rows, g.terms)
			}

			b := newBench(t, files{"in": in.String()})
			b.mustRun(`from: {csv: in}, to: {csv: out}, stages: [{set: {k: k + 0}},
				{aggregate: {by: k, values: {total: sum(v), rows: count(), terms: count(v)}}}]`)
			wantText(t, b.read("out"), want)
		})
	}
}
