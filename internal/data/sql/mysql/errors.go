package mysql

import (
	"context"
	"database/sql"
	"errors"
	"slices"

	driver "github.com/go-sql-driver/mysql"

	"github.com/millrace/millrace/internal/data/sql/dialect"
)

// The server's errors that are told apart.
const (
	changedSinceRead = 1020
	duplicateKey     = 1062
	packetTooLarge   = 1153
	tooManySessions  = 1203
	deadlock         = 1213
	lacksParentOld   = 1216
	userLimitReached = 1226
	cannotBePrepared = 1295
	lacksParent      = 1452
	logsStatements   = 1665
)

// changedData has the notes and warnings by which a server says that it has stored or compared another value.
var changedData = []uint16{
	1048, 1263, 1364, // null, or no default
	1264, 1265, 1292, 1299, 1406, 1411, // out of range, cut short, or not of the type
	1300, 1366, 1977, 3854, // not in the character set
}

// badRows has the other errors of a row whose SQLSTATE does not say so.
var badRows = []uint16{
	1118,                   // too large
	1267, 1270, 1271, 3988, // a key that is not in the column's character set
	1369, 1423, // a view's check, or no default below it
	1526, 1591, // no partition
	1643, 1644, // SIGNAL
	3157, 3643, 3819, // JSON that is too deep, another SRID, a check
}

// badStatements has the errors of a statement whose SQLSTATE does not say so.
var badStatements = []uint16{
	1093, 1096, 1111, 1193, 1210, // not valid
	1288, 1348, 1356, 1393, 1394, 1395, 1471, // a view that cannot be written
	logsStatements, packetTooLarge,
}

// localFilesOff has the errors of a server that does not allow LOAD DATA LOCAL.
var localFilesOff = []uint16{1148, 3948, 4166}

var hints = map[uint16]string{
	packetTooLarge: "raise the server's max_allowed_packet",
	logsStatements: "set the server's binlog_format to ROW or MIXED",
}

var errRowTooLarge = errors.New("it is larger than the server takes at once; raise its max_allowed_packet")

func (mysql) Diagnose(err error) (d dialect.Diagnosis, ours bool) {
	if errors.Is(err, errRowTooLarge) || errors.Is(err, driver.ErrPktTooLarge) {
		return dialect.Diagnosis{Blame: dialect.Row}, true
	}
	refusal, ours := errors.AsType[*driver.MySQLError](err)
	if !ours {
		return d, false
	}
	return dialect.Diagnosis{
		Blame:       blameFor(refusal.Number, string(refusal.SQLState[:2])),
		Hint:        hints[refusal.Number],
		Collided:    refusal.Number == deadlock || refusal.Number == changedSinceRead,
		LacksParent: refusal.Number == lacksParent || refusal.Number == lacksParentOld,
	}, true
}

func blameFor(number uint16, class string) dialect.Blame {
	switch {
	case slices.Contains(changedData, number) || slices.Contains(badRows, number):
		return dialect.Row
	case slices.Contains(badStatements, number):
		return dialect.Statement
	case number == tooManySessions || number == userLimitReached:
		return dialect.Circumstances
	}
	switch class {
	case "21", "22", "23", "44", "45": // several rows for one, bad data, a constraint, a view's check, SIGNAL
		return dialect.Row
	case "42", "3D", "0A": // syntax, names and rights
		return dialect.Statement
	}
	return dialect.Circumstances
}

func isError(err error, numbers ...uint16) bool {
	refusal, ours := errors.AsType[*driver.MySQLError](err)
	return ours && slices.Contains(numbers, refusal.Number)
}

// checkWarnings returns as an error what the last statement has said of changed data. Strict mode lets some of it pass.
func checkWarnings(ctx context.Context, c dialect.Conn) error {
	scan := func(rows *sql.Rows, warning *driver.MySQLError) error {
		return rows.Scan(new(string), &warning.Number, &warning.Message)
	}
	warnings, err := dialect.Collect(ctx, c, scan, "SHOW WARNINGS")
	for _, warning := range warnings {
		if slices.Contains(changedData, warning.Number) {
			return &warning
		}
	}
	return err
}
