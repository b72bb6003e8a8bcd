package step

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/millrace/millrace/internal/data/op"
	"github.com/millrace/millrace/internal/spec/decl"
	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/policy"
)

const mostCallWorkers = 10_000

var callStage = stage{
	decl.Key{Name: "call", Type: decl.Map, Description: "Run an action for each row.", Keys: []decl.Key{
		{Name: "action", Type: decl.String, Required: true, Description: "The action to run."},
		{Name: "params", Type: decl.PerRow, Description: "Its parameters, whose templates see row."},
		{Name: "into", Type: decl.String, Description: "The column for its output."},
		{Name: "workers", Type: decl.Int, Description: "How many calls are made at once; 1 by default."},
		decl.Retry,
		{Name: "rate", Type: decl.String, Description: "The most calls in a time, such as 10/s."},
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
	return c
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
