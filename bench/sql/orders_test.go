package sql_test

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// One row in badEvery is bad, where any is.
const badEvery = 20

// writeOrders writes orders.csv, in spellings that every loader takes with no conversion. A bad row has a
// negative amount, which only the table's constraint refuses.
func writeOrders(b *testing.B, dir string, rows int, withBad bool) {
	file, err := os.Create(filepath.Join(dir, "orders.csv"))
	must(b, err)
	out, random := bufio.NewWriter(file), rand.New(rand.NewPCG(1, 0))
	notes := []string{"leave at the door", `"gift, wrapped"`, "at the café", `"the ""usual"" order"`, "call first"}
	fmt.Fprintln(out, "id,ref,amount,day,placed,note,paid")
	for id := 1; id <= rows; id++ {
		sign := ""
		if withBad && id%badEvery == 0 {
			sign = "-"
		}
		placed := time.UnixMicro(1_700_000_000e6 + random.Int64N(1e14)).UTC()
		fmt.Fprintf(out, "%d,%08x-%04x-4%03x-a%03x-%012x,%s%d.%02d,%s,%s,%s,%d\n", id,
			random.Uint32(), random.IntN(1<<16), random.IntN(1<<12), random.IntN(1<<12), random.Uint64()>>16,
			sign, 1+random.IntN(100_000), random.IntN(100), placed.AddDate(0, 0, 3).Format(time.DateOnly),
			placed.Format(time.DateTime+".000000"), notes[random.IntN(len(notes))], random.IntN(2))
	}
	must(b, out.Flush())
	must(b, file.Close())
}
