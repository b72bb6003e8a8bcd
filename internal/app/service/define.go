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
	// BasedOn names the stored version that was edited. The draft keeps its folder, which is `workflow.dir`.
	BasedOn *Version `json:"based_on"`
	// IfLatest refuses the draft unless this is still the latest version of its name, or 0 and there is none.
	IfLatest *int `json:"if_latest"`

	base *compile.Workflow // that of BasedOn, once it is located
}

// A Version names one version of a stored workflow.
type Version struct {
	Name    string `json:"name"`
	Version int    `json:"version"`
}

// Locate finds the version that a draft is based on, so that Check reads the draft in that one's folder.
func (s *Service) Locate(ctx context.Context, d Draft) (Draft, error) {
	if d.BasedOn == nil || d.base != nil {
		return d, nil
	}
	base, err := s.Workflow(ctx, d.BasedOn.Name, d.BasedOn.Version)
	if err == nil {
		d.base = base.File
	}
	return d, err
}

// pathOf returns where a draft would lie if it were a file.
func (s *Service) pathOf(d Draft) string {
	file := cmp.Or(d.Name, unnamed) + ".yaml"
	switch {
	case d.base == nil:
		return filepath.Join(s.Dir, file)
	case d.base.File.Name == d.Name:
		return d.base.Path
	}
	return filepath.Join(filepath.Dir(d.base.Path), file)
}

// unnamed stands for a name in the messages about a draft that has none.
const unnamed = "definition"

// Check compiles a draft. The mistakes in its file come back as a [yamlnode.Error].
func (s *Service) Check(d Draft) (*compile.Workflow, error) {
	if !namesAFile(d.Name) {
		return nil, fault.Invalid.Errorf("%.40q cannot be a workflow's name; "+
			"use up to 200 bytes without slashes or control characters", d.Name)
	}
	path := s.pathOf(d)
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
	d, err := s.Locate(ctx, d)
	if err != nil {
		return nil, err
	}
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
	if d.IfLatest != nil {
		if err := s.checkLatest(ctx, w, *d.IfLatest); err != nil {
			return nil, err
		}
	}
	version, err := s.Engine.Define(ctx, w.Public(), workflow.DefinedBy(d.By))
	if err != nil {
		return nil, err
	}
	return s.Workflow(ctx, w.File.Name, version)
}

// checkLatest refuses to store w over a version that its author has not seen.
// One that is the same as w is no clash, so a client can repeat a request whose answer it lost.
func (s *Service) checkLatest(ctx context.Context, w *compile.Workflow, expected int) error {
	versions, err := s.Engine.Definitions(ctx, w.File.Name)
	if err != nil || len(versions) == expected {
		return err
	}
	if len(versions) > 0 {
		latest, err := s.Loader.Restore(versions[len(versions)-1].Source)
		if err == nil && latest.Path == w.Path && latest.Text() == w.Text() {
			return nil
		}
	}
	return fault.Conflict.Errorf("the latest version of %q is %d, not %d; look at that one, and then give it as if_latest",
		w.File.Name, len(versions), expected)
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
