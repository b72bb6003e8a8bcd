package xlsx_test

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/millrace/millrace/connect/connecttest"
	"github.com/millrace/millrace/connect/file"
	"github.com/millrace/millrace/connect/xlsx"
	"github.com/millrace/millrace/fp"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/stream"
)

type order struct {
	ID       int64
	Code     string
	Placed   time.Time
	Wait     time.Duration
	Price    float64 `csv:"unit price"`
	Paid     bool
	Discount fp.Option[float64]
	Items    uint
}

func TestStructsComeBack(t *testing.T) {
	want := []order{
		{1, " 007", time.Date(2026, 3, 4, 13, 5, 0, 25e7, time.UTC), 36 * time.Hour, math.Pi, true, fp.Some(0.5), 3},
		{math.MaxInt64, "=1+1", time.Date(1850, 1, 1, 0, 0, 0, 0, time.UTC), 0, -54.3, false, fp.None[float64](), 0},
	}
	path := filepath.Join(t.TempDir(), "orders.xlsx")
	check.Must(stream.FromSlice(want).To(xlsx.Sink[order](path, xlsx.Sheet("Orders"), file.Notify(nil))).Run(t.Context()))
	got := check.Must(xlsx.Read[order](path, xlsx.Sheet("Orders")).Collect(t.Context()))
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
	f := check.Must(excelize.OpenFile(path))
	if check.Must(f.GetCellType("Orders", "H2")) != excelize.CellTypeUnset {
		t.Error("an unsigned integer is no number")
	}
	rows := check.Must(f.GetRows("Orders", excelize.Options{RawCellValue: true}))
	if got := fmt.Sprint(rows[0][4], rows[1][3:]); got != "unit price[1.5 3.141592653589793 1 0.5 3]" {
		t.Errorf("excelize has %s", got)
	}
}

type numbered struct{ N int }

// saveNumbers has excelize write those from 1 to 300 below a title, with another cell in place of 290.
func saveNumbers(t *testing.T, path string, other any) {
	f := excelize.NewFile()
	column := []any{"Numbers", nil, "n"}
	for n := 1; n <= 300; n++ {
		column = append(column, n)
	}
	column[2+290] = other
	check.OK(t, f.SetSheetCol("Sheet1", "C1", &column))
	check.OK(t, f.SaveAs(path))
}

func TestMendedCellIsResumed(t *testing.T) {
	path, store := filepath.Join(t.TempDir(), "in.xlsx"), stream.Dir(t.TempDir())
	run := func() (stream.Report, error) {
		slow := xlsx.Read[numbered](path, xlsx.Range("C3")).Filter(func(numbered) bool {
			time.Sleep(200 * time.Microsecond) // so that checkpoints fall between the items
			return true
		})
		job := slow.To(file.CSVSink[numbered](path + ".csv"))
		return job.Run(t.Context(), stream.Checkpoint(store), stream.CheckpointEvery(time.Millisecond))
	}
	saveNumbers(t, path, "x")
	_, err := run()
	if bad, ok := errors.AsType[*file.BadRow](err); !ok || bad.Line != 293 || bad.Text != `"x"` {
		t.Fatalf("got %v", err)
	}
	saveNumbers(t, path, 290)
	want := "N\n"
	for n := 1; n <= 300; n++ {
		want += fmt.Sprintln(n)
	}
	report := check.Must(run())
	if got := string(check.Must(os.ReadFile(path + ".csv"))); got != want || !report.Resumed {
		t.Errorf("resumed: %v; got %q", report.Resumed, got)
	}
}

func TestSinkIsExactlyOnce(t *testing.T) {
	var items []numbered
	for n := range 30 {
		items = append(items, numbered{n})
	}
	connecttest.Sink[numbered]{Items: items, New: func(t *testing.T) (stream.Sink[numbered], func() []numbered) {
		path := filepath.Join(t.TempDir(), "out.xlsx")
		return xlsx.Sink[numbered](path), func() []numbered {
			if _, err := os.Stat(path); err != nil {
				return nil
			}
			return check.Must(xlsx.Read[numbered](path).Collect(t.Context()))
		}
	}}.Test(t)
}

func TestOptionsThatDoNotFit(t *testing.T) {
	path := filepath.Join(t.TempDir(), "in.xlsx")
	saveNumbers(t, path, 290)
	for want, source := range map[string]stream.Stream[numbered]{
		`no sheet "Costs"; set Sheet to one of "Sheet1"`: xlsx.Read[numbered](path, xlsx.Sheet("Costs")),
		"is not a range of cells":                        xlsx.Read[numbered](path, xlsx.Range("all")),
		"Delimiter does not apply to reading xlsx":       xlsx.Read[numbered](path, file.Delimiter(';')),
		"Sheet does not apply to reading csv":            file.CSV[numbered](path, xlsx.Sheet("a")),
	} {
		_, err := source.Collect(t.Context())
		check.Error(t, err, want)
	}
	_, err := stream.FromSlice([]numbered{{1}}).To(xlsx.Sink[numbered](path, xlsx.Sheet("a/b"))).Run(t.Context())
	check.Error(t, err, "the name of a sheet cannot hold")
}
