package template

import (
	"testing"

	"github.com/millrace/millrace/internal/spec/yamlnode"
)

const amounts = `{
 "rows": [{"v": 12345678901234567.89}, {"v": 20.00}, {"v": 12345678901234567890123}],
 "row": {"p": 1234567.50, "one": 1.0, "zero": 0.00, "list": [2.50, 1.50], "mixed": [1, 1.0, 0.50], "map": {"a": 1.0}}
}`

func wantResults(t *testing.T, cases map[string]string) {
	t.Helper()
	values, err := yamlnode.DecodeJSON([]byte(amounts))
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range cases {
		e, err := CompileExpr(text, Only("row", "rows"))
		if err != nil {
			t.Errorf("%s: %v", text, err)
			continue
		}
		value, err := e.Eval(t.Context(), Values(values.(map[string]any)))
		if got := string(yamlnode.FromValue(value, yamlnode.Pos{}).AppendJSON(nil)); err != nil || got != want {
			t.Errorf("%s = %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestANumberThatIsPassedOnKeepsItsDigits(t *testing.T) {
	wantResults(t, map[string]string{
		`rows.map(r, r.v)`:                                      `[12345678901234567.89,20.00,12345678901234567890123]`,
		`rows.filter(r, r.v < 21)`:                              `[{"v":20.00}]`,
		`rows.sortBy(r, r.v).map(r, string(r.v))`:               `["20.00","12345678901234567.89","12345678901234567890123"]`,
		`'p=' + string(row.p)`:                                  `"p=1234567.50"`,
		`row.p > 1 ? row.p : null`:                              `1234567.50`,
		`{'a': [row.p, dyn(row.one)]}`:                          `{"a":[1234567.50,1.0]}`,
		`{row.p: row.one}`:                                      `{"1234567.50":1.0}`,
		`row.list[row.one]`:                                     `1.50`,
		`row.list + row.list.reverse().slice(0, 1) + [row.one]`: `[2.50,1.50,1.50,1.0]`,
		`[row.?p.orValue(0), row.?no.orValue(row.one), row.list[?0], row.list.last()]`: `[1234567.50,1.0,2.50,1.50]`,
		`(row.list + [2.0, 0.5]).sort()`:                                               `[0.5,1.50,2,2.50]`,
		`row.mixed.distinct()`:                                                         `[1,0.50]`,
		`[math.least(2, row.one), math.greatest(row.list), math.least(row.mixed), math.greatest(row.one, 2, 3) + 1]`: `[1.0,2.50,0.50,4]`,
		`json.encode({'a': row.list + [3]})`: `"{\"a\":[2.50,1.50,3]}"`,
	})
}

func TestANumberWithDigitsComputesAsADouble(t *testing.T) {
	wantResults(t, map[string]string{
		`[row.p + 1, 2 * row.p, -row.p, row.p % 2, row.p / row.one, double(row.p)]`:                         `[1234568.5,2469135,-1234567.5,1.5,1234567.5,1234567.5]`,
		`[int(row.p), math.ceil(row.p), math.abs(row.one)]`:                                                 `[1234567,1234568,1]`,
		`[1 == row.one, 1.0 == row.one, row.one == 1, 2 > row.one, 0.5 < row.one, 1 != row.one]`:            `[true,true,true,true,true,false]`,
		`[[2.5, 1.5] == row.list, row.list == [2.5, 1.5], {'a': 1} == row.map, optional.of(1) == row.?one]`: `[true,true,true,true]`,
		`[1.5 in row.list, row.one in [1, 2], {'a': 1} in [row.map], 'a' in row.map, 7 in row.list]`:        `[true,true,true,true,false]`,
		`[row.list.hasAny([1.5]), [1.5, 2.5].hasAll(row.list), type(row.p) == double]`:                      `[true,true,true]`,
		`[{1: 'a'}[row.one], {row.p: 'b'}[row.p], {row.p: 'c'}[1234567.5]]`:                                 `["a","b","c"]`,
		`[{'a': 1}, row.map].distinct()`:                                                                    `[{"a":1}]`,
		`[3, 1].sort().map(n, n * 2 + row.mixed[n - n])`:                                                    `[3,7]`,
		`optional.ofNonZeroValue(row.zero).hasValue()`:                                                      `false`,
		`'%.1f %s'.format([row.p, row.list])`:                                                               `"1234567.5 [2.5, 1.5]"`,
	})
}
