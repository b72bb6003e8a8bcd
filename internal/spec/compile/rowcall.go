package compile

import (
	"context"
	"fmt"
	"sync"

	"github.com/millrace/millrace/internal/spec/parse"
	"github.com/millrace/millrace/internal/spec/step"
	"github.com/millrace/millrace/internal/spec/template"
	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/policy"
)

// perRow marks the context of an action in a call stage.
type perRow struct{}

// forRow returns what the templates of one call of a call stage see.
func (v *view) forRow(c step.Call) (*view, *parse.Call, error) {
	call := v.step.RowCall(c.Action, c.Params)
	if call == nil {
		return nil, nil, policy.Permanent(fmt.Errorf("the call of %s came from a template; "+
			"write call stages out in the file", c.Action))
	}
	row, data := *v, c.Row
	row.rowRoot = "row"
	if c.Rows != nil {
		row.rowRoot, data = "rows", c.Rows
	}
	row.row = sync.OnceValues(func() (any, error) { return yamlnode.DecodeJSON(data) })
	row.rowKey, row.rowRepeated, row.rowWarn = c.Key, c.Repeated, c.Warn
	return &row, call, nil
}

func (v *view) callRow(ctx context.Context, c step.Call) ([]byte, error) {
	row, call, err := v.forRow(c)
	if err != nil {
		return nil, err
	}
	data, err := row.call(context.WithValue(ctx, perRow{}, true), call)
	return data, v.loader.masker.Error(err)
}

// fillRow is [step.Env.Fill].
func (v *view) fillRow(ctx context.Context, c step.Call) ([]byte, error) {
	c.Key = v.env.IdempotencyKey() // the same for every row, since the call's own is made from the result
	row, call, err := v.forRow(c)
	if err != nil {
		return nil, err
	}
	params, err := call.Params.Fill(ctx, row.lookup)
	if err != nil {
		return nil, err
	}
	filled := params.AppendJSON(nil)
	if seesRow(call) {
		filled = append(filled, c.Row...)
	}
	return filled, nil
}

// seesRow reports whether an action's own expression can read the row, whatever its parameters are.
func seesRow(call *parse.Call) bool { return call.Action.Mentions != nil }

// depends is [step.Env.Depends].
func (v *view) depends(c step.Call) (columns []string, alone bool) {
	call := v.step.RowCall(c.Action, c.Params)
	if call == nil || seesRow(call) {
		return nil, false
	}
	alone = true
	call.Params.Reads(func(path template.Path, _ yamlnode.Pos) {
		switch root := path[0]; {
		case root == "row" && len(path) > 1:
			columns = append(columns, path[1])
		case root == "row", root == "context", root == "status": // the last two may change while the step runs
			alone = false
		}
	})
	return columns, alone
}
