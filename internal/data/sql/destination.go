package sql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/sql/dialect"
	"github.com/millrace/millrace/policy"
)

// A destination is the table of one writer: it finds or makes that, and changes it if it may.
type destination struct {
	Target
	Feed
	db    database
	token token
	// alter runs statements that change the table.
	alter func(context.Context, func(dialect.Conn) error) error

	table *dialect.Description // nil until it is known to exist
	key   []string             // as the table spells it
	// changes counts those to the table, after each of which rows are matched with it anew.
	changes      int
	warnedOfTies bool
	// sawText has the columns of other types whose text has been judged for a warning.
	sawText map[string]bool
	// mayBecomeText says that some column is declared text, and is not that in the table.
	mayBecomeText bool
}

// mayChange spares a database whose changes need a commit the wait for them, where they are unlikely.
func (d *destination) mayChange() bool {
	return d.Evolve || d.token.Created && (!d.Regular || !d.db.syntax.DefinitionsCommit || d.mayBecomeText)
}

// setUp finds the table, or makes it to suit the first rows. It leaves it nil if there is nothing to make one of.
func (d *destination) setUp(ctx context.Context, c dialect.Conn, first []Row) error {
	name, found, err := d.db.findTable(ctx, c, d.Table)
	names := slices.DeleteFunc(d.namesIn(first), d.isOnlyObject)
	if err == nil && found == nil && len(names) > 0 {
		if d.OnMissing != nil {
			d.OnMissing()
		}
		d.token.Created = true
		err = d.create(ctx, c, name, names, first)
		if err == nil {
			found, err = d.db.dialect.Describe(ctx, c, name)
		}
		if err == nil && len(first) == 0 {
			d.warnOfNoRows(name, names)
		}
	}
	if err != nil || found == nil {
		return err
	}
	if found.Unfit != nil {
		return policy.Permanent(found.Unfit)
	}
	for i, at := range placesIn(dialect.Names(found.Columns), d.Columns) {
		d.mayBecomeText = d.mayBecomeText || at >= 0 && d.convertsText(found.Columns[at], d.Source(d.Columns[i]))
	}
	if !d.mayChange() && d.Regular {
		if _, err := findAll(dialect.Names(found.Columns), d.withoutOptional(d.Columns), "it"); err != nil {
			return fmt.Errorf("%w. Leave that out of the rows, or have %s add it", err, d.option("evolve"))
		}
	}
	d.table = found
	return d.findKey()
}

// warnOfNoRows is for a new table, whose columns of no known type are text.
func (d *destination) warnOfNoRows(table dialect.Table, names []string) {
	unknown := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		source := d.Source(name)
		return source.Type != nil || source.Declared != batch.OtherClass
	})
	if len(unknown) > 0 {
		d.Warn(fmt.Sprintf("the table %s was made with no row to tell its types, so it will store even numbers as text in %s; "+
			"drop it while it is empty, and either run again once there are rows or set types for those columns", table, quoted(unknown)))
	}
}

func (d *destination) isOptional(name string) bool { return Find(d.Optional, name) >= 0 }

func (d *destination) withoutOptional(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), d.isOptional)
}

// namesIn lists the known columns, and then those of some rows.
func (d *destination) namesIn(rows []Row) []string {
	names, seen := slices.Clone(d.Columns), map[string]bool{}
	for _, name := range names {
		seen[batch.Squeeze(name)] = true
	}
	for i, row := range rows {
		if i > 0 && row.Header == rows[i-1].Header {
			continue
		}
		for _, name := range row.Header.Names {
			if squeezed := batch.Squeeze(name); !seen[squeezed] {
				names, seen[squeezed] = append(names, name), true
			}
		}
	}
	return names
}

var errNoKey = errors.New("an upsert needs a key, and neither the table nor the source has a primary one; " +
	"set key to the columns by which a row is found")

func (d *destination) findKey() (err error) {
	if !d.Upsert {
		return nil
	}
	key := d.Key
	if key == nil {
		key = d.table.Primary
	}
	if key == nil {
		key = d.SourceKey
	}
	if key == nil {
		return policy.Permanent(errNoKey)
	}
	d.key, err = findAll(dialect.Names(d.table.Columns), key, "it")
	if err == nil && d.Regular {
		_, err = findAll(d.Columns, key, "what is written")
	}
	isKey := func(index []string) bool { return len(index) == len(d.key) && containsAll(index, d.key) }
	if err == nil && !d.table.IsView && !slices.ContainsFunc(d.table.Unique, isKey) {
		return policy.Permanent(fmt.Errorf("it has no primary key or unique index on %s, by which an upsert could find a row; "+
			"create one, or set key to the columns of one", quoted(d.key)))
	}
	return err
}

func (d *destination) create(ctx context.Context, c dialect.Conn, table dialect.Table, names []string, first []Row) (err error) {
	key := d.Key
	if d.Upsert && key == nil {
		key = d.SourceKey
	}
	if d.Upsert && key == nil {
		return policy.Permanent(errNoKey)
	}
	key, err = findAll(names, key, "what is written")
	if err != nil {
		return err
	}
	var parts []string
	for i, cells := range cellsByName(names, first) {
		keyParts, constraint := 0, ""
		if slices.Contains(key, names[i]) {
			keyParts, constraint = len(key), " NOT NULL" // which SQLite's primary keys are not
		}
		column, err := d.columnFor(ctx, c, names[i], cells, keyParts)
		if err != nil {
			return err
		}
		parts = append(parts, c.Quote(column.Name)+" "+column.Type.Name+constraint)
	}
	if len(key) > 0 {
		parts = append(parts, "PRIMARY KEY ("+c.List("%s", key)+")")
	}
	return d.db.ensureTable(ctx, c, table, "("+strings.Join(parts, ", ")+")")
}

// change applies f to the table, and describes that anew.
func (d *destination) change(ctx context.Context, f func(dialect.Conn) error) error {
	d.changes++
	err := d.alter(ctx, func(c dialect.Conn) error {
		if err := f(c); err != nil {
			return err
		}
		changed, err := d.db.dialect.Describe(ctx, c, d.table.Table)
		d.table = cmp.Or(changed, d.table)
		return err
	})
	if err != nil {
		return classify(fmt.Errorf("changing the table %s: %w", d.table.Table, err))
	}
	return nil
}

func (d *destination) tellOfChange(change string) {
	if !d.token.Created {
		d.Warn(fmt.Sprintf("in the table %s, %s %s", d.table.Table, d.option("evolve"), change))
	}
}

// addColumn goes by the cells that some rows have for it.
func (d *destination) addColumn(ctx context.Context, name string, rows []Row) error {
	return d.change(ctx, func(c dialect.Conn) error {
		column, err := d.columnFor(ctx, c, name, cellsByName([]string{name}, rows)[0], 0)
		if err != nil {
			return err
		}
		err = c.Run(ctx, fmt.Sprintf("ALTER TABLE %s ADD COLUMN %s %s", c.Name(d.table.Table), c.Quote(name), column.Type.Name))
		if err == nil {
			d.tellOfChange(fmt.Sprintf("adds the column %q", name))
		}
		return err
	})
}

// widen reports whether the column has become another.
func (d *destination) widen(ctx context.Context, from dialect.Column, to batch.Type) (done bool, err error) {
	keyParts := 0
	if slices.Contains(d.table.Primary, from.Name) {
		keyParts = len(d.table.Primary)
	}
	err = d.change(ctx, func(c dialect.Conn) error {
		wider, err := d.db.dialect.ColumnFor(ctx, c, from.Name, to, keyParts)
		if err == nil && !strings.EqualFold(wider.Type.Name, from.Type.Name) {
			done, err = d.db.dialect.Widen(ctx, c, d.table, from, wider)
		}
		if !done || err != nil {
			return err
		}
		d.tellOfChange(fmt.Sprintf("widens the column %q, which was %s", from.Name, from.Type.Name))
		if to.Class != batch.TextClass || from.Type.Class == batch.TextClass || d.Replace {
			return nil
		}
		return d.warnOfSpellings(ctx, c, from)
	})
	return done, err
}

// warnOfSpellings is for a column that has become text, and cannot tell how the values that it has were spelt.
func (d *destination) warnOfSpellings(ctx context.Context, c dialect.Conn, was dialect.Column) error {
	hasValues, err := c.HasRow(ctx, fmt.Sprintf("SELECT 1 FROM %s WHERE %s IS NOT NULL", c.Name(d.table.Table), c.Quote(was.Name)))
	if !hasValues {
		return err
	}
	cure := "load all rows again into an empty table"
	if d.Source(was.Name).Declared != batch.TextClass {
		cure = batch.SetType(was.Name, "string").Phrase + " or take string() of it in a set stage, and " + cure
	}
	d.Warn(fmt.Sprintf("in the table %s, the column %q has become text, and the values that it held as %s may be spelt "+
		"otherwise than in the source, such as 1000 for 1e3; to keep their spelling, %s", d.table.Table, was.Name, was.Type.Name, cure))
	return nil
}
