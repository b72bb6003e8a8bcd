package mysql

import (
	"context"

	"github.com/millrace/millrace/internal/data/sql/dialect"
)

func (mysql) Identity(ctx context.Context, c dialect.Conn, table dialect.Table) (identity string, _ error) {
	const query = "SELECT concat_ws(' ', @@hostname, @@port, @@datadir, coalesce(nullif(?, ''), database()), ?)"
	err := c.QueryRowContext(ctx, query, table.Schema, table.Name).Scan(&identity)
	return identity, err
}
