package mysql

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/millrace/millrace/internal/data/sql/dialect"
)

const (
	// mostStatementBytes bounds the memory that the server needs to parse one.
	mostStatementBytes = 256 << 10
	// mostKeys is how many rows a statement finds by their keys. The server may compare each with all.
	mostKeys = 64
)

// A loader applies rows by as few statements as the server's packets allow.
type loader struct {
	load      dialect.Load
	table     string
	quotedKey []string
	statement statement

	// The rest is known once it has seen the server.
	apply       func(ctx context.Context, c dialect.Conn, rows [][]byte) error
	mostRows    int
	packetBytes int
	// into and onDuplicate stand around the rows of an INSERT. reset ends the assignments of an UPDATE.
	into, onDuplicate, reset string
}

func (mysql) NewLoader(load dialect.Load) dialect.Loader {
	l := &loader{load: load, table: syntax.Name(load.Table.Table)}
	l.into = fmt.Sprintf("INSERT INTO %s (%s) VALUES ", l.table, syntax.List("%s", dialect.Names(load.Columns)))
	for _, name := range load.Key() {
		l.quotedKey = append(l.quotedKey, syntax.Quote(name))
	}
	if suitsBulk(load) {
		return newBulkLoader(load, l)
	}
	return l
}

func (l *loader) Load(ctx context.Context, c dialect.Conn, rows [][]byte) error {
	if l.apply == nil {
		err := l.plan(ctx, c)
		if err != nil {
			return err
		}
	}
	for len(rows) > 0 {
		count, size := l.measure(rows)
		l.statement.binds = size > l.packetBytes
		if l.statement.binds && len(rows[0]) > l.packetBytes {
			return errRowTooLarge
		}
		err := l.apply(ctx, c, rows[:count])
		if err != nil {
			return err
		}
		rows = rows[count:]
	}
	return nil
}

func (l *loader) plan(ctx context.Context, c dialect.Conn) error {
	err := c.QueryRowContext(ctx, "SELECT @@max_allowed_packet").Scan(&l.packetBytes)
	if err != nil {
		return err
	}
	l.packetBytes -= 4*len(l.into) + 1024 // for the names
	switch l.load.Mode {
	case dialect.Insert:
		l.apply, l.mostRows = l.insert, math.MaxInt
	case dialect.Delete:
		l.apply, l.mostRows = l.delete, mostKeys
	default:
		return l.planUpsert(ctx, c)
	}
	return nil
}

// measure returns how many of the first rows share a statement, and the most bytes that those can take in it.
func (l *loader) measure(rows [][]byte) (count, size int) {
	const perCell = len("_utf8mb4 X'',")
	room := min(l.packetBytes, mostStatementBytes)
	for _, row := range rows[:min(len(rows), l.mostRows)] {
		need := 2*len(row) + perCell*len(l.load.Columns)
		if l.mostRows == mostKeys {
			need += l.sizeOfKeys(row)
		}
		if count > 0 && size+need > room {
			break
		}
		count, size = count+1, size+need
	}
	return count, size
}

func (l *loader) insert(ctx context.Context, c dialect.Conn, rows [][]byte) error {
	l.statement.start(l.into)
	l.statement.addTuples(rows)
	l.statement.add(l.onDuplicate)
	return l.statement.run(ctx, c)
}

func (l *loader) delete(ctx context.Context, c dialect.Conn, rows [][]byte) error {
	l.statement.start("DELETE FROM " + l.table)
	l.statement.addWhere(l.quotedKey, rows)
	return l.statement.run(ctx, c)
}

// planUpsert uses ON DUPLICATE KEY only where the key is all that can be a duplicate, as it fires on any unique index.
func (l *loader) planUpsert(ctx context.Context, c dialect.Conn) error {
	parts, err := uniqueParts(ctx, c, l.load.Table.Table)
	if err != nil {
		return err
	}
	isOther := func(p indexPart) bool { return p.isPrefix || !slices.Contains(l.load.Key(), p.column) }
	isOnlyIndex := len(parts) == l.load.Keys && parts[0].index == parts[len(parts)-1].index
	reset, err := withoutCounter(ctx, c, l.load.Table.Table, l.load.Reset)
	if err != nil {
		return err
	}
	if !isOnlyIndex || slices.ContainsFunc(parts, isOther) || l.load.IsPartial() {
		l.apply, l.mostRows, l.reset = l.updateOrInsert, mostKeys, syntax.List("%s = DEFAULT", reset)
		return nil
	}
	assignments := syntax.List("%s = VALUES(%[1]s)", slices.Concat(l.load.Rest(), reset))
	if assignments == "" {
		assignments = syntax.List("%s = %[1]s", l.load.Key())
	}
	l.apply, l.mostRows, l.onDuplicate = l.insert, math.MaxInt, " ON DUPLICATE KEY UPDATE "+assignments
	return nil
}

// withoutCounter lets a row keep its AUTO_INCREMENT column, whose default in an update is 0.
func withoutCounter(ctx context.Context, c dialect.Conn, table dialect.Table, names []string) (kept []string, _ error) {
	if len(names) == 0 {
		return nil, nil
	}
	fields, err := fieldsOf(ctx, c, table)
	for _, f := range fields {
		if slices.Contains(names, f.name) && !f.isCounter() {
			kept = append(kept, f.name)
		}
	}
	return kept, err
}
