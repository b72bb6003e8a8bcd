// Package database holds the actions that run SQL.
package database

import (
	"context"
	"database/sql"
	"encoding/json"

	"github.com/millrace/millrace/internal/data/batch"
	sqlio "github.com/millrace/millrace/internal/data/sql"
	"github.com/millrace/millrace/internal/spec/action"
	"github.com/millrace/millrace/internal/spec/action/internal/params"
	"github.com/millrace/millrace/internal/spec/action/internal/payload"
	"github.com/millrace/millrace/internal/spec/decl"
	"github.com/millrace/millrace/policy"
)

// Actions returns the sql.* actions.
func Actions() []action.Action {
	common := []decl.Key{
		{
			Name: "database", Type: decl.String, Required: true,
			Description: "A postgres:// URL or the path of a SQLite file.",
		},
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
	}
}

func (p *pools) exec(ctx context.Context, call *action.Call) (any, error) {
	var affected int64
	err := p.use(ctx, call, true, func(tx *sql.Tx) error {
		result, err := tx.ExecContext(ctx, call.String("sql", ""), args(call)...)
		if err == nil {
			affected, err = result.RowsAffected()
		}
		return err
	})
	return map[string]int64{"affected": affected}, err
}

func (p *pools) query(ctx context.Context, call *action.Call, limit int64) (any, error) {
	var list json.RawMessage
	err := p.use(ctx, call, false, func(tx *sql.Tx) error {
		rows, err := tx.QueryContext(ctx, call.String("sql", ""), args(call)...)
		if err != nil {
			return err
		}
		defer rows.Close()
		list, err = encodeRows(rows, limit)
		return err
	})
	return map[string]json.RawMessage{"rows": list}, err
}

func encodeRows(rows *sql.Rows, limit int64) ([]byte, error) {
	columns, err := rows.ColumnTypes()
	if err != nil {
		return nil, err
	}
	decoder, err := sqlio.NewValueDecoder(columns)
	if err != nil {
		return nil, policy.Permanent(err)
	}
	list, r := []byte("["), batch.Row{Shape: &batch.Shape{Names: sqlio.Names(columns)}}
	for rows.Next() {
		err = rows.Scan(decoder.Into...)
		if err == nil {
			r.Values, err = decoder.Item()
		}
		if err != nil {
			return nil, err
		}
		if len(list) > 1 {
			list = append(list, ',')
		}
		list = r.AppendJSON(list)
		if int64(len(list)) > limit {
			return nil, payload.TooLarge("the result", limit, "select fewer rows, or read them in a stream step")
		}
	}
	return append(list, ']'), rows.Err()
}

func args(call *action.Call) []any {
	return Arguments(call.Params.Get("args"), call.String("database", ""))
}
