package database

import (
	"context"
	"fmt"

	sqlio "github.com/millrace/millrace/internal/data/sql"
	"github.com/millrace/millrace/internal/spec/action"
	"github.com/millrace/millrace/internal/spec/decl"
)

var patternKey = decl.Key{
	Name: "pattern", Type: decl.String,
	Description: "Which tables, such as public.* or order_*; by default all that need no schema before their name.",
}

func (p *pools) tables(ctx context.Context, call *action.Call) (any, error) {
	db, release, err := p.get(call.String("database", ""), call.Dir, call.Fence, false)
	if err != nil {
		return nil, err
	}
	defer release()
	pattern := call.String("pattern", "*")
	tables, err := sqlio.Tables(ctx, db, pattern)
	if err != nil {
		return nil, err
	}
	if len(tables) == 0 {
		call.Warn(fmt.Sprintf("no table matches the pattern %q; * finds all that need no schema before their name", pattern))
	}
	warnOfNamesakes(call, tables)
	return map[string][]sqlio.Listed{"tables": tables}, nil
}

// warnOfNamesakes is for a loop that would load two tables into one.
func warnOfNamesakes(call *action.Call, tables []sqlio.Listed) {
	names := map[string]string{}
	for _, t := range tables {
		if other, taken := names[t.Table]; taken {
			call.Warn(fmt.Sprintf("%s and %s differ only in their schema, so as targets they would be one table; "+
				"name each target by name, not by table, or give a pattern with one schema", other, t.Name))
			return
		}
		names[t.Table] = t.Name
	}
}
