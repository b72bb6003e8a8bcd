package orders_test

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/testutil/orders"
)

func generate(t *testing.T, rows int, seed uint64) []byte {
	t.Helper()
	path := filepath.Join(t.TempDir(), "orders.csv")
	if err := orders.WriteFile(path, rows, seed); err != nil {
		t.Fatal(err)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestRowsAreWellFormed(t *testing.T) {
	const rows = 10_000 // more than one chunk
	data := generate(t, rows, 1)
	records, err := csv.NewReader(bytes.NewReader(data)).ReadAll()
	if err != nil || len(records) != rows+1 {
		t.Fatalf("%d records, %v", len(records), err)
	}
	shape := regexp.MustCompile(`^2025-\d\d-\d\d C\d{5} [a-z]+ (paid|pending|refunded) [1-9]\d*\.\d\d [1-9]$`)
	var notes strings.Builder
	for i, record := range records[1:] {
		if record[0] != strconv.Itoa(i+1) || !shape.MatchString(strings.Join(record[1:7], " ")) {
			t.Fatalf("row %d is %q", i+1, record)
		}
		notes.WriteString(record[7])
	}
	for _, hard := range []string{",", `"`, "\n"} {
		if !strings.Contains(notes.String(), hard) {
			t.Errorf("no note holds %q", hard)
		}
	}
	if perRow := len(data) / rows; perRow < 52 || perRow > 58 {
		t.Errorf("%d bytes per row", perRow)
	}
}

func TestTheSeedDecidesTheBytes(t *testing.T) {
	sample, err := os.ReadFile("../../../examples/orders/orders.csv")
	if err != nil {
		t.Fatal(err)
	}
	sample = bytes.ReplaceAll(sample, []byte("\r\n"), []byte("\n")) // a checkout on Windows
	if !bytes.HasPrefix(generate(t, 100, 4), sample) {
		t.Error("seed 4 no longer starts with the example's sample")
	}
	if bytes.HasPrefix(generate(t, 100, 5), sample) {
		t.Error("the seed makes no difference")
	}
}

func TestErrors(t *testing.T) {
	reader, writer := io.Pipe()
	reader.Close()
	for _, rows := range []int{0, 10_000} {
		if err := orders.Write(writer, rows, 1); !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("%d rows to a closed pipe: %v", rows, err)
		}
	}
	if orders.Write(io.Discard, -1, 1) == nil {
		t.Error("a negative number of rows was accepted")
	}
}
