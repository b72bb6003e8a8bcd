package main

import (
	"strings"
	"testing"
)

func TestTablePairsSamplesByRound(t *testing.T) {
	const printed = `BenchmarkSum/impl=millrace-2 1 10 ns/op 0 allocs/op
BenchmarkSum/impl=peer-2 1 30 ns/op
BenchmarkSum/impl=loop-2 1 5 ns/op
BenchmarkAlone/impl=millrace-2 1 1500 ns/op
BenchmarkSum/impl=millrace-2 1 20 ns/op 0 allocs/op
BenchmarkSum/impl=peer-2 1 100 ns/op
BenchmarkSum/impl=loop-2 1 10 ns/op
`
	const want = `| Sum | 15 ns | peer | 65 ns | 4× (3–5) | **4.5× missed** | 9× | 0 allocs/op |
|  |  | loop | 7.5 ns | 0.5× (0.5–0.5) |  |  |  |
| Alone | 1.5 µs |  |  |  |  |  |  |
`
	var table strings.Builder
	if err := writeTable(&table, compare(parse([]byte(printed)), []target{{"Sum" + us, "peer", 4.5, 9}})); err != nil || !strings.HasSuffix(table.String(), want) {
		t.Errorf("error %v, table:\n%s", err, &table)
	}
}
