package step

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/millrace/millrace/internal/data/op"
	"github.com/millrace/millrace/internal/spec/decl"
	"github.com/millrace/millrace/internal/spec/template"
	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/policy"
)

const (
	mostCallWorkers = 10_000
	mostBatchRows   = 100_000
)

var callStage = stage{
	decl.Key{Name: "call", Type: decl.Map, Description: "Run an action for each row, or batch of rows.", Keys: []decl.Key{
		{Name: "action", Type: decl.String, Required: true, Description: "The action to run."},
		{Name: "params", Type: decl.PerRow, Description: "Its parameters, whose templates see row, or with batch rows."},
		{Name: "into", Type: decl.String, Description: "The column for its output."},
		{Name: "workers", Type: decl.Int, Description: "How many calls are made at once; 1 by default."},
		decl.Retry,
		{Name: "rate", Type: decl.String, Description: "The most calls in a time, such as 10/s."},
		{Name: "cache", Type: decl.Bool, Description: "Make one call for all rows whose parameters are equal."},
		{Name: "batch", Type: decl.Int, Description: "How many rows go into one call."},
		{Name: "items", Type: decl.String, Description: "CEL over output and rows: a result for each row of a batch."},
	}},
	buildCall,
}

func buildCall(p *Parser, n *yamlnode.Node) op.Stage {
	c := &op.Call{
		Action:  p.Text(n, "action"),
		Into:    p.Text(n, "into"),
		Workers: max(p.Count(n.Get("workers"), "workers", 1), 1),
		Retry:   decl.ReadRetry(n.Get("retry"), p.Problems),
	}
	if run, params := p.env.Call, n.Get("params"); run != nil {
		c.Run = func(ctx context.Context, r op.Request) ([]byte, error) { return run(ctx, Call{c.Action, params, r}) }
	}
	if c.Workers > mostCallWorkers {
		p.Add(n.Get("workers").Pos, "workers must be at most %d", mostCallWorkers)
	}
	rate := p.Text(n, "rate")
	c.Limiter = parseRate(rate)
	if rate != "" && c.Limiter == nil {
		p.Add(n.Get("rate").Pos, "rate must be a number of calls in a time, such as 10/s, 600/m or 5/30s, not %q", rate)
	}
	readBatch(p, n, c)
	if p.Flag(n, "cache", false) {
		c.Cache = p.env.newCache(Call{Action: c.Action, Params: n.Get("params")})
	}
	return c
}

func readBatch(p *Parser, n *yamlnode.Node, c *op.Call) {
	size, items := n.Get("batch"), n.Get("items")
	c.Batch = p.Count(size, "batch", 1)
	if c.Batch > mostBatchRows {
		p.Add(size.Pos, "batch must be at most %d", mostBatchRows)
	}
	switch {
	case size.Absent() && !items.Absent():
		p.Add(items.Pos, "items takes apart the output for a batch; add batch, such as batch: 100, or leave items out")
	case size.Absent():
	case p.Flag(n, "cache", false):
		p.Add(n.Get("cache").Pos, "cache compares whole calls, and batches are hardly ever equal; leave out cache or batch")
	case items.Absent() && !n.Get("into").Absent():
		p.Add(n.Get("into").Pos, "with batch, into needs items to list a result for each row, such as items: output.body")
	case items.IsTemplate():
		p.Add(items.Pos, "items is an expression over output and rows; write it without ${{ }}")
	case !items.Absent():
		e, err := template.CompileExpr(p.Text(n, "items"), template.Only("output", "rows"))
		template.Report(p.Problems, items.Pos, err)
		c.Items = func(ctx context.Context, output, rows []byte) ([][]byte, error) {
			return listItems(ctx, e, output, rows)
		}
	}
}

func listItems(ctx context.Context, e *template.Expr, output, rows []byte) ([][]byte, error) {
	roots := map[string]any{}
	for _, path := range e.Reads() {
		root, data := path[0], output
		if root == "rows" {
			data = rows
		}
		if _, decoded := roots[root]; decoded {
			continue
		}
		value, err := yamlnode.DecodeJSON(data)
		if err != nil {
			return nil, fmt.Errorf("items cannot read %s: %w", root, err)
		}
		roots[root] = value
	}
	value, err := e.Eval(ctx, template.Values(roots))
	if err != nil {
		return nil, fmt.Errorf("items: %w", err)
	}
	list := yamlnode.FromValue(value, yamlnode.Pos{})
	if !list.Is(yamlnode.List) {
		return nil, fmt.Errorf("items gave %s; it must give a list with one result for each row", list.Kind)
	}
	items := make([][]byte, len(list.Items))
	for i, item := range list.Items {
		items[i] = item.AppendJSON(nil)
	}
	return items, nil
}

func (e *Env) newCache(call Call) *op.CallCache {
	cache := &op.CallCache{Fill: func(_ context.Context, row []byte) ([]byte, error) { return row, nil }}
	if e.Fill != nil {
		cache.Fill = func(ctx context.Context, row []byte) ([]byte, error) {
			return e.Fill(ctx, Call{call.Action, call.Params, op.Request{Row: row}})
		}
	}
	if e.Depends != nil {
		cache.Columns, cache.ColumnsDecide = e.Depends(call)
	}
	return cache
}

var shortUnits = map[string]string{"sec": "s", "second": "s", "min": "m", "minute": "m", "hour": "h", "day": "d"}

// parseRate returns nil if text is no rate.
func parseRate(text string) *policy.Limiter {
	count, per, _ := strings.Cut(strings.ReplaceAll(text, " ", ""), "/")
	per = cmp.Or(shortUnits[per], per)
	if per != "" && per[0] > '9' {
		per = "1" + per
	}
	calls, countErr := strconv.ParseFloat(count, 64)
	period, periodErr := yamlnode.ParseDuration(per)
	gap := float64(period) / calls
	if countErr != nil || periodErr != nil || !(gap >= 1 && gap < 1<<62) {
		return nil
	}
	return policy.NewLimiter(1, time.Duration(gap))
}
