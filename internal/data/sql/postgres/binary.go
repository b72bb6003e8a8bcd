package postgres

import (
	"encoding/binary"
	"encoding/hex"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/sql/dialect"
	"github.com/millrace/millrace/internal/data/sql/encoded"
)

// COPY's binary format spares the server the parsing, which is much of its work on a row.
const (
	binaryHeader  = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00" // no flags, no extension
	binaryTrailer = "\xff\xff"
	binaryNull    = "\xff\xff\xff\xff"
)

// A binaryField appends a cell that has been made to fit. It reports false for one that only the server can read.
type binaryField func(dst []byte, kind encoded.Kind, text string) ([]byte, bool)

// binaryFieldsOf returns nil unless every column has a binary form here.
func binaryFieldsOf(columns []dialect.Column) (fields []binaryField) {
	for _, column := range columns {
		field := binaryFieldOf(column.Type)
		if field == nil {
			return nil
		}
		fields = append(fields, field)
	}
	return fields
}

func binaryFieldOf(t batch.Type) binaryField {
	switch t.Class {
	case batch.BoolClass:
		return appendBool
	case batch.IntClass:
		return intField(t.Size)
	case batch.FloatClass:
		return floatField(t.Size)
	case batch.DecimalClass:
		return appendNumeric
	case batch.TextClass, batch.BytesClass:
		return appendAsIs
	case batch.UUIDClass:
		return appendUUID
	case batch.DateClass:
		return appendDate
	case batch.LocalTimeClass, batch.InstantClass:
		return appendTimestamp
	}
	return nil
}

func appendBinaryRow(dst []byte, fields []binaryField, row []byte) (_ []byte, ok bool) {
	dst = binary.BigEndian.AppendUint16(dst, uint16(len(fields)))
	for _, field := range fields {
		kind, text, rest := encoded.Cut(row)
		row, dst = rest, append(dst, binaryNull...)
		if kind == encoded.Null {
			continue
		}
		start := len(dst)
		dst, ok = field(dst, kind, text)
		if !ok {
			return dst, false
		}
		binary.BigEndian.PutUint32(dst[start-len(binaryNull):], uint32(len(dst)-start))
	}
	return dst, true
}

func appendAsIs(dst []byte, _ encoded.Kind, text string) ([]byte, bool) {
	return append(dst, text...), true
}

func appendBool(dst []byte, _ encoded.Kind, text string) ([]byte, bool) {
	if text == "true" {
		return append(dst, 1), true
	}
	return append(dst, 0), text == "false"
}

func intField(bits int) binaryField {
	return func(dst []byte, _ encoded.Kind, text string) ([]byte, bool) {
		n, err := strconv.ParseInt(text, 10, bits)
		for shift := bits - 8; shift >= 0; shift -= 8 {
			dst = append(dst, byte(n>>shift))
		}
		return dst, err == nil
	}
}

func floatField(bits int) binaryField {
	return func(dst []byte, _ encoded.Kind, text string) ([]byte, bool) {
		f, err := strconv.ParseFloat(text, bits)
		ok := err == nil && !math.IsNaN(f) // the server has its own bits for that
		if bits == 32 {
			return binary.BigEndian.AppendUint32(dst, math.Float32bits(float32(f))), ok
		}
		return binary.BigEndian.AppendUint64(dst, math.Float64bits(f)), ok
	}
}

// appendNumeric writes the digits in groups of four, counted from the point.
func appendNumeric(dst []byte, kind encoded.Kind, text string) ([]byte, bool) {
	const groupSize, minus, longest = 4, 0x4000, 1000
	number, isNegative := strings.CutPrefix(text, "-")
	whole, fraction, _ := strings.Cut(number, ".")
	wholeGroups := (len(whole) + groupSize - 1) / groupSize
	groups := wholeGroups + (len(fraction)+groupSize-1)/groupSize
	sign := 0
	if isNegative {
		sign = minus
	}
	for _, head := range [...]int{groups, wholeGroups - 1, sign, len(fraction)} {
		dst = binary.BigEndian.AppendUint16(dst, uint16(head))
	}
	place := len(whole) - wholeGroups*groupSize // among the digits, of which those beyond either end are zeros
	for range groups {
		var group uint16
		for range groupSize {
			digit := byte('0')
			switch {
			case place >= 0 && place < len(whole):
				digit = whole[place]
			case place >= len(whole) && place < len(whole)+len(fraction):
				digit = fraction[place-len(whole)]
			}
			if digit-'0' > 9 {
				return dst, false
			}
			group = group*10 + uint16(digit-'0')
			place++
		}
		dst = binary.BigEndian.AppendUint16(dst, group)
	}
	return dst, kind == encoded.Decimal && len(text) <= longest
}

func appendUUID(dst []byte, _ encoded.Kind, text string) ([]byte, bool) {
	if len(text) != 36 || text[8] != '-' || text[13] != '-' || text[18] != '-' || text[23] != '-' {
		return dst, false
	}
	digits := make([]byte, 0, 32)
	for _, part := range [...]string{text[:8], text[9:13], text[14:18], text[19:23], text[24:]} {
		digits = append(digits, part...)
	}
	dst, err := hex.AppendDecode(dst, digits)
	return dst, err == nil
}

const (
	secondsOfADay = 24 * 60 * 60
	// serverEpoch is the start of the year 2000, in Unix time.
	serverEpoch = 946_684_800
)

func appendDate(dst []byte, kind encoded.Kind, text string) ([]byte, bool) {
	if kind != encoded.Time || len(text) != len(time.DateOnly) {
		return dst, false
	}
	seconds, ok := secondsOf(text)
	return binary.BigEndian.AppendUint32(dst, uint32(seconds/secondsOfADay)), ok
}

func appendTimestamp(dst []byte, kind encoded.Kind, text string) ([]byte, bool) {
	const withMicros = len(time.DateTime + ".000000")
	if kind != encoded.Time || len(text) != len(time.DateTime) && len(text) != withMicros {
		return dst, false
	}
	seconds, ok := secondsOf(text)
	seconds += int64(numberOf(text[11:13])*3600 + numberOf(text[14:16])*60 + numberOf(text[17:19]))
	micros := seconds * 1_000_000
	if len(text) == withMicros {
		micros += int64(numberOf(text[20:]))
	}
	return binary.BigEndian.AppendUint64(dst, uint64(micros)), ok
}

// secondsOf counts from the server's epoch to the date with which a text begins. The server has no year 0.
func secondsOf(text string) (int64, bool) {
	year := numberOf(text[:4])
	day := time.Date(year, time.Month(numberOf(text[5:7])), numberOf(text[8:10]), 0, 0, 0, 0, time.UTC)
	return day.Unix() - serverEpoch, year > 0
}

func numberOf(digits string) (n int) {
	for i := range len(digits) {
		n = n*10 + int(digits[i]-'0')
	}
	return n
}
