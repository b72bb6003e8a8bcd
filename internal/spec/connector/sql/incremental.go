package sql

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"net/url"
	"strings"

	"github.com/millrace/millrace/internal/data/incremental"
	"github.com/millrace/millrace/internal/data/pipeline"
	sqlio "github.com/millrace/millrace/internal/data/sql"
	"github.com/millrace/millrace/internal/data/sql/drivers"
	"github.com/millrace/millrace/internal/spec/step"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

func (s *sqlSource) readIncremental(p *step.Parser, n *yamlnode.Node) {
	var key []string
	if s.cursor, key = p.Cursor(n); s.cursor == nil {
		return
	}
	if key != nil {
		s.query.Key = key
	}
	what := fmt.Sprintf("the table %q", s.table)
	if s.table == "" {
		what = sqlio.DescribeStatement(s.query.SQL)
	}
	p.SetIncrement(n, pipeline.Increment{
		Subject: cmp.Or(s.table, "query"), Place: placeOf(p, s.database), Settings: string(n.Get("args").AppendJSON(nil)),
		Traits: incremental.Traits(fmt.Sprintf("the column %q of %s", s.cursor.Cursor, what)), Cursor: s.cursor,
	})
}

// placeOf leaves out the user and the options, which may change while the database stays the same.
func placeOf(p *step.Parser, database string) string {
	if drivers.IsFile(database) {
		return p.Relative(database)
	}
	u, err := url.Parse(database)
	if err != nil { // which is reported when it is opened
		return ""
	}
	return strings.ToLower(u.Host) + u.Path
}

func (in *sqlInput) increment() sqlio.Increment[sqlio.PackedRow] {
	state, _ := in.job.State()
	return sqlio.Increment[sqlio.PackedRow]{
		Options: *in.cursor, State: state,
		Content: func(row sqlio.PackedRow) []byte { return []byte(row.Cells) },
		Flaw: func(row *sqlio.PackedRow, reason error) error {
			row.Flaw = reason
			return nil
		},
		Warn: func(text string) { in.job.Say(text, true) },
	}
}

// warnIfDropped is for one who has dropped the table to load it again, which leaves the state as it is.
func (s *sqlSink) warnIfDropped(ctx context.Context, j *pipeline.Job, db *sql.DB) {
	if reset := j.AdviceIfLoaded(); reset != "" && sqlio.LacksTable(ctx, db, s.Table) {
		j.Say(fmt.Sprintf("the table %q is missing, though earlier runs have loaded rows, and it now gets only the new ones; "+
			"to load them all, use %s", s.Table, reset), true)
	}
}
