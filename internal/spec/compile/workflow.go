package compile

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/millrace/millrace/internal/base/suggest"
	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/spec/parse"
	"github.com/millrace/millrace/internal/spec/template"
	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/workflow"
)

// The labels of a run, which its children inherit.
const (
	// DirLabel is the directory at which relative paths start.
	DirLabel = "dir"
	// TimeLabel is workflow.scheduled_at, in RFC 3339. Its zone decides workflow.date.
	TimeLabel = "scheduled_at"
)

// A Workflow is a file compiled into a definition that a back end can run. It keeps the file's text, which is
// stored with each run. It is immutable, and runs share it.
type Workflow struct {
	File     *parse.File
	Path     string // absolute
	Warnings []yamlnode.Problem

	text       string
	loader     *Loader
	definition *backend.Definition
}

// Public returns the workflow as package workflow knows it.
func (w *Workflow) Public() *workflow.Workflow[json.RawMessage] {
	return (*workflow.Workflow[json.RawMessage])(backend.Seal(w.definition))
}

// Is reports whether source, as a run has kept it, is this file as it is now.
func (w *Workflow) Is(source []byte) bool { return bytes.Equal(source, w.definition.Source) }

// Start starts a run in the current directory and at the present time, unless
// opts set those labels.
func (w *Workflow) Start(
	ctx context.Context, engine *workflow.Engine, inputs map[string]any, opts ...workflow.StartOption,
) (*workflow.Run, error) {
	dir, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	data, err := yamlnode.EncodeJSON(inputs)
	if err != nil {
		return nil, fmt.Errorf("the inputs of workflow %q: %w", w.File.Name, err)
	}
	labels := []workflow.StartOption{
		workflow.Label(DirLabel, dir), workflow.Label(TimeLabel, time.Now().Format(time.RFC3339)),
	}
	return w.Public().Start(ctx, engine, data, slices.Concat(labels, w.VarLabels(), opts)...)
}

// accept checks a run's input and fills in its defaults.
func (w *Workflow) accept(input []byte) ([]byte, error) {
	value, err := yamlnode.DecodeJSON(input)
	given, isMap := value.(map[string]any)
	if err != nil || value != nil && !isMap {
		return nil, errors.New("the inputs must be a map of names and values")
	}
	resolved, err := w.File.Inputs.Resolve(given)
	if err != nil {
		return nil, err
	}
	return yamlnode.EncodeJSON(resolved)
}

// AcceptSignal refuses a signal that no step could ever take.
func (w *Workflow) AcceptSignal(name string, _ []byte) error {
	var names []string
	computed := false
	w.File.Walk(func(s *parse.Step) {
		if signal := s.RawConfig().Get("signal"); s.Type == parse.Wait && !signal.Absent() {
			names = append(names, signal.Text)
			computed = computed || signal.IsTemplate()
		}
	})
	if computed || slices.Contains(names, name) {
		return nil
	}
	return fmt.Errorf("no step of workflow %q waits for the signal %q%s", w.File.Name, name, suggest.Tail(name, names))
}

// Stdio finds the steps that read standard input and those that write standard
// output, as far as the inputs and vars decide it.
func (w *Workflow) Stdio(ctx context.Context, inputs map[string]any) (readers, writers []*parse.Step) {
	known := template.Values(map[string]any{"inputs": inputs})
	scope := func(root, name string) (any, error) {
		if root == "vars" {
			return w.loader.settings.Vars.Lookup(name)
		}
		if value, err := known(root, name); err == nil {
			return value, nil
		}
		return template.Void{}, nil
	}
	w.File.Walk(func(s *parse.Step) {
		if s.Type != parse.Stream {
			return
		}
		config, err := s.Config.Fill(ctx, scope)
		if err != nil {
			config = s.RawConfig()
		}
		if w.loader.connectors.ReadsStdin(config) {
			readers = append(readers, s)
		}
		if w.loader.connectors.WritesStdout(config) {
			writers = append(writers, s)
		}
	})
	return readers, writers
}

// UnfinishedStdio returns the steps of a run that have yet to use standard input or output.
func (w *Workflow) UnfinishedStdio(ctx context.Context, status *workflow.Status) []*parse.Step {
	input, _ := yamlnode.DecodeJSON(status.Input)
	inputs, _ := input.(map[string]any)
	readers, writers := w.Stdio(ctx, inputs)
	return slices.DeleteFunc(append(readers, writers...), func(s *parse.Step) bool {
		state := status.Step(s.ID).State
		return state == workflow.Completed || state == workflow.Skipped
	})
}

// Text returns the file as it was read.
func (w *Workflow) Text() string { return w.text }
