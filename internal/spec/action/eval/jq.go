package eval

import (
	"context"
	"errors"
	"fmt"
	"regexp"

	"github.com/itchyny/gojq"

	"github.com/millrace/millrace/internal/base/jqmeter"
	"github.com/millrace/millrace/internal/spec/action"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// deletion matches a program that may delete. gojq then writes to every map and list
// of its input, if only what was there, while other steps may be reading them.
var deletion = regexp.MustCompile(`\|=|\b_?(del|delpaths|map_values|modify|truncate_stream|walk)\b`)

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
	needsCopy := deletion.MatchString(n.Text)
	return func(ctx context.Context, call *action.Call) (any, error) {
		input := call.Params.Get("data").Value()
		if needsCopy {
			input = yamlnode.FromValue(input, n.Pos).Value()
		}
		return runJQ(ctx, code, input)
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
