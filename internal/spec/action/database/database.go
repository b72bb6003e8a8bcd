// Package database holds the actions that run SQL.
package database

import (
	"context"
	"encoding/json"

	sqlio "github.com/millrace/millrace/internal/data/sql"
	"github.com/millrace/millrace/internal/spec/action"
	"github.com/millrace/millrace/internal/spec/action/internal/params"
	"github.com/millrace/millrace/internal/spec/action/internal/payload"
	"github.com/millrace/millrace/internal/spec/decl"
)

var databaseKey = decl.Key{
	Name: "database", Type: decl.String, Required: true,
	Description: "A postgres:// or mysql:// URL, or the path of a SQLite file.",
}

// Actions returns the sql.* actions.
func Actions() []action.Action {
	common := []decl.Key{
		databaseKey,
		{
			Name: "sql", Type: decl.String, Required: true, Literal: true,
			Description: "The statement, with $1, $2 and so on for values.",
		},
		{Name: "args", Type: decl.List, Description: "The values of the placeholders. A list or a map is passed as JSON."},
	}
	p := &pools{open: map[string]*pool{}}
	return []action.Action{
		params.Decoded(action.Action{
			Name: "sql.query", Description: "Runs a statement that returns rows.",
			Params: append(common[:len(common):len(common)], payload.MaxOutput), Output: []string{"rows"},
		}, payload.Limit, p.query),
		{
			Name: "sql.exec", Description: "Runs a statement, and counts the rows that it changed.",
			Params: common, Output: []string{"affected"}, Run: p.exec,
		},
		{
			Name: "sql.tables", Description: "Lists tables with their primary keys, parents first.",
			Params: []decl.Key{databaseKey, patternKey}, Output: []string{"tables"}, Run: p.tables,
		},
	}
}

func (p *pools) exec(ctx context.Context, call *action.Call) (any, error) {
	db, release, err := p.get(call.String("database", ""), call.Dir, call.Fence, true)
	if err != nil {
		return nil, err
	}
	defer release()
	affected, err := sqlio.Exec(ctx, db, call.String("sql", ""), args(call))
	return map[string]int64{"affected": affected}, err
}

func (p *pools) query(ctx context.Context, call *action.Call, limit int64) (any, error) {
	db, release, err := p.get(call.String("database", ""), call.Dir, call.Fence, false)
	if err != nil {
		return nil, err
	}
	defer release()
	list, err := sqlio.List(ctx, db, call.String("sql", ""), args(call), func(list []byte) error {
		if int64(len(list)) > limit {
			return payload.TooLarge("the result", limit, "select fewer rows, or read them in a stream step")
		}
		return nil
	})
	return map[string]json.RawMessage{"rows": list}, err
}

func args(call *action.Call) []any {
	return Arguments(call.Params.Get("args"), call.String("database", ""))
}
