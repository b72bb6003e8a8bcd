package sql

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/sql/dialect"
	"github.com/millrace/millrace/internal/data/sql/encoded"
	"github.com/millrace/millrace/internal/data/sql/fit"
)

// A Header names the cells of rows. Rows that have the same names should share one, which never changes.
type Header struct{ Names []string }

// A Row is encoded cells, one for each name of its header.
type Row struct {
	Header *Header
	Cells  []byte
	// Deletes says that the row only tells the key of one to delete.
	Deletes bool
}

// A fitted row has cells for the columns of its form, or else a flaw.
type fitted struct {
	form  *form
	cells []byte
	// keySize is how many of the first bytes are the key.
	keySize int
	flaw    error
}

// A form is a way to load rows.
type form struct {
	dialect.Load
	loader dialect.Loader
}

// A matcher makes rows fit a table. Whether one does never depends on another.
type matcher struct {
	*destination
	// key is that by which rows are found, or nil if they are inserted.
	key []string
	// reset, if set, returns the columns that an update must give their defaults, of those that a row lacks.
	reset func(lacking []string) []string

	changes  int // of the table, when the rest was worked out
	bindings map[bindingKey]*binding
	forms    map[string]*form
	// seen has the columns that some row has had.
	seen map[string]bool
	// tooNarrow has the changes that the database has declined.
	tooNarrow map[narrowColumn]bool
	cells     []cell

	// members has the table's columns for each name that may be an object, and owners those for each that may be a member.
	// warnedOfMembers has the objects that have had a warning.
	members, owners map[string][]string
	warnedOfMembers map[string]bool
	hollow          []byte
}

type bindingKey struct {
	header  *Header
	deletes bool
}

type narrowColumn struct {
	name string
	to   batch.Type
}

// A binding says how the cells under a header become those of a form.
type binding struct {
	form *form
	// For each of the form's columns: the place of its cell or -1 for null, where that comes from, and what makes it fit.
	places  []int
	sources []fit.Source
	fitters []fit.Func
	// lacking is a column that the table lacks, for which flaw is the error.
	lacking string
	flaw    error

	// variants take its place where the header has objects. See [matcher.variantFor].
	objects  []object
	variants map[string]*binding
}

func (d *destination) newMatcher(key []string) *matcher {
	return &matcher{
		destination: d, key: key, seen: map[string]bool{}, tooNarrow: map[narrowColumn]bool{}, warnedOfMembers: map[string]bool{},
	}
}

// fitAll appends to space the cells of the results.
func (m *matcher) fitAll(ctx context.Context, rows []Row, results []fitted, space []byte) ([]fitted, []byte, error) {
	var last bindingKey
	var ofHeader *binding
	spaceBefore := len(space)
	for i := 0; i < len(rows); {
		if key := (bindingKey{rows[i].Header, rows[i].Deletes}); key != last || m.changes != m.destination.changes {
			last, ofHeader = key, m.bindingFor(key)
		}
		b := m.variantFor(ofHeader, rows[i])
		result, longer, at := m.fit(b, rows[i], space)
		if result.flaw != nil && m.mayChange() {
			changed, err := m.makeRoom(ctx, b, at, result.flaw, rows[i:])
			if err != nil {
				return nil, nil, err
			}
			if changed && at >= 0 { // the rows so far have been made to fit the narrower column
				i, results, space = 0, results[:len(results)-i], space[:spaceBefore]
			}
			if changed {
				continue
			}
		}
		results, space = append(results, result), longer
		i++
	}
	return results, space, nil
}

// fit also returns the place among the form's columns of one that a cell does not fit.
func (m *matcher) fit(b *binding, row Row, space []byte) (_ fitted, longer []byte, at int) {
	if b.flaw != nil {
		return fitted{flaw: b.flaw}, space, -1
	}
	m.cells = m.cells[:0]
	for rest := row.Cells; len(rest) > 0; {
		var c cell
		c.kind, c.text, rest = encoded.Cut(rest)
		m.cells = append(m.cells, c)
	}
	result, start := fitted{form: b.form}, len(space)
	for n, place := range b.places {
		var err error
		if place < 0 || m.cells[place].kind == encoded.Null {
			space = encoded.AppendCell(space, encoded.Null, "")
		} else {
			space, err = b.fitters[n](space, m.cells[place].kind, m.cells[place].text)
		}
		if err != nil {
			return fitted{flaw: m.explain(b.form.Columns[n], m.cells[place], err)}, space[:start], n
		}
		if n < b.form.Keys {
			result.keySize = len(space) - start
		}
	}
	result.cells = space[start:]
	return result, space, -1
}

func (m *matcher) explain(column dialect.Column, c cell, err error) error {
	cure := ""
	if misfit, ok := errors.AsType[*fit.Misfit](err); ok && misfit.Wider != nil && !m.mayChange() {
		cure = " (" + m.option("evolve") + " widens the column)"
	}
	return fmt.Errorf("%s does not fit the column %q of type %s: %w%s",
		encoded.ValueOf(c.kind, c.text).Describe(), column.Name, column.Type.Name, err, cure)
}

// makeRoom tries to change the table for the first of some rows, and reports whether that may fit now.
func (m *matcher) makeRoom(ctx context.Context, b *binding, at int, flaw error, rows []Row) (bool, error) {
	if b.lacking != "" {
		return true, m.addColumn(ctx, b.lacking, rows)
	}
	if at < 0 {
		return false, nil
	}
	column, wider := b.form.Columns[at], m.widerFor(flaw, b.sources[at])
	if wider == nil || m.tooNarrow[narrowColumn{column.Name, *wider}] {
		return false, nil
	}
	m.tooNarrow[narrowColumn{column.Name, *wider}] = true // once is enough, whether it works or not
	done, err := m.widen(ctx, column, *wider)
	return done || m.convertsText(column, b.sources[at]), err // which takes the cell after all, if it must
}

func (m *matcher) bindingFor(key bindingKey) *binding {
	if m.bindings == nil || m.changes != m.destination.changes || len(m.bindings) >= batch.MaxShapes {
		m.bindings, m.forms, m.changes = map[bindingKey]*binding{}, map[string]*form{}, m.destination.changes
		m.members, m.owners = map[string][]string{}, map[string][]string{}
	}
	b := m.bindings[key]
	if b == nil {
		b = m.bind(key.header.Names, key.deletes, nil)
		b.objects = m.objectsIn(key.header.Names)
		m.bindings[key] = b
		if !key.deletes {
			m.warnOfTwoForms(key.header.Names)
		}
	}
	return b
}

// bind puts nulls for their members in place of some objects.
func (m *matcher) bind(names []string, deletes bool, cleared []object) *binding {
	stored, places := dialect.Names(m.table.Columns), map[string]int{}
	for place, at := range placesIn(stored, names) {
		switch {
		case slices.ContainsFunc(cleared, func(o object) bool { return o.place == place }):
		case at < 0 && (deletes || m.isOptional(names[place])):
		case at < 0 && len(findAlike(stored, names[place])) > 1:
			_, err := matchName(stored, names[place])
			return &binding{flaw: err}
		case at < 0:
			flaw := fmt.Errorf("%w. Leave that out of the rows, or have %s add it",
				lacksColumn("the table", names[place], stored), m.option("evolve"))
			return &binding{lacking: names[place], flaw: flaw}
		case places[stored[at]] > 0:
			return &binding{flaw: twoNames(stored[at], "the table")}
		case !m.table.Columns[at].Generated:
			places[stored[at]] = place + 1
		}
	}
	for _, o := range cleared {
		for _, member := range o.members {
			places[member] = givenAsNull
		}
	}
	load, err := m.loadFor(places, deletes)
	if err != nil {
		return &binding{flaw: err}
	}
	b := &binding{form: m.formOf(load)}
	for _, column := range load.Columns {
		place, source := max(places[column.Name], 0)-1, fit.Source{}
		if place >= 0 {
			source = m.Source(names[place])
		}
		b.places, b.sources = append(b.places, place), append(b.sources, source)
		b.fitters = append(b.fitters, m.fitterFor(column, source))
	}
	return b
}

// givenAsNull is the number of a column that a row sets, and has no cell for.
const givenAsNull = -1

// loadFor takes the columns that a row has, each with a number other than 0.
func (m *matcher) loadFor(has map[string]int, deletes bool) (dialect.Load, error) {
	load := dialect.Load{Table: m.table}
	lacking := slices.IndexFunc(m.key, func(name string) bool { return has[name] == 0 })
	switch {
	case lacking >= 0 && (deletes || !m.table.Column(m.key[lacking]).HasDefault):
		return load, fmt.Errorf("the row lacks the key column %q", m.key[lacking])
	case lacking < 0 && m.key != nil:
		load.Mode, load.Keys = dialect.Upsert, len(m.key)
		for _, name := range m.key {
			load.Columns = append(load.Columns, m.table.Column(name))
		}
	}
	if deletes {
		load.Mode = dialect.Delete
		return load, nil
	}
	var others []string
	for _, column := range m.table.Columns {
		isGiven := has[column.Name] != 0
		if isGiven && !m.seen[column.Name] {
			m.seen[column.Name] = true
			clear(m.bindings)
		}
		switch {
		case slices.Contains(load.Key(), column.Name) || column.Generated:
		// Null serves an insert as well, and lets rows that differ share a statement.
		case isGiven || load.Mode == dialect.Insert && m.seen[column.Name] && !column.HasDefault:
			load.Columns = append(load.Columns, column)
		default:
			others = append(others, column.Name)
		}
	}
	if len(load.Columns) == 0 {
		return load, errors.New("the row has no column to write")
	}
	if m.reset != nil && load.Mode == dialect.Upsert {
		load.Reset = m.reset(others)
	}
	return load, nil
}

func (m *matcher) formOf(load dialect.Load) *form {
	content := fmt.Sprintf("%d %q", load.Mode, dialect.Names(load.Columns))
	if m.forms[content] == nil {
		m.forms[content] = &form{load, m.db.dialect.NewLoader(load)}
	}
	return m.forms[content]
}
