package sqlite_test

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/sql/dialect"
	"github.com/millrace/millrace/internal/data/sql/encoded"
	"github.com/millrace/millrace/internal/data/sql/fit"
)

func TestWhatIsStored(t *testing.T) {
	const refused, widens = "refused", "widens"
	for _, c := range []struct {
		columns    string
		kind       encoded.Kind
		text, want string
	}{
		{"(v NUMERIC)", encoded.Text, "02134", widens},
		{"(v INTEGER)", encoded.Text, "+49", widens},
		{"(v REAL)", encoded.Text, " 12", widens},
		{"(v NUMERIC)", encoded.Decimal, "10000000000000000000", widens},
		{"(v NUMERIC)", encoded.Decimal, "1" + strings.Repeat("0", 40), widens},
		{"(v NUMERIC)", encoded.Decimal, "0.12345678901234567891", widens},
		{"(v NUMERIC)", encoded.Decimal, "9007199254740993.0", "9007199254740993"},
		{"(v NUMERIC)", encoded.Text, "n/a", "'n/a'"},
		{"(v REAL)", encoded.Int, "9007199254740993", widens},
		{"(v REAL)", encoded.Float, "NaN", "'NaN'"},
		{"(v REAL)", encoded.Text, "-Infinity", "-9.0e+999"},
		{"(v TEXT)", encoded.Decimal, "1.50", "'1.50'"},
		{"(v TEXT)", encoded.Bytes, "", "X''"},
		{"(v TEXT)", encoded.Text, "", "''"},
		{"(v)", encoded.Decimal, "89014103211118510721", "'89014103211118510721'"},
		{"(v STRING)", encoded.Text, "1e5", widens},
		{"(v BOOLEAN)", encoded.Text, "Yes", "1"},
		{"(v JSON)", encoded.JSON, "1.50", widens},
		{"(v JSON)", encoded.JSON, "12", "12"},
		{"(v DATE)", encoded.Text, "2026-03-04 05:06", "'2026-03-04 05:06'"},
		{"(v DATE)", encoded.Text, "25/03/2026", "'2026-03-25'"},
		{"(v DATE)", encoded.Text, "03/04/2026", refused},
		{"(v INTEGER PRIMARY KEY)", encoded.Text, "a", refused},
		{"(v INTEGER PRIMARY KEY)", encoded.Decimal, "7.0", "7"},
		{"(v ANY) STRICT", encoded.Text, "007", "'007'"},
		{"(v INT) STRICT", encoded.Text, "007", refused},
		{"(v BLOB) STRICT", encoded.Text, "a", "X'61'"},
	} {
		t.Run(c.columns+c.text, func(t *testing.T) {
			f := newFile(t, "CREATE TABLE t "+c.columns)
			cell, err := d.Fitter(f.describe("t").Columns[0], fit.Source{})(nil, c.kind, c.text)
			if misfit, ok := errors.AsType[*fit.Misfit](err); ok {
				same(t, map[bool]string{true: refused, false: widens}[misfit.Wider == nil], c.want)
				return
			}
			check(t, f.load("t", dialect.Insert, 1, cell))
			same(t, f.ask("SELECT quote(v) FROM t"), c.want)
		})
	}
}

func randomCell(r *rand.Rand) (encoded.Kind, string) {
	digits := func(most int) string {
		text := strconv.Itoa(1 + r.IntN(9))
		for range r.IntN(most) {
			text += strconv.Itoa(r.IntN(10) * r.IntN(2))
		}
		return text
	}
	switch r.IntN(6) {
	case 0:
		return encoded.Int, fmt.Sprint(int64(r.Uint64()) >> r.IntN(64))
	case 1:
		return encoded.Float, fmt.Sprint(math.Ldexp(r.NormFloat64(), r.IntN(200)-100))
	case 2:
		return encoded.Decimal, digits(22) + []string{"", ".0", "." + digits(12), "e" + digits(2), "e-7"}[r.IntN(5)]
	case 3:
		return encoded.Bytes, digits(3)
	}
	pieces := []string{"0", "1", "25", digits(20), ".", "-", "+", "e", "E", " ", "\t", "\v", "\x00", "x", "_"}
	var text strings.Builder
	for range r.IntN(5) {
		text.WriteString(pieces[r.IntN(len(pieces))])
	}
	return encoded.Text, text.String()
}

// isKept compares a cell with what the database has given back for it.
func isKept(kind encoded.Kind, text string, stored any) bool {
	switch v := stored.(type) {
	case []byte:
		return kind == encoded.Bytes && string(v) == text
	case string:
		return kind != encoded.Bytes && v == text
	}
	if kind == encoded.Float {
		given, _ := strconv.ParseFloat(text, 64)
		return stored == given || stored == int64(given) && given == math.Trunc(given)
	}
	if !batch.IsNumeral(text) {
		return false
	}
	given, _ := new(big.Rat).SetString(text)
	spellings := []string{fmt.Sprint(stored)}
	if f, isFloat := stored.(float64); isFloat && given != nil && !given.IsInt() {
		_, decimals := batch.DigitsOf(text)
		spellings = append(spellings, strconv.FormatFloat(f, 'f', decimals, 64))
	}
	for _, spelling := range spellings {
		got, _ := new(big.Rat).SetString(spelling)
		if got != nil && (given == nil && got.Sign() == 0 || given != nil && got.Cmp(given) == 0) {
			return true
		}
	}
	return false
}

func TestACellIsStoredExactlyOrRefused(t *testing.T) {
	withEachBinding(t, func(t *testing.T, f file) {
		for seed, columns := range []string{
			"(v INTEGER)", "(v REAL)", "(v NUMERIC)", "(v TEXT)", "(v)", "(v BLOB)", "(v STRING)",
			"(v INT) STRICT", "(v REAL) STRICT", "(v ANY) STRICT",
		} {
			f.run("DROP TABLE IF EXISTS t; CREATE TABLE t " + columns)
			fitter := d.Fitter(f.describe("t").Columns[0], fit.Source{})
			r := rand.New(rand.NewPCG(uint64(seed), 0))
			var given, fitted [][]byte
			for len(fitted) < 5000 {
				kind, text := randomCell(r)
				if cell, err := fitter(nil, kind, text); err == nil {
					given, fitted = append(given, encoded.AppendCell(nil, kind, text)), append(fitted, cell)
				}
			}
			check(t, f.load("t", dialect.Insert, 1, fitted...))
			for i, stored := range f.values("SELECT v FROM t ORDER BY rowid") {
				if kind, text, _ := encoded.Cut(given[i]); !isKept(kind, text, stored) {
					t.Fatalf("%s has %#v for %q of kind %d", columns, stored, text, kind)
				}
			}
		}
	})
}

func TestACopyKeepsTheStoredForm(t *testing.T) {
	for _, declared := range []string{
		"", "INTEGER", "REAL", "NUMERIC", "TEXT", "BLOB", "BOOLEAN", "DATETIME",
		"JSON", "JSON TEXT", "DECIMAL TEXT(30,2)",
	} {
		f := newFile(t, fmt.Sprintf("CREATE TABLE a (v %s); CREATE TABLE b (v %[1]s)", declared))
		f.run(`INSERT INTO a VALUES (1), (0), (2.0), (0.1 + 0.2), (1e300), (9e999), (1.5e19), (-9223372036854775808),
			('007'), ('1.50'), ('5.'), ('true'), ('NaN'), (''), (x''), (x'ff00'), ('{"a": 1}'), ('"s"'), ('null'),
			('2026-03-04 10:00:00'), ('2026-03-04T10:00:00.50+02:00'), ('03/04/2026'), (NULL)`)
		column := f.describe("a").Columns[0]
		fitter := d.Fitter(column, fit.Source{Type: &column.Type})
		cursor, err := d.Query(t.Context(), f.Conn, "SELECT * FROM a; -- all", nil, 0)
		check(t, err)
		var rows [][]byte
		for cursor.Next() {
			packed, err := cursor.AppendRow(nil)
			check(t, err)
			packedKind, packedText, _ := batch.Unpack(string(packed))
			cell, err := encoded.AppendSpelt(nil, packedKind, packedText)
			if kind, text, _ := encoded.Cut(cell); err == nil && kind != encoded.Null {
				cell, err = fitter(nil, kind, text)
			}
			check(t, err)
			rows = append(rows, cell)
		}
		check(t, cursor.Close())
		check(t, f.load("b", dialect.Insert, 1, rows...))
		same(t, declared+f.ask("SELECT quote(v) FROM b"), declared+f.ask("SELECT quote(v) FROM a"))
	}
}
