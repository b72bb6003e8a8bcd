package service

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/spec/compile"
	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/workflow"
)

// A Draft is a workflow as a client sends it.
type Draft struct {
	// Name may be left out if the file has one.
	Name string `json:"name"`
	// Definition is a JSON string that holds a workflow file, or an object. An
	// object with a name, outputs, a definition or typed inputs is a whole file.
	// Any other is the `definition` of an OPCODE file, and has OPCODE's defaults.
	Definition json.RawMessage `json:"definition"`
	// Description and InputSchema, if given, replace the file's own.
	Description string          `json:"description"`
	InputSchema json.RawMessage `json:"input_schema"`
	By          string          `json:"defined_by"`
}

// unnamed stands for a name in the messages about a draft that has none.
const unnamed = "definition"

// Check compiles a draft. The mistakes in its file come back as a [yamlnode.Error].
func (s *Service) Check(d Draft) (*compile.Workflow, error) {
	if !namesAFile(d.Name) {
		return nil, fault.Invalid.Errorf("%.40q cannot be a workflow's name; "+
			"use up to 200 bytes without slashes or control characters", d.Name)
	}
	path := filepath.Join(s.Dir, cmp.Or(d.Name, unnamed)+".yaml")
	text, err := d.text(filepath.Base(path))
	if err != nil {
		return nil, fault.Invalid.Mark(err)
	}
	w, err := s.Loader.Parse(path, text)
	switch {
	case err != nil:
		return nil, fault.Invalid.Mark(err)
	case d.Name != "" && w.File.Name != d.Name:
		return nil, fault.Invalid.Errorf("the name is %q, but the definition calls itself %q; use one of them",
			d.Name, w.File.Name)
	case strings.Trim(w.File.Name, ". ") == "": // no URL could lead to it
		return nil, fault.Invalid.Errorf("%q cannot be a workflow's name; use more than dots and spaces", w.File.Name)
	case s.registered(w.File.Name) != nil:
		return nil, fault.Conflict.Errorf("the name %q belongs to a workflow of the server's program; choose another",
			w.File.Name)
	}
	return w, nil
}

func namesAFile(name string) bool {
	return len(name) <= 200 && !strings.ContainsAny(name, `/\`) && !strings.ContainsFunc(name, unicode.IsControl)
}

// text returns the draft as a file. One that came as text stays as it is, if it can.
func (d Draft) text(file string) ([]byte, error) {
	root, err := yamlnode.FromJSON(d.Definition)
	schema, _ := yamlnode.FromJSON(d.InputSchema) // nil if it was left out
	switch {
	case err == nil && root.Is(yamlnode.String) && d.Description == "" && schema.Absent():
		return []byte(root.Text), nil
	case err == nil && root.Is(yamlnode.String):
		var problems yamlnode.Problems
		text := []byte(root.Text)
		root = yamlnode.Parse(file, text, &problems)
		if problems.Err() != nil || !root.Is(yamlnode.Map) {
			return text, nil // the loader reports it
		}
	case err != nil || !root.Is(yamlnode.Map):
		return nil, errors.New(`"definition" must be the text of a workflow file, or an object with its steps`)
	case !isWholeFile(root):
		root = (&yamlnode.Node{Kind: yamlnode.Map}).With("definition", root)
	}
	if d.Description != "" {
		root = root.With("description", yamlnode.FromValue(d.Description, yamlnode.Pos{}))
	}
	if !schema.Absent() {
		root = root.With("input_schema", schema)
	}
	var indented bytes.Buffer
	err = json.Indent(&indented, root.AppendJSON(nil), "", "  ")
	return indented.Bytes(), err
}

func isWholeFile(root *yamlnode.Node) bool {
	inputs := root.Get("inputs")
	has := func(key string) bool { return root.Get(key) != nil }
	typed := func(name string) bool { return inputs.Get(name).Get("type") != nil }
	return has("name") || has("outputs") || has("definition") || slices.ContainsFunc(inputs.Keys(), typed)
}

// Define stores a draft as the next version of its name, unless it is the latest already.
func (s *Service) Define(ctx context.Context, d Draft) (*Workflow, error) {
	w, err := s.Check(d)
	switch {
	case err != nil:
		return nil, err
	case d.Name == "" && yamlnode.Parse("", []byte(w.Text()), new(yamlnode.Problems)).Get("name").Absent():
		return nil, fault.Invalid.Errorf(`the workflow needs a name; give "name", or put one into the file`)
	case d.Name == "" && namesAFile(w.File.Name): // the path is stored too, and must not make a version of its own
		d.Name = w.File.Name
		return s.Define(ctx, d)
	}
	version, err := s.Engine.Define(ctx, w.Public(), workflow.DefinedBy(d.By))
	if err != nil {
		return nil, err
	}
	return s.Workflow(ctx, w.File.Name, version)
}

// Tree returns the file that the lines of the draft's problems refer to, less
// the key that was put around an OPCODE definition. It is nil if there is none.
func (d Draft) Tree() *yamlnode.Node {
	text, _ := d.text(unnamed + ".yaml")
	file := yamlnode.Parse("", text, new(yamlnode.Problems))
	if given, err := yamlnode.FromJSON(d.Definition); err == nil && given.Is(yamlnode.Map) && !isWholeFile(given) {
		return file.Get("definition").With("input_schema", file.Get("input_schema"))
	}
	return file
}
