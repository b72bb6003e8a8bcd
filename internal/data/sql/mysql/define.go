package mysql

import (
	"context"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/sql/dialect"
)

const (
	longestName = 64
	// mostKeyBytes is what an index holds of a row.
	mostKeyBytes = 3072
	// longestVarchar is short, since the declared sizes of all in a row may not come to more than 64 KB.
	longestVarchar = 255
)

func (mysql) CheckName(name string) error {
	isUnfit := func(r rune) bool { return r == 0 || r > 0xFFFF }
	switch {
	case utf8.RuneCountInString(name) > longestName:
		return fmt.Errorf("the name %q is longer than the %d characters that MySQL takes; choose a shorter one",
			name, longestName)
	case name == "" || strings.HasSuffix(name, " ") || strings.ContainsFunc(name, isUnfit):
		return fmt.Errorf("MySQL takes no name such as %q, that is empty, ends in a space or has a character "+
			"beyond U+FFFF; choose another", name)
	}
	return nil
}

func (mysql) ColumnFor(
	ctx context.Context, c dialect.Conn, name string, t batch.Type, keyParts int,
) (dialect.Column, error) {
	s, err := serverOf(ctx, c)
	if err != nil {
		return dialect.Column{}, err
	}
	typeName, _, _ := strings.Cut(t.Name, otherCharset)
	if !s.has(t) || keyParts > 0 && !fitsKey(t, keyParts) {
		typeName = nearest(t, keyParts)
	}
	column := dialect.Column{Name: name, Type: typeOf(typeName)}
	switch base := parseDeclaration(typeName).base; {
	case column.Type.Class == batch.TextClass || base == "enum" || base == "set":
		column.Type.Name += s.exactCollation()
	case base == "json" && s.isMariaDB:
		column.Cast = jsonAsText
	}
	return column, nil
}

// has reports whether a type is one of this server's own.
func (s server) has(t batch.Type) bool {
	d := parseDeclaration(t.Name)
	switch {
	case t.System != system:
		return false
	case !d.isUTF8: // its text may take more room in UTF-8
		return d.size > 0 && d.size <= longestVarchar
	case d.base == "uuid":
		return s.hasUUID
	case d.base == "inet4":
		return s.hasInet4
	case d.base == "inet6":
		return s.isMariaDB
	case d.base == "geomcollection":
		return !s.isMariaDB
	case d.base == "timestamp":
		return s.hasPlainTimestamps
	case d.base == "decimal":
		return d.scale <= mostDecimals || s.isMariaDB
	}
	return d.base != "vector"
}

func fitsKey(t batch.Type, keyParts int) bool {
	switch t.Class {
	case batch.TextClass:
		return t.Size > 0 && t.Size*utf8.UTFMax <= mostKeyBytes/keyParts
	case batch.BytesClass:
		return t.Size > 0 && t.Size <= mostKeyBytes/keyParts
	}
	return t.Class != batch.JSONClass
}

// nearest returns the name of the type that loses nothing of another system's.
func nearest(t batch.Type, keyParts int) string {
	if t.Loose {
		t.Size = 0
	}
	switch t.Class {
	case batch.BoolClass:
		return "tinyint(1)"
	case batch.IntClass:
		return nearestInt(t)
	case batch.DecimalClass, batch.NumberClass:
		return nearestDecimal(t, keyParts)
	case batch.FloatClass:
		if t.Size == 32 {
			return "float"
		}
		return "double"
	case batch.TextClass:
		return textFor(t.Size, keyParts)
	case batch.BytesClass:
		if keyParts > 0 {
			return fmt.Sprintf("varbinary(%d)", mostKeyBytes/keyParts)
		}
		return "longblob"
	case batch.UUIDClass: // MariaDB's own type refuses some
		return "char(36)"
	case batch.DateClass:
		return "date"
	case batch.TimeOfDayClass:
		return "time(6)"
	case batch.LocalTimeClass, batch.InstantClass: // a timestamp ends in 2038
		return "datetime(6)"
	case batch.JSONClass:
		if keyParts == 0 {
			return "json"
		}
	}
	return textFor(0, keyParts)
}

func nearestInt(t batch.Type) string {
	name := "bigint"
	switch {
	case t.Size == 0 || t.Size > 32:
	case t.Size > 16:
		name = "int"
	case t.Size > 8:
		name = "smallint"
	default:
		name = "tinyint"
	}
	if t.Unsigned {
		return name + " unsigned"
	}
	return name
}

func nearestDecimal(t batch.Type, keyParts int) string {
	whole, decimals := max(t.Size-t.Scale, 0), max(t.Scale, 0)
	switch {
	case t.Size == 0:
		return anyDecimal
	case whole+decimals > mostDigits || decimals > mostDecimals:
		return textFor(0, keyParts)
	}
	return fmt.Sprintf("decimal(%d,%d)", whole+decimals, decimals)
}

// textFor takes the most characters, or 0 for any number.
func textFor(size, keyParts int) string {
	if keyParts > 0 {
		room := mostKeyBytes / utf8.UTFMax / keyParts
		if size == 0 || size > room {
			size = room
		}
	} else if size == 0 || size > longestVarchar {
		return "longtext"
	}
	return fmt.Sprintf("varchar(%d)", size)
}

// NewKeySet first drops the one that a rollback may have left in the session.
func (mysql) NewKeySet(
	ctx context.Context, c dialect.Conn, name string, of dialect.Table, key []string,
) (dialect.Table, string, error) {
	set := dialect.Table{Schema: of.Schema, Name: name}
	drop := "DROP TEMPORARY TABLE IF EXISTS " + c.Name(set)
	create := fmt.Sprintf("CREATE TEMPORARY TABLE %s (UNIQUE (%s)) ENGINE InnoDB SELECT %[2]s FROM %s LIMIT 0",
		c.Name(set), c.List("%s", key), c.Name(of))
	return set, drop, c.Run(ctx, drop, create)
}
