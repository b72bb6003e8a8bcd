// Package catalog gives schedules the stored and registered workflows of a service. It is apart
// from package schedule so that a Go program with schedules links nothing for workflow files.
package catalog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/millrace/millrace/internal/app/service"
	"github.com/millrace/millrace/internal/base/plainjson"
	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/spec/compile"
	"github.com/millrace/millrace/workflow"
)

// A Catalog is that of package schedule, which documents its methods.
type Catalog struct{ service *service.Service }

// Of returns the catalog of a service.
func Of(s *service.Service) Catalog { return Catalog{s} }

// Dir returns the service's directory.
func (c Catalog) Dir() string { return c.service.Dir }

// InputCheck returns the check of a stored or registered workflow.
func (c Catalog) InputCheck(ctx context.Context, name string) (func(json.RawMessage) error, error) {
	w, err := c.service.Workflow(ctx, name, 0)
	if err != nil {
		return nil, err
	}
	if w.File != nil {
		return FileCheck(ctx, w.File), nil
	}
	return func(inputs json.RawMessage) error {
		for _, def := range slices.Backward((*backend.Engine)(c.service.Engine).Config().Workflows) {
			if def.Name == name && def.Accept != nil {
				_, err := def.Accept(inputs)
				return unfit(name, err)
			}
		}
		return nil
	}, nil
}

// FileCheck returns what refuses the inputs that would stop each scheduled run of a file.
func FileCheck(ctx context.Context, file *compile.Workflow) func(json.RawMessage) error {
	return func(canonical json.RawMessage) error {
		value, _ := plainjson.Decode(canonical) // the scheduler has read it
		given, isMap := value.(map[string]any)
		if !isMap {
			return unfit(file.File.Name, errors.New("they must be a map of names and values"))
		}
		inputs, err := file.File.Inputs.Resolve(given)
		if err != nil {
			return unfit(file.File.Name, err)
		}
		if steps := slices.Concat(file.Stdio(ctx, inputs)); len(steps) > 0 {
			return fmt.Errorf("step %q uses standard input or output, which a scheduled run does not have; give it a file",
				steps[0].ID)
		}
		return nil
	}
}

func unfit(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the inputs of workflow %q: %w", name, err)
}

// Start starts a run through the service.
func (c Catalog) Start(
	ctx context.Context, name, dir string, inputs json.RawMessage, opts ...workflow.StartOption,
) (*workflow.Run, error) {
	if _, err := os.Stat(dir); err != nil {
		return nil, fmt.Errorf("%w; restore the directory, or remove the schedule and add it in another", err)
	}
	opts = append(slices.Clip(opts), workflow.Label(compile.DirLabel, dir))
	return c.service.Start(ctx, service.Launch{Workflow: name, Inputs: inputs}, opts...)
}
