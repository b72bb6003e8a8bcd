package parquet_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	library "github.com/parquet-go/parquet-go"

	"github.com/millrace/millrace/connect/connecttest"
	"github.com/millrace/millrace/connect/file"
	"github.com/millrace/millrace/connect/parquet"
	"github.com/millrace/millrace/fp"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/stream"
)

type order struct {
	ID   int64    `parquet:"id"`
	Tags []string `parquet:"tags,list"`
}

func someOrders(count int) (orders []order) {
	for i := range count {
		orders = append(orders, order{int64(i), []string{fmt.Sprint("tag ", i)}})
	}
	return orders
}

func write[T any](t *testing.T, items []T, opts ...file.Option) string {
	path := filepath.Join(t.TempDir(), "out.parquet")
	_, err := stream.FromSlice(items).To(parquet.Sink[T](path, opts...)).Run(t.Context())
	check.OK(t, err)
	return path
}

func TestSink(t *testing.T) {
	for name, opts := range map[string][]file.Option{"one file": nil, "numbered": {file.Numbered()}} {
		t.Run(name, connecttest.Sink[order]{
			Items: someOrders(30),
			New: func(t *testing.T) (stream.Sink[order], func() []order) {
				dir := t.TempDir()
				return parquet.Sink[order](filepath.Join(dir, "out.parquet"), opts...), func() (all []order) {
					for _, path := range check.Must(filepath.Glob(filepath.Join(dir, "out*"))) {
						all = append(all, check.Must(library.ReadFile[order](path))...)
					}
					return all
				}
			},
		}.Test)
	}
}

func TestReadGoesOnWithinARowGroup(t *testing.T) {
	orders, dir := someOrders(500), t.TempDir()
	in, out := filepath.Join(dir, "in.parquet"), filepath.Join(dir, "out.parquet")
	check.OK(t, library.WriteFile(in, orders, library.MaxRowsPerRowGroup(200)))
	errCrash, seen := errors.New("crash"), 0
	run := func(failAt int64) error {
		slow := stream.Map(parquet.Read[order](in), func(_ context.Context, o order) (order, error) {
			if seen++; o.ID == failAt {
				return o, errCrash
			}
			time.Sleep(50 * time.Microsecond)
			return o, nil
		})
		_, err := slow.To(parquet.Sink[order](out)).Run(t.Context(), stream.Checkpoint(stream.Dir(dir)), stream.CheckpointEvery(1))
		return err
	}
	if _, statErr := os.Stat(out); !errors.Is(run(450), errCrash) || !errors.Is(statErr, fs.ErrNotExist) {
		t.Fatal("the first attempt did not fail")
	}
	seen = 0
	check.OK(t, run(-1))
	if got := check.Must(library.ReadFile[order](out)); !reflect.DeepEqual(got, orders) || seen == len(orders) {
		t.Errorf("got %d orders, of which the second attempt read %d", len(got), seen)
	}
}

func TestEachKindOfFieldComesBack(t *testing.T) {
	type address struct{ Town string }
	type row struct {
		Small   int8
		Large   uint64
		Short   float32
		Ratio   float64 `csv:"share"`
		Name    *string
		Paid    fp.Option[bool]
		Placed  time.Time
		Took    time.Duration
		Blob    []byte
		Laps    []uint16
		Address *address
		Counts  map[string]int
	}
	rows := []row{
		{-128, math.MaxUint64, 1.1, math.Inf(-1), new(""), fp.Some(false), time.Unix(1e9, 1).UTC(), time.Minute,
			[]byte{0xFF}, []uint16{}, &address{"Oslo"}, map[string]int{"a": 1}},
		{Placed: time.Unix(0, 0).UTC(), Ratio: math.SmallestNonzeroFloat64, Laps: []uint16{1, 65535}},
	}
	path := write(t, rows, parquet.Compression("snappy"))
	if got := check.Must(parquet.Read[row](path).Collect(t.Context())); !reflect.DeepEqual(got, rows) {
		t.Errorf("got %+v", got)
	}
	content := check.Must(os.ReadFile(path))
	schema := check.Must(library.OpenFile(strings.NewReader(string(content)), int64(len(content)))).Schema().String()
	for _, field := range []string{
		"int32 Small (INT(8,true))", "int64 Large (INT(64,false))", "float Short", "double share", "boolean Paid", "binary Blob;",
		"Placed (TIMESTAMP(isAdjustedToUTC=true,unit=NANOS))", "group Laps (LIST)", "element (INT(16,false))", "Address (JSON)",
	} {
		if !strings.Contains(schema, field) {
			t.Errorf("%s lacks %s", schema, field)
		}
	}
}

func TestARowThatDoesNotFitIsBad(t *testing.T) {
	type small struct {
		ID   int8
		File string `parquet:"_file"`
		Line int    `parquet:"_line"`
	}
	path := write(t, someOrders(129))
	var bad []file.BadRow
	note := file.OnBadRow(func(b *file.BadRow) error { bad = append(bad, *b); return nil })
	got := check.Must(parquet.Read[small](path, note, file.Metadata()).Collect(t.Context()))
	if len(got) != 128 || got[127] != (small{127, path, 128}) || len(bad) != 1 || bad[0].Line != 129 || bad[0].Text != `{"id":128}` {
		t.Errorf("got %d rows, the last %+v, and %+v", len(got), got[len(got)-1], bad)
	}
	_, err := parquet.Read[struct{ Tag string }](path).Collect(t.Context())
	check.Error(t, err, `there is no column "Tag"`, "tags")
	_, err = stream.FromSlice(someOrders(1)).To(parquet.Sink[order](path, parquet.Compression("lzo"))).Run(t.Context())
	check.Error(t, err, `there is no compression "lzo"`)
}

func Example() {
	type Order struct {
		ID   int
		Tags []string
	}
	ctx, path := context.Background(), filepath.Join(os.TempDir(), "orders.parquet")
	defer os.Remove(path)

	orders := stream.FromSlice([]Order{{1, []string{"gift"}}, {2, nil}})
	if _, err := orders.To(parquet.Sink[Order](path)).Run(ctx); err != nil {
		fmt.Println(err)
	}
	fmt.Println(parquet.Read[Order](path).Collect(ctx))
	// Output: [{1 [gift]} {2 []}] <nil>
}
