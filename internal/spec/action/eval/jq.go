package eval

import (
	"context"
	"errors"
	"fmt"

	"github.com/itchyny/gojq"

	"github.com/millrace/millrace/internal/base/jqmeter"
	"github.com/millrace/millrace/internal/spec/action"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

func compileJQ(n *yamlnode.Node) (action.Func, error) {
	query, err := gojq.Parse(n.Text)
	if syntax, ok := errors.AsType[*gojq.ParseError](err); ok {
		err = fmt.Errorf("%w at character %d", err, syntax.Offset)
	}
	var code *gojq.Code
	if err == nil {
		code, err = gojq.Compile(query) // with no loaders, it sees no environment and no files
	}
	if err != nil {
		return nil, fmt.Errorf("not a valid jq program: %w", err)
	}
	return func(ctx context.Context, call *action.Call) (any, error) {
		return runJQ(ctx, code, call.Params.Get("data").Value())
	}, nil
}

// runJQ returns the program's one output, a list of several, or nil for none.
func runJQ(ctx context.Context, code *gojq.Code, input any) (any, error) {
	meter := new(jqmeter.Meter)
	meter.Start(ctx, maxCost)
	defer meter.Stop()
	var outputs []any
	results := code.RunWithContext(meter, input)
	for {
		value, more := results.Next()
		err, failed := value.(error)
		if halt, ok := errors.AsType[*gojq.HaltError](err); !more || ok && halt.Value() == nil {
			break
		}
		switch {
		case errors.Is(err, jqmeter.ErrInstructions):
			return nil, errCost
		case errors.Is(err, jqmeter.ErrMemory):
			return nil, fmt.Errorf("%w; simplify it, or use a stream step for large data", err)
		case failed:
			return nil, err
		}
		outputs = append(outputs, value)
	}
	switch len(outputs) {
	case 0:
		return nil, nil
	case 1:
		return outputs[0], nil
	}
	return outputs, nil
}
