package sqlite

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/sql/dialect"
)

// An affinity is what a column converts its values to, where it can. It is spelt as a type that has it.
type affinity string

const (
	integerAffinity affinity = "INTEGER"
	textAffinity    affinity = "TEXT"
	noAffinity      affinity = "BLOB"
	realAffinity    affinity = "REAL"
	numericAffinity affinity = "NUMERIC"
)

// affinityOf follows https://sqlite.org/datatype3.html#determination_of_column_affinity.
func affinityOf(declared string) affinity {
	declared = upper(declared)
	has := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(declared, part) })
	}
	switch {
	case has("INT"):
		return integerAffinity
	case has("CHAR", "CLOB", "TEXT"):
		return textAffinity
	case has("BLOB") || declared == "":
		return noAffinity
	case has("REAL", "FLOA", "DOUB"):
		return realAffinity
	}
	return numericAffinity
}

// anyType keeps every value as it is in a STRICT table, and has numeric affinity in another.
const anyType = "ANY"

// affinityOfColumn minds its Cast, which is the type of a rowid alias or of a column in a STRICT table.
func affinityOfColumn(column dialect.Column) affinity {
	if column.Cast == anyType {
		return noAffinity
	}
	return affinityOf(column.Type.Name)
}

// typeNames has the one that is declared for each class. TEXT is in a name for the sake of its affinity.
var typeNames = map[batch.Class]string{
	batch.BoolClass: "BOOLEAN", batch.IntClass: "INTEGER", batch.FloatClass: "REAL", batch.NumberClass: "NUMERIC",
	batch.TextClass: "TEXT", batch.BytesClass: "BLOB",
	batch.DateClass: "DATE", batch.LocalTimeClass: "DATETIME", batch.InstantClass: "TIMESTAMP",
	batch.DecimalClass: "DECIMAL TEXT", batch.JSONClass: "JSON TEXT", batch.UUIDClass: "UUID TEXT",
	batch.TimeOfDayClass: "TIME TEXT",
	batch.IntervalClass:  "DURATION TEXT", // INTERVAL has INT in it
}

// classes has the names that say more than their affinity does.
var classes = func() map[string]batch.Class {
	classes := map[string]batch.Class{
		"BOOL": batch.BoolClass, "DECIMAL": batch.NumberClass, "JSON": batch.JSONClass, "JSONB": batch.JSONClass,
		"TIMESTAMPTZ": batch.InstantClass, "TIMESTAMP WITH TIME ZONE": batch.InstantClass,
		"TIMESTAMP WITHOUT TIME ZONE": batch.LocalTimeClass,
		"INTERVAL":                    batch.OtherClass, "POINT": batch.OtherClass,
	}
	for class, name := range typeNames {
		classes[name] = class
	}
	return classes
}()

var classOfAffinity = map[affinity]batch.Class{
	integerAffinity: batch.IntClass, textAffinity: batch.TextClass, realAffinity: batch.FloatClass,
}

func typeOf(declared string) batch.Type {
	name, size, _ := strings.Cut(upper(declared), "(")
	class, isKnown := classes[strings.Join(strings.Fields(name), " ")]
	if !isKnown {
		class = classOfAffinity[affinityOf(declared)]
	}
	t := batch.Type{Class: class, Loose: true, System: system, Name: declared}
	switch class {
	case batch.IntClass, batch.FloatClass:
		t.Size = 64
	case batch.LocalTimeClass, batch.InstantClass, batch.TimeOfDayClass, batch.IntervalClass:
		t.Scale = 6
	case batch.NumberClass, batch.DecimalClass:
		found, _ := fmt.Sscanf(strings.ReplaceAll(size, " ", ""), "%d,%d", &t.Size, &t.Scale)
		if found > 0 {
			t.Class = batch.DecimalClass
		}
	}
	return t
}

func (sqlite) ColumnFor(
	_ context.Context, _ dialect.Conn, name string, t batch.Type, keyParts int,
) (dialect.Column, error) {
	declared := t.Name
	if t.System != system {
		declared = nearest(t)
	}
	switch {
	case keyParts == 1 && sameName(declared, "INTEGER"):
		declared = "INT" // no rowid alias, which would make up a number for a null
	case sameName(declared, anyType):
		declared = ""
	}
	column := dialect.Column{Name: name, Type: typeOf(declared)}
	if declared != "" && !plainType.MatchString(declared) {
		column.Type.Name = syntax.Quote(declared)
	}
	return column, nil
}

// plainType matches usual names, in which no word can be a keyword. SQLite takes any other in quotes.
var plainType = regexp.MustCompile(`^(?i:( ?\b(` +
	`(tiny|small|medium|big)?int\d?|integer|big|unsigned|real|float|double|precision|numeric|decimal|bool|boolean|` +
	`n?(var)?char|character|varying|text|clob|blob|date|time|datetime|timestamp|duration|jsonb?|uuid` +
	`)\b)+( ?\(\d+(, ?\d+)?\))?)$`)

// floatDigits is how many digits of any decimal a float keeps.
const floatDigits = 15

func nearest(t batch.Type) string {
	isSized := t.Class == batch.DecimalClass && t.Size > 0 && t.Scale >= 0 && t.Scale <= t.Size
	switch {
	case isSized && t.Size <= floatDigits:
		return fmt.Sprintf("NUMERIC(%d,%d)", t.Size, t.Scale)
	case isSized:
		return fmt.Sprintf("%s(%d,%d)", typeNames[t.Class], t.Size, t.Scale)
	case t.Class == batch.IntClass && t.Unsigned && (t.Size == 0 || t.Size >= 64):
		return typeNames[batch.DecimalClass] + "(20,0)"
	case typeNames[t.Class] == "":
		return typeNames[batch.TextClass]
	}
	return typeNames[t.Class]
}

func isDated(t batch.Type) bool {
	return t.Class == batch.DateClass || t.Class == batch.LocalTimeClass || t.Class == batch.InstantClass
}

func isNumeric(t batch.Type) bool { return batch.IntClass <= t.Class && t.Class <= batch.FloatClass }
