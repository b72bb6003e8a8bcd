// Package mysql is the dialect of MySQL and MariaDB, through the driver go-sql-driver/mysql.
//
// Only MariaDB reads what stands in /*M! */, and only MySQL what stands in /*!8xxxx */.
package mysql

import (
	"context"
	"database/sql"
	"errors"
	"strconv"

	driver "github.com/go-sql-driver/mysql"

	"github.com/millrace/millrace/internal/data/sql/dialect"
	"github.com/millrace/millrace/policy"
)

// Dialect is that of MySQL and MariaDB.
var Dialect dialect.Dialect = mysql{}

type mysql struct{}

const system = "mysql"

// In these collations, texts are equal only if their bytes are.
const exactInMariaDB, exactInMySQL = " COLLATE utf8mb4_nopad_bin", " COLLATE utf8mb4_0900_bin"

var syntax = dialect.Syntax{
	System:    system,
	QuoteMark: "`",
	Param:     func(n int) string { return "$" + strconv.Itoa(n) },
	Bind:      bind,
	Schemas:   true,
	// At another level, a job would not see what it has waited for.
	BeginWrite:        []string{override(writeMode), "SET TRANSACTION ISOLATION LEVEL READ COMMITTED", "BEGIN"},
	BeginRead:         []string{override(readMode), "BEGIN"},
	End:               []string{restore(), releaseLocks},
	DefinitionsCommit: true,
	LogColumns:        "(job varbinary(3000), seq bigint, frame longblob NOT NULL, PRIMARY KEY (job, seq))",
	ResultColumns:     "(id varbinary(32) PRIMARY KEY, created_at bigint NOT NULL, result longblob)",
	TableOptions:      " ENGINE InnoDB ROW_FORMAT DYNAMIC /*M!" + exactInMariaDB + " */ /*!80017" + exactInMySQL + " */",
	UnlessLogged:      " ON DUPLICATE KEY UPDATE job = job",
	ForUpdate:         " FOR UPDATE",
	// LOCK TABLES would commit. This keeps others from changing the rows, and from giving them children.
	LockTable: "SELECT count(*) FROM %s FOR UPDATE",
	Unchecked: []string{"SET foreign_key_checks = 0", "SET foreign_key_checks = 1"},
	PlainKey:  "q.%s",
	// CONVERT_TZ would pass over a time outside the years of a TIMESTAMP.
	Instant: "(CAST(REGEXP_REPLACE({}, '(Z|[-+][0-9]{2}:[0-9]{2})$', '') AS DATETIME(6)) - " +
		"INTERVAL COALESCE(TIME_TO_SEC(NULLIF(TRIM(LEADING '+' FROM REGEXP_SUBSTR({}, '[-+][0-9]{2}:[0-9]{2}$')), '')), 0) SECOND)",
}

func (mysql) Syntax() *dialect.Syntax { return &syntax }

func (mysql) Claims(db *sql.DB) bool {
	_, ours := db.Driver().(*driver.MySQLDriver)
	return ours
}

func (mysql) Confirm(context.Context, *sql.DB) error { return nil }

func (mysql) CheckWritable(ctx context.Context, db *sql.DB) error {
	var isRecent bool
	err := db.QueryRowContext(ctx, "SELECT 0 /*M!100502 + 1 */ /*!80017 + 1 */ LIMIT 1").Scan(&isRecent)
	if err != nil || isRecent {
		return err
	}
	return policy.Permanent(errors.New("the server is too old to write to; use MySQL 8.0.17, MariaDB 10.5.2 or later"))
}

// A server is what differs between those that speak this dialect.
type server struct {
	isMariaDB bool
	// hasUUID and hasInet4 tell of types that MariaDB has gained.
	hasUUID, hasInet4 bool
	// hasPlainTimestamps says that a new timestamp column does not set itself to the time of each update.
	hasPlainTimestamps bool
}

func (s server) exactCollation() string {
	if s.isMariaDB {
		return exactInMariaDB
	}
	return exactInMySQL
}

func serverOf(ctx context.Context, c dialect.Conn) (s server, err error) {
	const query = "SELECT 0 /*M! + 1 */, 0 /*M!100700 + 1 */, 0 /*M!101000 + 1 */, @@explicit_defaults_for_timestamp"
	err = c.QueryRowContext(ctx, query).Scan(&s.isMariaDB, &s.hasUUID, &s.hasInet4, &s.hasPlainTimestamps)
	return s, err
}
