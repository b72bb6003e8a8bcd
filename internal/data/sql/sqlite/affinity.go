package sqlite

import (
	"math"
	"strconv"
	"strings"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/sql/dialect"
	"github.com/millrace/millrace/internal/data/sql/encoded"
	"github.com/millrace/millrace/internal/data/sql/fit"
)

// A storer converts cells as a column's affinity would, so that SQLite is left with nothing to round.
type storer struct {
	affinity affinity
	// meansNumbers says that text which spells a number stands for it, however it is spelt.
	meansNumbers bool
	// meansInfinity says the same of the words Infinity and -Infinity.
	meansInfinity bool
	plain         []byte
}

func newStorer(column dialect.Column, from fit.Source) *storer {
	s := &storer{affinity: affinityOfColumn(column), meansNumbers: isNumeric(column.Type)}
	switch source := from.Type; {
	case source != nil && source.System == system:
		s.meansInfinity = affinityOf(source.Name) != textAffinity
	default:
		s.meansInfinity = s.meansNumbers || source != nil && isNumeric(*source)
	}
	return s
}

func changed(reason string) error {
	return &fit.Misfit{Reason: reason, Wider: &batch.Type{Class: batch.TextClass}}
}

var (
	errRounded = changed("SQLite would round it, as it has more digits than a number there keeps")
	errPadded  = changed("SQLite would store it as a number, without its leading zero, plus sign or spaces")
	errRespelt = changed("SQLite would store it as a number, which is spelt otherwise")
)

func (s *storer) store(dst []byte, kind encoded.Kind, text string) ([]byte, error) {
	switch {
	case kind == encoded.Bytes:
		return encoded.AppendCell(dst, kind, text), nil
	case s.affinity == textAffinity:
		return encoded.AppendCell(dst, encoded.Text, text), nil
	case kind == encoded.Bool && text == "true":
		return s.storeNumber(dst, "1")
	case kind == encoded.Bool:
		return s.storeNumber(dst, "0")
	case kind == encoded.Int || kind == encoded.Decimal:
		return s.storeNumber(dst, text)
	case kind == encoded.Float:
		return s.storeFloat(dst, text)
	case s.meansInfinity && (text == "Infinity" || text == "-Infinity"):
		return s.storeFloat(dst, text)
	case s.affinity == noAffinity || !looksNumeric(text):
		return encoded.AppendCell(dst, encoded.Text, text), nil
	case !batch.IsNumeral(text):
		return dst, errPadded
	case s.meansNumbers && kind != encoded.JSON:
		return s.storeNumber(dst, text)
	}
	return s.storeSpelling(dst, text)
}

// looksNumeric reports whether a numeric affinity may convert text. Some versions stop reading at a zero byte.
func looksNumeric(text string) bool {
	if text == "" || text[0] > '9' || beginsAsISO(text) {
		return false
	}
	text, _, _ = strings.Cut(text, "\x00")
	text = strings.Trim(text, " \t\n\v\f\r")
	return batch.IsNumeral(text) || batch.IsPadded(text)
}

func (s *storer) storeFloat(dst []byte, text string) ([]byte, error) {
	f, err := strconv.ParseFloat(text, 64)
	switch {
	case err != nil:
		return dst, errRounded
	case math.IsNaN(f): // which would be bound as null
		return encoded.AppendCell(dst, encoded.Text, "NaN"), nil
	case s.prefersIntegers() && f == math.Trunc(f) && math.Abs(f) < 1<<63:
		s.plain = strconv.AppendInt(s.plain[:0], int64(f), 10)
		return encoded.AppendCell(dst, encoded.Int, s.plain), nil
	}
	return encoded.AppendCell(dst, encoded.Float, text), nil
}

func (s *storer) prefersIntegers() bool {
	return s.affinity == integerAffinity || s.affinity == numericAffinity
}

func (s *storer) storeNumber(dst []byte, number string) ([]byte, error) {
	if s.affinity != realAffinity && isInteger(number) {
		return encoded.AppendCell(dst, encoded.Int, number), nil
	}
	whole, decimals := batch.DigitsOf(number)
	if s.prefersIntegers() && decimals == 0 && whole <= integerDigits {
		s.plain = batch.AppendPlain(s.plain[:0], number)
		if isInteger(batch.View(s.plain)) {
			return encoded.AppendCell(dst, encoded.Int, s.plain), nil
		}
	}
	switch {
	case whole+decimals <= floatDigits || s.floatKeeps(number, whole, decimals):
		return encoded.AppendCell(dst, encoded.Float, number), nil
	case s.affinity == noAffinity:
		return encoded.AppendCell(dst, encoded.Text, number), nil
	}
	return dst, errRounded
}

// integerDigits is how many the longest integers have.
const integerDigits = 19

func isInteger(number string) bool {
	for i := range len(number) {
		if !isDigit(number[i]) && number[i] != '-' {
			return false
		}
	}
	if len(number) < integerDigits {
		return true
	}
	_, err := strconv.ParseInt(number, 10, 64)
	return err == nil
}

// longestID is the digits of one of 256 bits, which is more than any decimal of MySQL has. A round number that
// is longer is taken for a float that has been through PostgreSQL's numeric, so that it can come back.
const longestID = 78

// floatKeeps reports whether a long number is read back from a float.
func (s *storer) floatKeeps(number string, whole, decimals int) bool {
	if !batch.FitsFloat(number, 64) {
		return false
	}
	if s.affinity == realAffinity && decimals > 0 { // a float that is spelt with more digits than it needs
		return true
	}
	if s.affinity != realAffinity && whole >= integerDigits && whole <= longestID && !strings.ContainsAny(number, "eE") {
		return false // an id, which is a round number by chance
	}
	f, _ := strconv.ParseFloat(number, 64)
	s.plain = batch.AppendPlain(s.plain[:0], number)
	return string(s.plain) == strconv.FormatFloat(f, 'f', -1, 64)
}

// storeSpelling takes a numeral that is text, and so must be read back letter for letter.
func (s *storer) storeSpelling(dst []byte, numeral string) ([]byte, error) {
	longer, err := s.storeNumber(dst, numeral)
	if err != nil {
		return dst, err
	}
	kind, text, _ := encoded.Cut(longer[len(dst):])
	if spell(encoded.Argument(kind, text)) != numeral {
		return dst, errRespelt
	}
	return longer, nil
}

// spell writes a stored integer or float as it is read.
func spell(number any) string {
	f, isFloat := number.(float64)
	switch {
	case !isFloat:
		return strconv.FormatInt(number.(int64), 10)
	case math.IsInf(f, 1):
		return "Infinity"
	case math.IsInf(f, -1):
		return "-Infinity"
	}
	return batch.OfFloat(f).String()
}
