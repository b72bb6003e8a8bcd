package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"slices"

	"github.com/millrace/millrace/internal/data/sql/dialect"
)

// A definition is the statement that has created a table or a view. It tells what no pragma does.
type definition struct {
	text string
	all  tokens
	// parts are the columns and then the constraints of an ordinary table, and options is what follows those.
	parts   []tokens
	options tokens
}

// definitionOf returns nil if there is no table or view of exactly that name.
func definitionOf(ctx context.Context, c dialect.Conn, name string) (*definition, error) {
	const query = "SELECT sql FROM sqlite_master WHERE type IN ('table', 'view') AND name = ?"
	var text string
	err := c.QueryRowContext(ctx, query, name).Scan(&text)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return parseDefinition(text), nil
}

func parseDefinition(text string) *definition {
	d := &definition{text: text, all: tokensOf(text)}
	if !d.all.at(1).is("TABLE") {
		return d
	}
	for i, t := range d.all.outermost {
		if t.is(")") {
			d.parts = d.all[d.all.index("(")+1 : i].split(",")
			d.options = d.all[i+1:]
			break
		}
	}
	return d
}

func (d *definition) isView() bool { return d.all.at(1).is("VIEW") }

// column returns nil if it is not an ordinary table's.
func (d *definition) column(name string) tokens {
	at := slices.IndexFunc(d.parts, func(part tokens) bool { return part[0].name() == name })
	if at < 0 {
		return nil
	}
	return d.parts[at]
}

// collation returns the one that a column declares.
func (d *definition) collation(name string) string {
	collation, column := binary, d.column(name)
	for i, t := range column.outermost {
		if t.is("COLLATE") {
			collation = column.at(i + 1).name()
		}
	}
	return collation
}

func (d *definition) hasConflictClause() bool {
	for i, t := range d.all {
		if t.is("ON") && d.all.at(i+1).is("CONFLICT") {
			return true
		}
	}
	return false
}

// foreignKeyNames returns them by the pragma's ids, which count from the last. One with no name has "".
func (d *definition) foreignKeyNames() (names []string) {
	for _, part := range d.parts {
		for i, t := range part {
			if !t.is("REFERENCES") {
				continue
			}
			start, name := i, ""
			if part.has("FOREIGN") {
				start = part.index("FOREIGN")
			}
			if part.at(start - 2).is("CONSTRAINT") {
				name = part[start-1].name()
			}
			names = append(names, name)
		}
	}
	slices.Reverse(names)
	return names
}
