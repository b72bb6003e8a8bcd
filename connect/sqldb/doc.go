// Package sqldb streams rows out of and into PostgreSQL, MySQL, MariaDB and SQLite.
//
// The caller owns the [database/sql.DB]. For PostgreSQL it must come from pgx:
// sql.Open("pgx", url), or stdlib.OpenDBFromPool. For MySQL and MariaDB it must come
// from github.com/go-sql-driver/mysql. For SQLite, import a driver such as
// modernc.org/sqlite.
//
// Rows are structs. A field's column is its db tag, else its json tag, else its
// name in snake_case; "-" leaves it out. Names match whatever their case and
// underscores. Fields may be booleans, numbers, strings, byte slices, times, and
// types that are a [database/sql.Scanner] and [database/sql/driver.Valuer] or
// that encode themselves as text. Other structs, maps and slices are JSON. A
// pointer or an fp.Option may be null.
package sqldb
