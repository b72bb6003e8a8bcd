package postgres

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/sql/dialect"
)

// typeOf takes a type that is neither a domain nor an array, and its modifier.
func typeOf(oid uint32, modifier int32) batch.Type {
	const headerSize = 4
	seconds := 6
	if modifier >= 0 {
		seconds = min(int(modifier&0xFFFF), 6)
	}
	switch oid {
	case pgtype.BoolOID:
		return batch.Type{Class: batch.BoolClass}
	case pgtype.Int2OID:
		return batch.Type{Class: batch.IntClass, Size: 16}
	case pgtype.Int4OID:
		return batch.Type{Class: batch.IntClass, Size: 32}
	case pgtype.Int8OID:
		return batch.Type{Class: batch.IntClass, Size: 64}
	case pgtype.OIDOID:
		return batch.Type{Class: batch.IntClass, Size: 32, Unsigned: true}
	case pgtype.Float4OID:
		return batch.Type{Class: batch.FloatClass, Size: 32}
	case pgtype.Float8OID:
		return batch.Type{Class: batch.FloatClass, Size: 64}
	case pgtype.NumericOID:
		packed := max(modifier-headerSize, 0) // the precision, and below it a scale of 11 bits with a sign
		return batch.Type{Class: batch.DecimalClass, Size: int(packed >> 16), Scale: int(packed << 21 >> 21)}
	case pgtype.TextOID, pgtype.VarcharOID, pgtype.BPCharOID:
		return batch.Type{Class: batch.TextClass, Size: int(max(modifier-headerSize, 0))}
	case pgtype.NameOID:
		return batch.Type{Class: batch.TextClass, Size: longestName}
	case pgtype.ByteaOID:
		return batch.Type{Class: batch.BytesClass}
	case pgtype.UUIDOID:
		return batch.Type{Class: batch.UUIDClass}
	case pgtype.DateOID:
		return batch.Type{Class: batch.DateClass}
	case pgtype.TimeOID:
		return batch.Type{Class: batch.TimeOfDayClass, Scale: seconds}
	case pgtype.TimestampOID:
		return batch.Type{Class: batch.LocalTimeClass, Scale: seconds}
	case pgtype.TimestamptzOID:
		return batch.Type{Class: batch.InstantClass, Scale: seconds}
	case pgtype.IntervalOID:
		return batch.Type{Class: batch.IntervalClass, Scale: seconds}
	case pgtype.JSONOID, pgtype.JSONBOID:
		return batch.Type{Class: batch.JSONClass}
	}
	return batch.Type{}
}

func (postgres) ColumnFor(ctx context.Context, c dialect.Conn, name string, t batch.Type, _ int) (dialect.Column, error) {
	if t.System == system { // such as an enum, which this database may lack
		var exists bool
		err := c.QueryRowContext(ctx, "SELECT to_regtype($1) IS NOT NULL", t.Name).Scan(&exists)
		if exists || err != nil {
			return dialect.Column{Name: name, Type: t}, err
		}
	}
	return dialect.Column{Name: name, Type: nearest(t)}, nil
}

func nearest(t batch.Type) batch.Type {
	own := batch.Type{Class: t.Class, System: system}
	switch t.Class {
	case batch.IntClass:
		return nearestInt(t)
	case batch.DecimalClass, batch.NumberClass:
		own.Class, own.Name = batch.DecimalClass, "numeric"
		if t.Size > 0 && t.Scale >= 0 && t.Scale <= t.Size && !t.Loose {
			own.Size, own.Scale, own.Name = t.Size, t.Scale, fmt.Sprintf("numeric(%d,%d)", t.Size, t.Scale)
		}
	case batch.FloatClass:
		own.Size, own.Name = 64, "double precision"
		if t.Size == 32 {
			own.Size, own.Name = 32, "real"
		}
	case batch.TextClass, batch.OtherClass:
		own.Class, own.Name = batch.TextClass, "text"
		if t.Class == batch.TextClass && t.Size > 0 && t.Size <= 10<<20 && !t.Loose {
			own.Size, own.Name = t.Size, fmt.Sprintf("varchar(%d)", t.Size)
		}
	case batch.ListClass:
		own.Item = new(nearest(*t.Item))
		own.Name = strings.TrimSuffix(own.Item.Name, "[]") + "[]"
	default:
		own.Scale, own.Name = 6, plainNames[t.Class]
	}
	return own
}

var plainNames = map[batch.Class]string{
	batch.BoolClass: "boolean", batch.BytesClass: "bytea", batch.UUIDClass: "uuid", batch.DateClass: "date",
	batch.TimeOfDayClass: "time", batch.LocalTimeClass: "timestamp", batch.InstantClass: "timestamptz",
	batch.IntervalClass: "interval",
	batch.JSONClass:     "json", // jsonb would lose the order of keys
}

func nearestInt(t batch.Type) batch.Type {
	bits := t.Size
	if t.Unsigned {
		bits++
	}
	own := batch.Type{Class: batch.IntClass, System: system}
	switch {
	case bits <= 16:
		own.Size, own.Name = 16, "smallint"
	case bits <= 32:
		own.Size, own.Name = 32, "integer"
	case bits <= 64:
		own.Size, own.Name = 64, "bigint"
	default:
		own.Class, own.Size, own.Name = batch.DecimalClass, 20, "numeric(20,0)"
	}
	return own
}

// Widen goes by the text of a float, of which a cast would show digits that were never there.
func (postgres) Widen(ctx context.Context, c dialect.Conn, table *dialect.Description, from, to dialect.Column) (bool, error) {
	if table.IsView {
		return false, nil
	}
	statement := fmt.Sprintf("ALTER TABLE %s ALTER %s TYPE %s", c.Name(table.Table), c.Quote(from.Name), to.Type.Name)
	switch from.Type.Class {
	case batch.FloatClass:
		statement += fmt.Sprintf(" USING %s::text::%s", c.Quote(from.Name), to.Type.Name)
	case batch.BoolClass:
		statement += fmt.Sprintf(" USING %s::%s", c.Quote(from.Name), to.Type.Name)
	}
	return true, c.Run(ctx, statement)
}

// longestName is the limit at which the server would cut a name without a word.
const longestName = 63

func (postgres) CheckName(name string) error {
	if len(name) > longestName {
		return fmt.Errorf("the name %q is longer than the %d bytes that PostgreSQL keeps; choose a shorter one", name, longestName)
	}
	return nil
}

func (postgres) NewKeySet(
	ctx context.Context, c dialect.Conn, name string, of dialect.Table, key []string,
) (dialect.Table, string, error) {
	set, columns := dialect.Table{Schema: "pg_temp", Name: name}, c.List("%s", key)
	return set, "DROP TABLE " + c.Name(set), c.Run(ctx,
		fmt.Sprintf("CREATE TEMP TABLE %s ON COMMIT DROP AS SELECT %s FROM %s WITH NO DATA", c.Name(set), columns, c.Name(of)),
		fmt.Sprintf("CREATE UNIQUE INDEX ON %s (%s)", c.Name(set), columns))
}
