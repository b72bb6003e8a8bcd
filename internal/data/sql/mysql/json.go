package mysql

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/sql/encoded"
	"github.com/millrace/millrace/internal/data/sql/fit"
)

// checkBinaryJSON looks for what MySQL's JSON would lose: digits that a double lacks, and all but the last of a key.
func checkBinaryJSON(_ encoded.Kind, text string) error {
	v, _ := batch.ParseJSON(text) // the usual rules have made it
	reason := lossIn(v)
	if reason == "" {
		return nil
	}
	return &fit.Misfit{Reason: reason + "; a column of text would keep it", Wider: &anyText}
}

func lossIn(v batch.Value) string {
	if v.IsNumber() && !isKept(v.String()) {
		return fmt.Sprintf("MySQL's JSON would round its number %s", v)
	}
	if v.Kind != batch.Nested {
		return ""
	}
	seen := map[string]bool{}
	for key, member := range v.Members {
		if seen[key] && v.IsObject() {
			return fmt.Sprintf("it has the key %s twice", batch.Quote(key))
		}
		seen[key] = true
		reason := lossIn(member)
		if reason != "" {
			return reason
		}
	}
	return ""
}

func isKept(number string) bool {
	_, notSigned := strconv.ParseInt(number, 10, 64)
	_, notUnsigned := strconv.ParseUint(number, 10, 64)
	return notSigned == nil || notUnsigned == nil || batch.FitsFloat(number, 64) && isParsedExactly(number)
}

// isParsedExactly reads a number as MySQL's JSON parser does, which rounds twice: it makes a
// double of the digits, and scales that by a power of ten. It skips digits that follow the first 53 bits.
func isParsedExactly(number string) bool {
	number = strings.ToLower(strings.TrimPrefix(number, "-"))
	mantissa, exponent, _ := strings.Cut(number, "e")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	power, _ := strconv.Atoi(exponent) // 0 if there is none
	power -= len(fraction)
	digits, err := strconv.ParseUint(whole+fraction, 10, 64)
	if err != nil || digits/10 >= 1<<53 {
		return false
	}
	scale, _ := strconv.ParseFloat(fmt.Sprint("1e", max(power, -power)), 64)
	exact, _ := strconv.ParseFloat(number, 64)
	if power < 0 {
		return float64(digits)/scale == exact
	}
	return float64(digits)*scale == exact
}
