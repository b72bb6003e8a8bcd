package temporal

import (
	"context"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/policy"
)

// A group holds the limits that one worker puts on some steps. A nil one has none.
type group struct {
	seats chan struct{}
	rate  *policy.Limiter
}

func newGroups(config *backend.Config) map[string]*group {
	groups := map[string]*group{}
	for name, limits := range config.Groups {
		g := new(group)
		groups[name] = g
		if limits.Steps > 0 {
			g.seats = make(chan struct{}, limits.Steps)
		}
		if limits.Starts > 0 {
			g.rate = policy.NewLimiter(limits.Starts, limits.Period)
		}
	}
	return groups
}

func (g *group) enter(ctx context.Context) (leave func(), err error) {
	leave = func() {}
	if g != nil && g.seats != nil {
		select {
		case g.seats <- struct{}{}:
			leave = func() { <-g.seats }
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	if g != nil && g.rate != nil {
		if err := g.rate.Wait(ctx); err != nil {
			leave()
			return nil, err
		}
	}
	return leave, nil
}
