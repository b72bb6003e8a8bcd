package tables_test

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/millrace/millrace/internal/testutil/orders"
)

// BenchmarkDedupe keeps the first of each of 10,000,000 keys, a tenth of which
// come twice. A run with no checkpoint before its last shows what the others cost.
func BenchmarkDedupe(b *testing.B) {
	keys := rows() * 10 / 3
	dir, total := b.TempDir(), keys+keys/10
	input := filepath.Join(dir, "orders.csv")
	must(b, orders.WriteFile(input, total, 1))

	var want fingerprint
	must(b, eachOrder(input, func(o order) error {
		if o.ID <= int64(keys) {
			want.add(order{ID: o.ID, Price: o.Price})
		}
		return nil
	}))
	check := func(output string) error {
		var got fingerprint
		err := eachRow(output, []string{"id", "price"}, func(cells []string) error {
			price, err := strconv.ParseFloat(cells[1], 64)
			if got.add(order{ID: got.rows + 1, Price: price}); cells[0] != strconv.FormatInt(got.rows, 10) {
				return fmt.Errorf("row %d has the id %s", got.rows, cells[0])
			}
			return err
		})
		return cmp.Or(err, got.matches(want))
	}

	unsaved := millrace(b, "dedupe.yaml", fmt.Sprint("keys=", keys), "every=24h")
	unsaved.name += "-one-checkpoint"
	compare(b, dir, total, "out.csv", check,
		millrace(b, "dedupe.yaml", fmt.Sprint("keys=", keys)), unsaved,
		duckdb(fmt.Sprintf(`COPY (
			SELECT min(id) AS id, arg_min(price, id) AS price FROM read_csv('../orders.csv') GROUP BY id %% %d ORDER BY 1
		) TO 'out.csv' (HEADER)`, keys)))
}

// BenchmarkSort sorts a file that is at least five times the memory that Millrace may use
// for it. The peers have no limit.
func BenchmarkSort(b *testing.B) {
	dir := b.TempDir()
	input := filepath.Join(dir, "orders.csv")
	must(b, orders.WriteFile(input, rows(), 1))
	info, err := os.Stat(input)
	must(b, err)

	var want fingerprint
	must(b, eachOrder(input, func(o order) error {
		want.add(o)
		return nil
	}))
	check := func(output string) error {
		var got fingerprint
		var before order
		err := eachOrder(output, func(o order) error {
			if cmp.Or(cmp.Compare(before.Region, o.Region), cmp.Compare(o.Price, before.Price), cmp.Compare(before.ID, o.ID)) >= 0 {
				return fmt.Errorf("%+v comes after %+v", o, before)
			}
			got.add(o)
			before = o
			return nil
		})
		return cmp.Or(err, got.matches(want))
	}

	compare(b, dir, rows(), "out.csv", check,
		millrace(b, "sort.yaml", fmt.Sprint("memory=", min(info.Size()/5, 32<<20))),
		duckdb(`COPY (SELECT * FROM read_csv('../orders.csv') ORDER BY region, price DESC, id) TO 'out.csv' (HEADER)`))
}

// A fingerprint stands for some orders, in any order.
type fingerprint struct {
	rows int64
	sum  uint64
}

var seed = maphash.MakeSeed()

func (f *fingerprint) add(o order) { f.rows, f.sum = f.rows+1, f.sum+maphash.Comparable(seed, o) }

func (f *fingerprint) matches(want fingerprint) error {
	if *f != want {
		return fmt.Errorf("the %d rows are not the %d that are due", f.rows, want.rows)
	}
	return nil
}
