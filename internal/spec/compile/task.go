package compile

import (
	"context"
	"fmt"

	"github.com/millrace/millrace/internal/data/pipeline"
	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/steplog"
	"github.com/millrace/millrace/internal/spec/action"
	"github.com/millrace/millrace/internal/spec/action/shell"
	"github.com/millrace/millrace/internal/spec/parse"
	"github.com/millrace/millrace/internal/spec/step"
	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
)

func (v *view) action() ([]byte, error) {
	data, err := v.call(v.env, v.step.Call)
	if err != nil {
		return nil, err
	}
	return v.loader.sealer.SealJSON(data), nil // an action may come upon a secret anywhere
}

// params fills and checks a call's parameters. Trying again would not mend them.
func (v *view) params(ctx context.Context, call *parse.Call) (*yamlnode.Node, error) {
	params, err := call.Params.Fill(ctx, v.lookup)
	if err != nil {
		return nil, policy.Permanent(err)
	}
	var problems yamlnode.Problems
	call.Action.Check(params, &problems)
	return params, policy.Permanent(problems.Err())
}

// call runs an action and returns its output, with any secrets in clear.
func (v *view) call(ctx context.Context, call *parse.Call) ([]byte, error) {
	params, err := v.params(ctx, call)
	if err != nil {
		return nil, err
	}
	if call.Action.Name == shellAction {
		ctx = shell.WithTranscript(ctx, v.transcript)
	}
	result, err := call.Run(ctx, &action.Call{
		Params: params, Dir: v.dir(), Fence: v.loader.fence, IdempotencyKey: v.idempotencyKey(),
		Repeated: v.repeated(), Warn: v.warn, Tokens: v.loader.tokens,
		Variables: func() (map[string]any, error) { return v.variables(call) },
	})
	if err != nil {
		return nil, err
	}
	data, err := yamlnode.EncodeJSON(result)
	if err != nil {
		return nil, policy.Permanent(fmt.Errorf("the output of %s cannot be written as JSON: %w", call.Action.Name, err))
	}
	return data, nil
}

// repeated reports whether the step, or the row's call, has failed or been cut off before.
func (v *view) repeated() bool {
	_, attempt := v.env.Step()
	return attempt > 1 || v.rowRepeated || v.env.AfterCrash()
}

func (v *view) warn(text string) {
	if v.rowWarn != nil {
		v.rowWarn(text)
		return
	}
	_ = v.env.Warn(v.loader.masker.Text(text)) // a journal that refuses this refuses the step's result too
}

func (v *view) stream() ([]byte, error) {
	config, err := v.streamConfig()
	if err != nil {
		return nil, policy.Permanent(err)
	}
	var result StreamResult
	env := v.streamEnv()
	env.Lasting, env.Refill, env.Public = v.lasting(), v.configAt, v.publicConfig
	env.Succeeded = func(summary pipeline.Summary) { result = summary }
	_, err = step.Run(v.env, config, env)
	switch {
	case err == nil:
		data, err := yamlnode.EncodeJSON(result)
		return v.stored(data), err // the path of a file may hold a secret
	case v.loader.connectors.ReadsStdin(config): // another attempt would see only what is left
		return nil, policy.Permanent(err)
	}
	return nil, err
}

// checkFresh refuses to drop a stream step's checkpoint if rows would then be inserted twice.
func (v *view) checkFresh() error {
	config, err := v.streamConfig()
	if err != nil {
		return err // without its config, such as a secret URL, there is no telling
	}
	return step.Abandon(v.env, config, v.streamEnv(), v.past())
}

func (v *view) streamEnv() step.Env {
	l, run := v.loader, v.env.Header().ID
	id, _ := v.env.Step()
	env := pipeline.Env{
		Dir: v.dir(), Store: v.env.Checkpoints(streamStore), Stdin: l.config.Stdin, Stdout: l.config.Stdout,
		Hook: v.streamHook(id), Fence: l.fence, StateDir: v.env.StateDir(), Mask: l.masker.Message,
		LogRetry: func(text string) { l.log(v.env, steplog.Warning, text) },
		Notify: func(n pipeline.Notice) {
			if text := l.masker.Text(n.Text); n.Warning {
				_ = v.env.Warn(text) // a journal that refuses this refuses the step's result too
			} else {
				l.config.Logger.InfoContext(v.env, text, "run", run, "step", id)
				l.log(v.env, steplog.Info, text)
			}
		},
	}
	if report := l.config.Progress; report != nil {
		env.Progress = func(p pipeline.Progress) { report(run, id, p) }
	}
	return step.Env{
		Env: env, Connectors: l.connectors, Sealer: l.sealer, Tokens: l.tokens,
		Call: v.callRow, Fill: v.fillRow, Depends: v.depends,
	}
}

func (v *view) streamHook(id string) stream.Hook {
	watch, also := backend.Watch(v.env, "stream"), v.loader.config.StreamHook
	if also == nil {
		return watch
	}
	job := v.File.Name + "/" + backend.StepName(id)
	return stream.HookFunc(func(ctx context.Context, e stream.Event) {
		e.Job = job
		e.Err = v.loader.masker.Error(e.Err)
		watch.Observe(ctx, e)
		also.Observe(ctx, e)
	})
}
