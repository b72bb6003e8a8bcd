// Package step turns the config of a stream step into a plan that package
// pipeline runs. It declares the stages. Connectors are declared under
// spec/connector and handed in, so that checking a file links no client library.
package step

import (
	"context"

	"github.com/millrace/millrace/internal/data/op"
	"github.com/millrace/millrace/internal/data/pipeline"
	"github.com/millrace/millrace/internal/spec/oauth"
	"github.com/millrace/millrace/internal/spec/secret"
	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/policy"
)

// Env is what a stream step needs from its surroundings. Every field but Connectors may be left out.
type Env struct {
	pipeline.Env
	Connectors Connectors
	// Call runs the action of a call stage; see [op.Call.Run].
	Call func(context.Context, Call) ([]byte, error)
	// Fill returns, for a call stage with a cache, all that would tell one call from another. Without it that is the row.
	Fill func(context.Context, Call) ([]byte, error)
	// Depends lists the columns that alone decide what Fill returns, if that is so.
	Depends func(Call) (columns []string, alone bool)
	// Refill returns the config for a value of cursor. Until that is known, the templates that read it are left as they are.
	Refill func(cursor any) (*yamlnode.Node, error)
	// Public returns the config with stand-ins for the cursor and for secrets, by which a state is named.
	Public func() *yamlnode.Node
	// Sealer keeps secrets out of bad rows, checkpoints and working files.
	Sealer *secret.Sealer
	// Tokens serves auth of the type oauth2.
	Tokens *oauth.Keeper
}

// A Call is one use of an action by a call stage.
type Call struct {
	Action string
	// Params still holds its templates, which see `row`, or in a batch `rows`. It may be nil.
	Params *yamlnode.Node
	op.Request
}

// Check reports the mistakes in a step's config. Values that still hold a template are checked by [Run].
func (c Connectors) Check(config *yamlnode.Node, problems *yamlnode.Problems) {
	parse(config, &Env{Connectors: c}, problems)
}

// Run runs a step. The templates in config must have been filled, but for those in the params of [Calls].
func Run(ctx context.Context, config *yamlnode.Node, env Env) (pipeline.Result, error) {
	plan, err := env.plan(config)
	if err != nil {
		return pipeline.Result{}, policy.Permanent(err)
	}
	if env.Sealer != nil {
		env.Secrets = env.secretsOf(config)
	}
	if plan.Increment != nil {
		return env.runIncremental(ctx, plan, config)
	}
	return pipeline.Run(ctx, plan, env.Env)
}

// Abandon is [pipeline.Abandon] for a config.
func Abandon(ctx context.Context, config *yamlnode.Node, env Env, past pipeline.Past) error {
	plan, err := env.plan(config)
	if err != nil || plan.Increment != nil {
		return nil //nolint:nilerr // such a step never began, or what it has left is its state's
	}
	return pipeline.Abandon(ctx, plan, env.Env, past)
}

// Release is [pipeline.Release] for a config.
func Release(ctx context.Context, config *yamlnode.Node, env Env, past pipeline.Past) error {
	plan, err := env.plan(config)
	if err != nil || plan.Increment != nil {
		return nil //nolint:nilerr // such a step never began, or what it has left is its state's
	}
	return pipeline.Release(ctx, plan, env.Env, past)
}

func (e *Env) plan(config *yamlnode.Node) (*pipeline.Plan, error) {
	var problems yamlnode.Problems
	plan := parse(config, e, &problems)
	return plan, problems.Err()
}
