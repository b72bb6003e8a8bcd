package postgres

import (
	"context"

	"github.com/millrace/millrace/internal/data/sql/dialect"
)

func (postgres) Identity(ctx context.Context, c dialect.Conn, table dialect.Table) (identity string, _ error) {
	const query = "SELECT concat_ws(' ', pg_postmaster_start_time(), current_database(), to_regclass($1)::oid)"
	err := c.QueryRowContext(ctx, query, c.Name(table)).Scan(&identity)
	return identity, err
}
