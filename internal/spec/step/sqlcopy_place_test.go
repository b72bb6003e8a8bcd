package step_test

import (
	"database/sql"
	"fmt"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/data/sql/drivers"
	"github.com/millrace/millrace/internal/testutil/check"
)

// A system is a kind of database, with a column of each of its usual types.
type system struct {
	name     string
	database func(testing.TB) string
	// prepare runs on the test's own connection, which no setting of the database may mislead.
	prepare []string
	columns []column
	// spellings has, for each meaning, an expression of the column @ that gives the same text in every system.
	spellings map[meaning]string
	typesOf   func(table string) string
	isLatin1  bool
}

type meaning int

const (
	noMeaning meaning = iota
	asDigits
	asUTF8
	asBytes
	asUTC
)

// A place is one database of a system.
type place struct {
	*testing.T
	*system
	database string
	conn     *sql.Conn
}

func openPlace(t *testing.T, s *system) place {
	p := place{T: t, system: s, database: s.database(t)}
	p.conn = connectTo(t, p.database)
	p.exec(s.prepare...)
	return p
}

func connectTo(t testing.TB, database string) *sql.Conn {
	db, err := drivers.Open(database, "", nil, true)
	check.OK(t, err)
	conn, err := db.Conn(t.Context())
	check.OK(t, err)
	t.Cleanup(func() {
		conn.Close()
		db.Close()
	})
	return conn
}

func (p place) exec(statements ...string) {
	p.Helper()
	for _, statement := range statements {
		if _, err := p.conn.ExecContext(p.Context(), statement); err != nil {
			p.Fatalf("%.200s: %v", statement, err)
		}
	}
}

// rowsOf returns a line for each row of a query.
func (p place) rowsOf(query string) string {
	p.Helper()
	rows, err := p.conn.QueryContext(p.Context(), query)
	if err != nil {
		p.Fatalf("%s: %v", query, err)
	}
	defer rows.Close()
	cells := make([]any, len(check.Must(rows.Columns())))
	for i := range cells {
		cells[i] = new(sql.NullString)
	}
	var text strings.Builder
	for rows.Next() {
		check.OK(p.T, rows.Scan(cells...))
		words := make([]string, len(cells))
		for i, cell := range cells {
			if words[i] = "NULL"; cell.(*sql.NullString).Valid {
				words[i] = cell.(*sql.NullString).String
			}
		}
		text.WriteString(strings.Join(words, " ") + "\n")
	}
	check.OK(p.T, rows.Err())
	return text.String()
}

// create makes a table of every type, in which the id of a row is its index.
func (p place) create(table string, rows []specimen) {
	p.Helper()
	definitions := "id integer PRIMARY KEY"
	for _, c := range p.columns {
		definitions += fmt.Sprintf(", %s %s", c.name, c.definition)
	}
	p.exec(fmt.Sprintf("CREATE TABLE %s (%s)", table, definitions))
	var tuples []string
	for id, row := range rows {
		cells := []string{fmt.Sprint(id)}
		for _, c := range p.columns {
			literal, isSet := row.literals[c.name]
			if !isSet {
				literal = "NULL"
			}
			cells = append(cells, literal)
		}
		tuples = append(tuples, "("+strings.Join(cells, ", ")+")")
	}
	if tuples != nil {
		p.exec(fmt.Sprintf("INSERT INTO %s VALUES %s", table, strings.Join(tuples, ", ")))
	}
}
