package workflow

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
)

// An EngineOption configures an [Engine].
type EngineOption func(*backend.Config) error

// Register checks workflows, and has the engine resume their unfinished runs.
// Versions of one name may be registered side by side. A workflow that is only
// used by [Child] need not be.
func Register(workflows ...Definition) EngineOption {
	return func(c *backend.Config) error {
		for _, w := range workflows {
			def := w.definition()
			if err := checkFamily(def, map[*backend.Definition]bool{}); err != nil {
				return err
			}
			if slices.ContainsFunc(c.Workflows, func(d *backend.Definition) bool {
				return d != def && d.Name == def.Name && d.Version == def.Version
			}) {
				return fmt.Errorf("two workflows are called %q; give one another name or Version", def.Name)
			}
			c.Workflows = append(c.Workflows, def)
		}
		return nil
	}
}

// checkFamily checks a workflow and those that it starts.
func checkFamily(def *backend.Definition, seen map[*backend.Definition]bool) error {
	if def == nil || seen[def] {
		return nil
	}
	seen[def] = true
	if _, err := def.Graph(); err != nil {
		return err
	}
	for _, n := range def.Root.Lists[core.MainList].Nodes {
		if err := checkFamily(backend.CodeOf(n).Workflow, seen); err != nil {
			return err
		}
	}
	return nil
}

// MaxSteps limits the functions that the engine runs at once, over all runs.
// The default is 1,024. Steps that wait do not count.
func MaxSteps(n int) EngineOption {
	return func(c *backend.Config) error {
		c.MaxSteps = n
		return positive("MaxSteps", n)
	}
}

// GroupLimit lets at most n steps of a [Group] run at once.
func GroupLimit(group string, n int) EngineOption {
	return func(c *backend.Config) error {
		g := c.Groups[group]
		g.Steps = n
		c.Groups[group] = g
		return positive("GroupLimit", n)
	}
}

// GroupRate lets at most n attempts of a [Group] start in each period, evenly spaced.
func GroupRate(group string, n int, period time.Duration) EngineOption {
	return func(c *backend.Config) error {
		g := c.Groups[group]
		g.Starts, g.Period = n, period
		c.Groups[group] = g
		return errors.Join(positive("GroupRate", n), positive("GroupRate", period))
	}
}

// Breakers makes each [Breaker] open for cooldown after that many failures in a
// row. The default is 30 seconds after 5.
func Breakers(failures int, cooldown time.Duration) EngineOption {
	return func(c *backend.Config) error {
		c.BreakerFailures, c.BreakerCooldown = failures, cooldown
		return errors.Join(positive("Breakers", failures), positive("Breakers", cooldown))
	}
}

// Observe calls f with each event of the runs that this engine owns, once it is
// durable. A run's events come in order; those of different runs may overlap.
// The engine waits for f, which must be quick and must not call the engine.
func Observe(f func(Event)) EngineOption {
	return func(c *backend.Config) error {
		if f == nil {
			return errors.New("the function given to Observe is nil")
		}
		c.Observers = append(c.Observers, func(e backend.Event) {
			if event, public := publish(e); public {
				f(event)
			}
		})
		return nil
	}
}

// Logger receives what the engine cannot return to a caller, such as a run that
// it could not resume. The default is [slog.Default].
func Logger(logger *slog.Logger) EngineOption {
	return func(c *backend.Config) error {
		c.Logger = logger
		if logger == nil {
			return errors.New("the logger given to Logger is nil")
		}
		return nil
	}
}
