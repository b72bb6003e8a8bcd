package sqlite

import (
	"context"

	"github.com/millrace/millrace/internal/data/sql/dialect"
)

func (sqlite) Identity(ctx context.Context, c dialect.Conn, table dialect.Table) (identity string, _ error) {
	const query = "SELECT file || ' ' || lower(?) FROM pragma_database_list WHERE name = 'main'"
	err := c.QueryRowContext(ctx, query, table.Name).Scan(&identity)
	return identity, err
}
