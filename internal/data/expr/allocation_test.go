package expr

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/millrace/millrace/internal/data/batch"
)

var commonForms = []string{
	`round(price * quantity, 2)`,
	`abs(price - quantity) / 3 + floor(price) > 10`,
	`int(price) % 7 + float(quantity)`,
	`status == "paid"`,
	`status in ["paid", "open"] && quantity in [1, 3] ? round(price * 1.15, 2) : discount ?? 0`,
	`not (discount == nil) or status < "p"`,
	`lower(comment) contains "refund"`,
	`upper(status)`,
	`len(comment)`,
	`replace(comment, ",", ";")`,
	`trim(comment)[:3] + "-" + string(quantity * 2)`,
	`hasPrefix(comment, "Late") or comment endsWith "x"`,
	`date(seen) >= date("2026-03-01") and date(seen) < date("2026-04-01")`,
	`date(seen) > "2026-03-01"`,
	`(date(seen) - date("2026-01-01")).Hours()`,
	`reply.body.tier`,
	`year(seen) * 100 + month(seen) + day(seen) + hour(seen) + weekday(seen)`,
	`trunc_date(in_zone(seen, "Europe/Berlin"), "month")`,
	`trunc_date(in_zone(seen, quantity > 4 ? "Asia/Kolkata" : "America/Santiago"), "hour")`,
	`format_date(in_zone(seen, "Asia/Kathmandu"), "%a %d %B %Y %H:%M %z")`,
	`sha256(comment + comment)`,
	`md5(price * 2)`,
	`decimal(price / 3, 2) + decimal(discount, 4)`,
	`regex_extract(comment, "never (.)", 1)`,
	`regex_replace(comment, "never (.)", "$1")`,
}

const orderCount = 2048

// overOrders returns a function that evaluates an expression on the same orders, as if they were new each time.
func overOrders(t testing.TB, source string) func() {
	var b batch.Builder
	random, shape := rand.New(rand.NewPCG(1, 1)), header("price,quantity,discount,status,comment,seen,reply")
	comments := []string{"Late, wants a Refund", "arrived on time and in one piece", "Très bien", "ok", "no comment"}
	for range orderCount {
		b.Add(&batch.Row{Shape: shape, Values: []batch.Value{
			numeral(fmt.Sprintf("%d.%02d", random.IntN(500), random.IntN(100))),
			numeral(fmt.Sprint(1 + random.IntN(9))),
			pick(random, []batch.Value{{}, numeral("0.15")}),
			batch.OfText(pick(random, []string{"paid", "open", "refunded"})),
			batch.OfText(pick(random, comments)),
			batch.OfText(fmt.Sprintf("2026-%02d-%02dT10:20:30Z", 1+random.IntN(12), 1+random.IntN(28))),
			nested(`{"body":{"tier":2}}`),
		}})
	}
	v, scratch := bind(t, source), new(batch.Scratch)
	evaluate := func(table *batch.Table) error {
		_, failures := v.Values(table, table.Rows)
		if len(failures) > 0 {
			t.Fatalf("%s: %v", source, failures[0].Err)
		}
		return nil
	}
	return func() { _ = b.Each(scratch, false, evaluate) }
}

func TestCommonFormsDoNotAllocate(t *testing.T) {
	for _, source := range commonForms {
		run := overOrders(t, source)
		run()
		allocations := testing.AllocsPerRun(5, run)
		if allocations != 0 {
			t.Errorf("%s: %v allocations", source, allocations)
		}
	}
}

func TestPatternsAllocateOnlyThePlacesOfMatches(t *testing.T) {
	for source, each := range map[string]float64{`regex_extract(seen, "-(..)", 1)`: 1, `regex_replace(seen, "(T)", "<$1>")`: 2} {
		run := overOrders(t, source)
		run()
		const slack = 1.5 // the race detector drops some of the library's pooled memory
		if allocations := testing.AllocsPerRun(5, run) / orderCount; allocations > each+slack {
			t.Errorf("%s: %v allocations for each row", source, allocations)
		}
	}
}

func BenchmarkCommonForms(b *testing.B) {
	for _, source := range commonForms {
		b.Run(source, func(b *testing.B) {
			run := overOrders(b, source)
			for b.Loop() {
				run()
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*orderCount), "ns/row")
		})
	}
}
