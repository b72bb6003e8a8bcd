package step_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
)

type sale struct {
	ID     int64     `parquet:"id"`
	Shop   *string   `parquet:"shop,optional,dict"`
	Till   int32     `parquet:"till,dict"`
	Month  string    `parquet:"month"`
	Price  *int64    `parquet:"price,optional,decimal(2:18)"`
	Weight float64   `parquet:"weight"`
	Sold   time.Time `parquet:"sold,timestamp(millisecond)"`
}

// someSales has ten row groups of a hundred rows, in which id, month, price and sold rise.
func someSales(t testing.TB) string {
	shops := []string{"Oslo", "Zu\u0308rich", "Zürich", "Bern", "Cork"}
	sales := make([]sale, 1000)
	for i := range sales {
		sales[i] = sale{
			ID: int64(i), Till: int32(i%7 - i/900), Month: fmt.Sprintf("2026-%02d", i/100+1), Weight: float64(i%13) / 8,
			Sold: time.Date(2026, 1, 1, i, 0, 0, 0, time.UTC),
		}
		if i%11 > 0 {
			sales[i].Shop = &shops[(i%3+i/400)%len(shops)]
		}
		if i%250 > 0 {
			sales[i].Price = new(int64(i - 500))
		}
	}
	return parquetOf(t, sales, parquet.MaxRowsPerRowGroup(100))
}

// ruined spoils the pages of some chunks, so that reading any of them is an error.
func ruined(t testing.TB, content string, isRuined func(group int, column string) bool) string {
	data := []byte(content)
	for group, r := range openParquet(t, content).Metadata().RowGroups {
		for _, c := range r.Columns {
			if isRuined(group, c.MetaData.PathInSchema[0]) {
				copy(data[c.MetaData.DataPageOffset:], strings.Repeat("\xff", 20))
			}
		}
	}
	return string(data)
}

func TestParquetColumnsThatAreNotUsedAreNotRead(t *testing.T) {
	in := ruined(t, someSales(t), func(_ int, column string) bool { return column == "weight" })
	for stages, readsIt := range map[string]bool{
		`[{select: [id, shop]}]`:               false,
		`[{drop: weight}, {filter: till > 2}]`: false,
		`[{rename: {id: n}}, {set: {m: n * 2}}, {dedupe: till}, {aggregate: {by: month, values: {s: sum(m)}}}]`: false,
		`[{set: {n: len(row)}}, {select: n}]`:                true,
		`[{rename: {weight: w}}, {select: w}]`:               true,
		`[{check: {small: id < 5}}, {select: id}]`:           true, // to show the bad row
		`[{aggregate: {values: {s: 'sum(row["Weight"])'}}}]`: true,
	} {
		_, err := newBench(t, files{"in": in}).run(`from: {parquet: in}, stages: ` + stages + `, to: {csv: out}, on_bad_row: skip`)
		if readsIt {
			wantError(t, err, "in: the file is damaged", `"weight"`)
		} else if err != nil {
			t.Errorf("%s: %v", stages, err)
		}
	}
}

// The same rows as JSON have no statistics, and so give the right answer.
func TestParquetRowGroupsAreSkippedWithNoChangeOfResult(t *testing.T) {
	whole := someSales(t)
	b := newBench(t, files{"in": whole})
	b.mustRun(`from: {parquet: in}, to: {jsonl: twin}`)
	for filter, skipped := range map[string]string{
		`id >= 800`:                                 "01234567",
		`id > 799 and id <= 800`:                    "012345679",
		`100 > id`:                                  "123456789",
		`id == 250`:                                 "013456789",
		`id != 250`:                                 "",
		`id < 0 or id > 990`:                        "",
		`price < -4.5`:                              "123456789",
		`price > 4 and 1 / (id % 250) > 0`:          "13468", // a null price lets the division be tried
		`1 / (id % 250) > 0 and id > 900`:           "",
		`month >= "2026-09"`:                        "01234567",
		`month == "2026-02" && till < 3`:            "023456789",
		`shop == "Cork"`:                            "0123",
		`shop >= "Zv"`:                              "",
		`sold < "2026-01-05"`:                       "123456789",
		`sold >= date("2026-02-08T00:00:00+01:00")`: "012345678",
		`month > 5`:                                 "",
		`weight > 2`:                                "",
	} {
		b.write("in", ruined(t, whole, func(group int, _ string) bool { return strings.Contains(skipped, fmt.Sprint(group)) }))
		job := fmt.Sprintf(`stages: [{filter: %q}], on_bad_row: skip, to: {csv: `, filter)
		want := b.mustRun(`from: {jsonl: {path: twin, types: {sold: date}}}, ` + job + `want}`)
		got, err := b.run(`from: {parquet: in}, ` + job + `got}`)
		if err != nil || got != want {
			t.Errorf("%s: got %+v, %v; want %+v", filter, got, err, want)
			continue
		}
		wantText(t, b.read("got"), b.read("want"))
	}
}

// Keys come by way of the dictionary or straight from integers, where CSV has neither.
func TestParquetIsGroupedAsTheSameRowsInCSV(t *testing.T) {
	b := newBench(t, files{"in": someSales(t)})
	b.mustRun(`from: {parquet: in}, to: {csv: twin}`)
	for _, by := range []string{"shop", "till", "id", "month", "[shop, till]"} {
		for _, memory := range []string{"1KB", "100MB"} {
			job := fmt.Sprintf(`stages: [{aggregate: {by: %s, values: {n: count(), w: sum(weight), p: max(price), z: last(id)}}}], `+
				`memory: %s, to: {csv: `, by, memory)
			b.mustRun(`from: {csv: twin}, ` + job + `want}`)
			b.mustRun(`from: {parquet: in}, ` + job + `got}`)
			wantText(t, b.read("got"), b.read("want"))
		}
	}
}
