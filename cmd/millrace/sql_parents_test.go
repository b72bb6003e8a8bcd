//go:build unix

package main

import (
	"fmt"
	"testing"

	"github.com/millrace/millrace/internal/base/killpoint"
)

func TestReplacedParentsKeepTheirChildren(t *testing.T) {
	const (
		flow = `steps: [{id: load, type: stream, config: {from: {csv: in.csv},
  to: {sql: {DB, table: t, mode: replace}}}}]`
		parents  = "SELECT id, name FROM t ORDER BY id"
		children = "SELECT id, parent FROM child ORDER BY id"
	)
	for rule, point := range map[string]killpoint.Point{
		"CASCADE": killpoint.Prepared, "SET NULL": killpoint.Appended, "RESTRICT": killpoint.Committed,
	} {
		t.Run(rule, func(t *testing.T) {
			onEachDatabase(t, flow, func(s site) {
				s.exec("CREATE TABLE t (id integer PRIMARY KEY, name varchar(9) UNIQUE)",
					fmt.Sprintf(`CREATE TABLE child (id integer PRIMARY KEY, parent integer,
						CONSTRAINT child_of_t FOREIGN KEY (parent) REFERENCES t (id) ON DELETE %s)`, rule),
					"INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'c'), (4, 'd')",
					"INSERT INTO child VALUES (10, 1), (11, 1), (20, 2)")
				const oldChildren, newParents = "10,1\n11,1\n20,2", "1,one\n2,b\n4,four\n5,c"

				// The new row takes the unique name of one that goes.
				s.write("in.csv", "id,name\n5,c\n2,b\n1,one\n4,four\n")
				killAt(point, 1).run(s.T, s.dir, runAsOne...).want(s.T, -1)
				s.want(children, oldChildren)
				s.exits(0, "", runAsOne...)
				s.want(parents, newParents)
				s.want(children, oldChildren)
				s.want(stagingTables(s.database), "0")

				s.write("in.csv", "id,name\n1,uno\n6,sei\n")
				s.exits(1, "child_of_t", "run", "flow.yaml", "--id", "orphaning")
				s.want(parents, newParents)
				s.want(children, oldChildren)

				s.exec("DELETE FROM child WHERE parent = 2")
				s.exits(0, "", "retry", "orphaning")
				s.want(parents, "1,uno\n6,sei")
				s.want(children, "10,1\n11,1")
			})
		})
	}
}
