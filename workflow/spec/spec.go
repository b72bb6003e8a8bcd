// Package spec runs workflow files from Go programs, with actions of your own.
//
// A [Loader] compiles a YAML or JSON file into the same graph that package
// workflow builds, so an engine runs, resumes and steers it like any other:
//
//	loader, err := spec.NewLoader(spec.Action("shop.refund", refund))
//	file, err := loader.Load("refunds.yaml")
//	engine, err := workflow.Open(ctx, backend, loader.EngineOption(), workflow.Register(file))
//	run, err := file.Start(ctx, engine, map[string]any{"limit": 100})
//
// A file can run commands, reach the network and change files with the rights
// of the process. Load only files that you would run as a script, or see
// [NoShell] and [AllowDirs].
package spec

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/spec/compile"
	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/workflow"
)

// A Loader compiles workflow files, and holds what their steps share: actions,
// secrets, connections and MCP servers. It is safe for concurrent use.
type Loader compile.Loader

func (l *Loader) inner() *compile.Loader { return (*compile.Loader)(l) }

// NewLoader returns a loader with the built-in actions.
func NewLoader(opts ...Option) (*Loader, error) {
	var config compile.Config
	for _, opt := range opts {
		if err := opt(&config); err != nil {
			return nil, err
		}
	}
	inner, err := compile.New(config)
	if err != nil {
		return nil, publish(err)
	}
	return (*Loader)(inner), nil
}

// Close ends the MCP servers that the loader started. Close its engines first.
func (l *Loader) Close() error { return l.inner().Close() }

// EngineOption lets an engine resume and retry runs of files, each with the text
// that it began with, and start stored ones by name.
func (l *Loader) EngineOption() workflow.EngineOption { return l.inner().Configure }

// Schema returns a JSON Schema of the file format for editors, with the loader's actions.
func (l *Loader) Schema() ([]byte, error) { return l.inner().Schema() }

// Load reads, checks and compiles a file. The error is a [Problems] that holds
// every mistake.
func (l *Loader) Load(path string) (*File, error) { return newFile(l.inner().Load(path)) }

// Parse is [Loader.Load] for text that you have read, such as an embedded file.
// The path names it in messages, and gives workflow.dir.
func (l *Loader) Parse(path string, text []byte) (*File, error) {
	return newFile(l.inner().Parse(path, text))
}

// Restore compiles the file that [workflow.Stored] or [workflow.Status] holds as
// its Source, such as to start an earlier version or read its inputs.
func (l *Loader) Restore(source []byte) (*File, error) {
	if len(source) == 0 {
		return nil, errors.New("there is no file to restore; a workflow written in Go has none")
	}
	return newFile(l.inner().Restore(source))
}

// A File is a compiled workflow file. It can be given to [workflow.Register] and
// [workflow.Engine.Define], and is safe for concurrent use.
type File struct {
	definition
	inner *compile.Workflow
}

type definition = workflow.Definition

func newFile(inner *compile.Workflow, err error) (*File, error) {
	if err != nil {
		return nil, publish(err)
	}
	return &File{inner.Public(), inner}, nil
}

// Description returns the file's description.
func (f *File) Description() string { return f.inner.File.Description }

// InputSchema returns the JSON Schema of the file's inputs.
func (f *File) InputSchema() []byte { return f.inner.File.Inputs.JSON() }

// Warnings returns what is doubtful in the file.
func (f *File) Warnings() Problems { return problemsOf(f.inner.Warnings) }

// Start checks the inputs, fills in their defaults and starts a run. Its
// relative paths begin at the current directory; see [InDir]. The file's outputs
// are in [workflow.Status].
func (f *File) Start(
	ctx context.Context, engine *workflow.Engine, inputs map[string]any, opts ...workflow.StartOption,
) (*workflow.Run, error) {
	return f.inner.Start(ctx, engine, inputs, opts...)
}

// A Problem is a mistake in a file, or a warning.
type Problem struct {
	File string `json:"file"`
	// Line and Column count from 1, and are 0 for a problem with the whole file.
	Line    int    `json:"line"`
	Column  int    `json:"column"`
	Message string `json:"message"`
	Warning bool   `json:"warning"`
}

// String gives "file:line:column: message".
func (p Problem) String() string {
	pos := yamlnode.Pos{File: p.File, Line: p.Line, Column: p.Column}
	return yamlnode.Problem{Pos: pos, Message: p.Message, Warning: p.Warning}.Error()
}

// Problems lists what is wrong with a file, in the file's order.
type Problems []Problem

// Error gives one problem to a line.
func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}

func problemsOf(found []yamlnode.Problem) Problems {
	problems := slices.Grow(Problems(nil), len(found))
	for _, p := range found {
		problems = append(problems, Problem{p.File, p.Line, p.Column, p.Message, p.Warning})
	}
	return problems
}

func publish(err error) error {
	if found, ok := errors.AsType[yamlnode.Error](err); ok {
		return problemsOf(found)
	}
	return err
}
