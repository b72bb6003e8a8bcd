package mysql

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/millrace/millrace/internal/data/batch"
)

const (
	// The most digits of a decimal, and the most of those after the point that both servers take.
	mostDigits, mostDecimals = 65, 30
	// anyDecimal stands in for a decimal of no size, and so is read without the zeros that pad it.
	anyDecimal = "decimal(65,30)"
	// otherCharset follows the name of a type of text that is not kept as UTF-8.
	otherCharset = " character set "
)

// A declaration is the name of a type, taken apart.
type declaration struct {
	base string
	// size and scale are the numbers in brackets, or 0.
	size, scale int
	isUnsigned  bool
	// isUTF8 says that its text, if it has any, takes as many bytes there as here.
	isUTF8 bool
}

var declared = regexp.MustCompile(`^(\w*)(?:\((\d+)(?:,(\d+))?\))?( unsigned)?`)

func parseDeclaration(name string) declaration {
	parts := declared.FindStringSubmatch(name)
	d := declaration{base: parts[1], isUnsigned: parts[4] != "", isUTF8: !strings.Contains(name, otherCharset)}
	d.size, _ = strconv.Atoi(parts[2])
	d.scale, _ = strconv.Atoi(parts[3])
	return d
}

var intBits = map[string]int{"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "bigint": 64}

// mostBytes has the types of text and bytes that are declared without a size.
var mostBytes = map[string]int64{
	"tinytext": 1<<8 - 1, "text": 1<<16 - 1, "mediumtext": 1<<24 - 1, "longtext": 1<<32 - 1,
	"tinyblob": 1<<8 - 1, "blob": 1<<16 - 1, "mediumblob": 1<<24 - 1, "longblob": 1<<32 - 1,
}

// typeOf takes a type's name as the server's catalogue spells it.
func typeOf(name string) batch.Type {
	t := parseDeclaration(name).meaning()
	t.System, t.Name = system, name
	return t
}

func (d declaration) meaning() batch.Type {
	if d.base == "tinyint" && d.size == 1 && !d.isUnsigned {
		return batch.Type{Class: batch.BoolClass}
	}
	switch d.base {
	case "tinyint", "smallint", "mediumint", "int", "bigint":
		return batch.Type{Class: batch.IntClass, Size: usualBits(intBits[d.base]), Unsigned: d.isUnsigned}
	case "bit":
		return batch.Type{Class: batch.IntClass, Size: usualBits(d.size), Unsigned: true}
	case "year":
		return batch.Type{Class: batch.IntClass, Size: 16}
	case "decimal":
		if d.size == mostDigits && d.scale == mostDecimals {
			return batch.Type{Class: batch.DecimalClass}
		}
		return batch.Type{Class: batch.DecimalClass, Size: d.size, Scale: d.scale}
	case "float":
		return batch.Type{Class: batch.FloatClass, Size: 32}
	case "double":
		return batch.Type{Class: batch.FloatClass, Size: 64}
	case "char", "varchar", "tinytext", "text", "mediumtext", "longtext":
		return batch.Type{Class: batch.TextClass, Size: d.size}
	case "binary", "varbinary", "tinyblob", "blob", "mediumblob", "longblob":
		return batch.Type{Class: batch.BytesClass, Size: d.size}
	case "geometry", "point", "linestring", "polygon", "multipoint", "multilinestring", "multipolygon",
		"geometrycollection", "geomcollection", "vector":
		return batch.Type{Class: batch.BytesClass}
	case "uuid":
		return batch.Type{Class: batch.UUIDClass}
	case "date":
		return batch.Type{Class: batch.DateClass}
	case "time": // which may be negative, or longer than a day
		return batch.Type{Class: batch.IntervalClass, Scale: d.size}
	case "datetime":
		return batch.Type{Class: batch.LocalTimeClass, Scale: d.size}
	case "timestamp":
		return batch.Type{Class: batch.InstantClass, Scale: d.size}
	case "json":
		return batch.Type{Class: batch.JSONClass}
	}
	return batch.Type{}
}

// usualBits rounds up to a size that other systems have.
func usualBits(bits int) int {
	usual := 8
	for usual < bits {
		usual *= 2
	}
	return usual
}

var (
	quotedMember  = regexp.MustCompile(`(?s)'((?:[^'\\]|''|\\.)*)'`)
	memberEscapes = strings.NewReplacer(`''`, `'`, `\\`, `\`, `\n`, "\n", `\r`, "\r", `\0`, "\x00")
)

// membersOf returns the values of an enum or a set.
func membersOf(name string) map[string]bool {
	members := map[string]bool{}
	for _, match := range quotedMember.FindAllStringSubmatch(name, -1) {
		members[memberEscapes.Replace(match[1])] = true
	}
	return members
}

// plainKeyFor returns how to select a key that would not, as it is read, compare as it is sorted.
func plainKeyFor(name string) string {
	switch parseDeclaration(name).base {
	case "enum", "set", "bit":
		return "CAST(q.%s + 0 AS UNSIGNED)"
	case "float":
		return "q.%s + 0e0"
	case "date", "datetime", "timestamp":
		return "CAST(q.%s AS CHAR)"
	}
	return ""
}
