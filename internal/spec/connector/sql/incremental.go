package sql

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"net/url"
	"strings"

	"github.com/millrace/millrace/internal/data/batch"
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
		Content: contentOf,
		Flaw: func(row *sqlio.PackedRow, reason error) error {
			row.Flaw = reason
			return nil
		},
		Warn: func(text string) { in.job.Say(text, true) },
	}
}

func contentOf(packed sqlio.PackedRow, places []int) (content []byte) {
	var row batch.Row
	row.Unpack(packed.Cells)
	for _, place := range places {
		content = row.Values[place].Pack(content)
	}
	return content
}

// warnIfDropped is for one who has dropped the table to load it again, which leaves the state as it is.
func (s *sqlSink) warnIfDropped(j *pipeline.Job) {
	if reset := j.AdviceIfLoaded(); reset != "" {
		j.Say(fmt.Sprintf("the table %q is missing, though earlier runs have loaded rows, and it now gets only the new ones; "+
			"to load them all, use %s", s.Table, reset), true)
	}
}

// warnIfFilled is for one who has renamed or respelt something, and so begun a second state for the same rows.
func (s *sqlSink) warnIfFilled(ctx context.Context, j *pipeline.Job, db *sql.DB) {
	state := j.NewState()
	if state == "" || s.Upsert {
		return
	}
	if facts, _ := sqlio.Survey(ctx, db, s.Table); facts != nil && facts.HasRows { // a failure comes again with the rows
		j.Say(fmt.Sprintf("the table %q has rows already, and the state %q is new, so all of the source is added to them; "+
			"any row that was loaded before, under another state or none, will be there twice "+
			"(mode: upsert makes that harmless, and `millrace state list --database URL` shows the states)", s.Table, state), true)
	}
}
