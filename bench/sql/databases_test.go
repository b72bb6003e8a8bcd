package sql_test

import (
	"bytes"
	"fmt"
	"net/url"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/testutil/testserver"
)

// A database has a table called orders, and is reached through its own client.
type database struct {
	address, dir string
	// client takes statements as further arguments, each after the flag if there is one.
	client, env []string
	flag        string

	columns string // a format for what follows the amount
	// load fills the table from orders.csv, settle leaves no work for the next turn, and digest sums up every value.
	load, settle, digest string
}

func postgres(b *testing.B, dir string) database {
	address := testserver.Postgres(b)
	return database{
		address: address, dir: dir, env: []string{"PGTZ=UTC", "PGCLIENTENCODING=UTF8"},
		client: []string{"psql", "-XqAt", "-v", "ON_ERROR_STOP=1", address}, flag: "-c",
		columns: "id bigint PRIMARY KEY, ref uuid, amount numeric(12,2)%s, day date, placed timestamptz, " +
			"note text, paid boolean",
		load:   `\copy orders FROM 'orders.csv' CSV HEADER`,
		settle: "CHECKPOINT",
		digest: "SELECT count(*), sum(hash_record_extended(orders, 0)) FROM orders",
	}
}

func mysql(b *testing.B, dir string) database {
	address := testserver.MySQL(b)
	parsed, err := url.Parse(address)
	must(b, err)
	password, _ := parsed.User.Password()
	return database{
		address: address, dir: dir, env: []string{"MYSQL_PWD=" + password},
		client: []string{
			"mariadb", "--no-defaults", "-NB", "--local-infile", "--default-character-set=utf8mb4", "--protocol=tcp",
			"-h", parsed.Hostname(), "-P", parsed.Port(), "-u", parsed.User.Username(), "-D", parsed.Path[1:],
		},
		flag: "-e",
		columns: "id bigint PRIMARY KEY, ref char(36), amount decimal(12,2)%s, day date, placed timestamp(6) NULL, " +
			"note text CHARACTER SET utf8mb4, paid boolean",
		load: `SET time_zone = '+00:00'; LOAD DATA LOCAL INFILE 'orders.csv' INTO TABLE orders CHARACTER SET utf8mb4
			FIELDS TERMINATED BY ',' OPTIONALLY ENCLOSED BY '"' ESCAPED BY '' IGNORE 1 LINES`,
		settle: "FLUSH TABLES",
		digest: "SELECT count(*), sum(crc32(concat_ws('|', id, ref, amount, day, placed, note, paid))) FROM orders",
	}
}

func sqlite(_ *testing.B, dir string) database {
	return database{
		address: "orders.db", dir: dir, client: []string{"sqlite3", "-bail", "orders.db"},
		columns: "id INTEGER PRIMARY KEY, ref TEXT, amount DECIMAL(12,2)%s, day DATE, placed TIMESTAMP, " +
			"note TEXT, paid BOOLEAN",
		load:   ".import --csv --skip 1 orders.csv orders",
		settle: "VACUUM",
		// A time has several spellings, and the versions of SQLite differ in the last bit of a parsed real.
		digest: `SELECT count(*), hex(sha3_query('SELECT id, ref, typeof(amount), round(amount * 100), day,
			strftime(''%s'', substr(placed, 1, 19)), CAST(substr(placed, 20) AS REAL), note, paid FROM orders'))
			FROM orders`,
	}
}

func (d database) command(b *testing.B, statement string) *exec.Cmd {
	if _, err := exec.LookPath(d.client[0]); err != nil {
		b.Skipf("%s is not installed; bench/README.md says how to get it", d.client[0])
	}
	cmd := exec.CommandContext(b.Context(), d.client[0], d.client[1:]...)
	if d.flag != "" {
		cmd.Args = append(cmd.Args, d.flag)
	}
	cmd.Args = append(cmd.Args, statement)
	cmd.Dir, cmd.Env = d.dir, append(cmd.Environ(), d.env...)
	return cmd
}

func (d database) run(b *testing.B, statement string) string {
	b.Helper()
	var stderr bytes.Buffer
	cmd := d.command(b, statement)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		b.Fatalf("%s: %v\n%s", statement, err, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// fromAnywhere returns the address for a process in another folder.
func (d database) fromAnywhere() string {
	if strings.Contains(d.address, "://") {
		return d.address
	}
	return filepath.Join(d.dir, d.address)
}

// empty makes the table anew, and forgets what was loaded into it.
func (d database) empty(b *testing.B, constraint string) {
	d.run(b, "DROP TABLE IF EXISTS millrace_checkpoints")
	d.run(b, "DROP TABLE IF EXISTS orders; CREATE TABLE orders ("+fmt.Sprintf(d.columns, constraint)+")")
	d.run(b, d.settle)
}

// digestOf returns the digest of the table, which must have that many rows.
func (d database) digestOf(b *testing.B, rows int) string {
	b.Helper()
	digest, count := d.run(b, d.digest), 0
	if _, _ = fmt.Sscanf(digest, "%d", &count); count != rows {
		b.Fatalf("the table has the count and the checksum %s; want %d rows", digest, rows)
	}
	return digest
}
