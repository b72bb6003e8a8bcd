package sql

import (
	"context"
	"database/sql"

	"github.com/millrace/millrace/internal/data/sql/dialect"
)

// Facts are what [Survey] has found out about a table or a view.
type Facts struct {
	// Name is without a schema, and Spelt is that as a target in any kind of database takes it.
	Name, Spelt string
	// Key is its primary key, or nil.
	Key     []string
	Columns []string
	HasRows bool
	// Identity is the same by whatever address and name the table is reached, for as long as its server is up.
	Identity string
}

// Survey looks at a table without changing anything. It returns nil if there is none of that name.
func Survey(ctx context.Context, handle *sql.DB, name string) (facts *Facts, _ error) {
	err := lookAt(ctx, handle, name, func(db database, c dialect.Conn, table dialect.Table, found *dialect.Description) (err error) {
		facts = &Facts{Name: table.Name, Spelt: spell(table.Name), Key: found.Primary, Columns: dialect.Names(found.Columns)}
		if facts.Identity, err = db.dialect.Identity(ctx, c, table); err != nil {
			return err
		}
		facts.HasRows, err = c.HasRow(ctx, "SELECT 1 FROM "+c.Name(table))
		return err
	})
	if err != nil {
		return nil, err
	}
	return facts, nil
}

// Children returns the [Facts.Identity] of each table that has a foreign key to the one of a name.
func Children(ctx context.Context, handle *sql.DB, name string) (children []string, _ error) {
	err := lookAt(ctx, handle, name, func(db database, c dialect.Conn, table dialect.Table, _ *dialect.Description) error {
		references, err := db.dialect.References(ctx, c, table)
		if err != nil {
			return err
		}
		for _, r := range references {
			child, err := db.dialect.Identity(ctx, c, r.Child)
			if err != nil {
				return err
			}
			children = append(children, child)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return children, nil
}

// lookAt calls look in a transaction that only reads, if there is a table of that name.
func lookAt(
	ctx context.Context, handle *sql.DB, name string, look func(database, dialect.Conn, dialect.Table, *dialect.Description) error,
) error {
	db, err := connect(ctx, handle)
	if err != nil {
		return err
	}
	err = db.transact(ctx, db.syntax.BeginRead, func(c dialect.Conn) error {
		table, found, err := db.findTable(ctx, c, name)
		if err != nil || found == nil {
			return err
		}
		return look(db, c, table, found)
	})
	if err != nil {
		return classify(err)
	}
	return nil
}
