package sql

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/data/sql/dialect"
	"github.com/millrace/millrace/internal/data/sql/encoded"
)

// A Nesting tells which columns stand for the members of an object, in rows that have been flattened.
// An object that is null or empty has no members to name them, so the table's columns must.
type Nesting interface {
	IsMember(column, object string) bool
	// IsOnlyObject reports whether a name is known to need no column, as only its members have values.
	IsOnlyObject(name string) bool
	// Evidence reports whether rows have shown a column to be a member of an object, or a key beside it.
	Evidence(column, object string) (isMember, isOwnKey bool)
}

// An object is a name of a header that may stand for one.
type object struct {
	place int
	// members are those columns of the table that the header lacks.
	members []string
	// isStored says that the table has a column of that name too, so it may be no object.
	isStored bool
}

func (d *destination) isOnlyObject(name string) bool {
	return d.Nesting != nil && d.Nesting.IsOnlyObject(name)
}

// membersOf returns the columns of the table that a name has if it is an object.
func (m *matcher) membersOf(name string) []string {
	members, isKnown := m.members[name]
	if isKnown {
		return members
	}
	for _, column := range m.table.Columns {
		if !column.Generated && m.Nesting.IsMember(column.Name, name) {
			members = append(members, column.Name)
		}
	}
	m.members[name] = members
	return members
}

// ownersOf returns the columns of the table of which a name would be a member.
func (m *matcher) ownersOf(name string) []string {
	owners, isKnown := m.owners[name]
	if isKnown {
		return owners
	}
	for _, column := range m.table.Columns {
		if !column.Generated && m.Nesting.IsMember(name, column.Name) {
			owners = append(owners, column.Name)
		}
	}
	m.owners[name] = owners
	return owners
}

func (m *matcher) objectsIn(names []string) (objects []object) {
	if m.Nesting == nil {
		return nil
	}
	stored := dialect.Names(m.table.Columns)
	places := placesIn(stored, names)
	isSpared := func(column string) bool {
		return slices.Contains(places, slices.Index(stored, column)) || slices.Contains(m.key, column)
	}
	for place, name := range names {
		members := m.membersOf(name)
		o := object{place: place, members: slices.DeleteFunc(slices.Clone(members), isSpared), isStored: places[place] >= 0}
		switch {
		case o.isStored && len(o.members) > 0:
			objects = append(objects, o)
		case !o.isStored && (len(members) > 0 || m.mayChange() && m.isOnlyObject(name)):
			objects = append(objects, o)
		}
	}
	return objects
}

// hollowIn returns a byte for each of some objects, which is 1 if it has no members in the row.
func (m *matcher) hollowIn(row Row, objects []object) []byte {
	m.hollow = m.hollow[:0]
	rest := row.Cells
	for place := 0; len(m.hollow) < len(objects); place++ {
		var c cell
		c.kind, c.text, rest = encoded.Cut(rest)
		switch {
		case place != objects[len(m.hollow)].place:
		case c.kind == encoded.Null || c.kind == encoded.JSON && c.text == "{}":
			m.hollow = append(m.hollow, 1)
		default:
			m.hollow = append(m.hollow, 0)
		}
	}
	return m.hollow
}

// variantFor returns the binding for a row, given that for its header, by which of its objects have no members.
func (m *matcher) variantFor(b *binding, row Row) *binding {
	if len(b.objects) == 0 {
		return b
	}
	isHollow := m.hollowIn(row, b.objects)
	if variant := b.variants[string(isHollow)]; variant != nil {
		return variant
	}
	var cleared []object
	var flaw error
	for n, o := range b.objects {
		switch {
		case isHollow[n] == 0:
		case !o.isStored:
			cleared = append(cleared, o)
			if m.Upsert && !row.Deletes {
				flaw = cmp.Or(flaw, m.checkMembers(row.Header.Names[o.place], o.members))
			}
		case m.Upsert && !row.Deletes:
			m.warnOfKeptMembers(row.Header.Names[o.place], o.members)
		}
	}
	if b.variants == nil || len(b.variants) == mostVariants {
		b.variants = map[string]*binding{}
	}
	variant := m.bind(row.Header.Names, row.Deletes, cleared)
	if flaw != nil {
		variant = &binding{flaw: flaw}
	}
	b.variants[string(isHollow)] = variant
	return variant
}

const mostVariants = 64

func (m *matcher) warnOfKeptMembers(name string, members []string) {
	if m.warnedOfMembers[name] {
		return
	}
	m.warnedOfMembers[name] = true
	m.Warn(fmt.Sprintf("the table %s has a column %q, so a row in which that is null or {} keeps its stored %s; "+
		"if %[2]q is an object with such members, remove its own column from the table, and they are set to NULL; "+
		"if it is not, set another separator, as in flatten: {separator: __}", m.table.Table, name, quoted(members)))
}

// warnOfTwoForms is for a header that sets either a column or one of its members, and so leaves the other as it is stored.
func (m *matcher) warnOfTwoForms(names []string) {
	if m.Nesting == nil || !m.Upsert {
		return
	}
	stored := dialect.Names(m.table.Columns)
	places := placesIn(stored, names)
	isSet := func(column string) bool { return slices.Contains(places, slices.Index(stored, column)) }
	var objects []string
	for place, name := range names {
		if places[place] >= 0 && len(m.membersOf(name)) > 0 {
			objects = append(objects, stored[places[place]])
		}
		objects = append(objects, m.ownersOf(name)...)
	}
	for _, name := range objects {
		if m.warnedOfMembers[name] || slices.Contains(m.key, name) {
			continue
		}
		members := slices.DeleteFunc(slices.Clone(m.membersOf(name)), func(column string) bool {
			isMember, _ := m.Nesting.Evidence(column, name)
			return !isMember || slices.Contains(m.key, column)
		})
		if !slices.ContainsFunc(members, func(column string) bool { return isSet(column) != isSet(name) }) {
			continue
		}
		var entries []string
		for _, column := range append([]string{name}, members...) {
			entries = append(entries, fmt.Sprintf(`%q: 'get(row, %[1]q)'`, column))
		}
		m.warnedOfMembers[name] = true
		m.Warn(fmt.Sprintf("the table %s has a column %q beside %s for its members, so where it changes between an object and "+
			"a plain value, the upsert keeps both; to have every row set them all, end the stages with set: {%s}; "+
			"if %[2]q is always an object, remove its own column from the table; "+
			"if it never is, set another separator, as in flatten: {separator: __}",
			m.table.Table, name, quoted(members), strings.Join(entries, ", ")))
	}
}

// checkMembers refuses to clear a column that is known to be no member, and warns of those that only their names mark as such.
func (m *matcher) checkMembers(name string, members []string) error {
	const cure = "set another separator, as in flatten: {separator: __}, and rename the table's columns of members to match"
	var guessed []string
	for _, column := range members {
		isMember, isOwnKey := m.Nesting.Evidence(column, name)
		if isOwnKey {
			return fmt.Errorf("%q is null or {}, which clears the columns of its members, but %q looks like one and is a key of its own; %s",
				name, column, cure)
		}
		if !isMember {
			guessed = append(guessed, column)
		}
	}
	if len(guessed) > 0 && !m.warnedOfMembers[name] {
		m.warnedOfMembers[name] = true
		m.Warn(fmt.Sprintf("where %q is null or {}, the upsert into %s takes %s for its members, and sets NULL there; "+
			"if one is no member, %s", name, m.table.Table, quoted(guessed), cure))
	}
	return nil
}
