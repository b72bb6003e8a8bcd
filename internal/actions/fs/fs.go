// Package fs holds the actions that work on files.
package fs

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/millrace/millrace/internal/action"
	"github.com/millrace/millrace/internal/template"
)

// Actions returns the fs.* actions.
func Actions() []action.Action {
	path := action.Param{Name: "path", Type: action.String, Required: true, Description: "The file."}
	writing := []action.Param{
		path,
		{Name: "content", Required: true, Description: "Text, or any other value as JSON."},
		{Name: "create_dirs", Type: action.Bool, Description: "Make missing folders."},
	}
	return []action.Action{
		{
			Name: "fs.read", Description: "Reads a file.", Params: []action.Param{path},
			Output: []string{"path", "content", "encoding", "size"}, Run: read,
		},
		{
			Name: "fs.write", Description: "Replaces a file in one step.", Params: writing,
			Output: []string{"path", "size"}, Run: writer(replace),
		},
		{
			Name: "fs.append", Description: "Adds to the end of a file.", Params: writing,
			Output: []string{"path", "size"}, Run: writer(appendTo),
		},
	}
}

func read(_ context.Context, call *action.Call) (any, error) {
	path := call.String("path", "")
	content, err := os.ReadFile(call.Path(path))
	return map[string]any{"path": path, "content": string(content), "encoding": "text", "size": len(content)}, err
}

func writer(write func(path, content string) error) action.Func {
	return func(_ context.Context, call *action.Call) (any, error) {
		path, content := call.String("path", ""), template.Text(call.Params.Get("content").Value())
		if call.Bool("create_dirs", false) {
			if err := os.MkdirAll(filepath.Dir(call.Path(path)), 0o777); err != nil {
				return nil, err
			}
		}
		return map[string]any{"path": path, "size": len(content)}, write(call.Path(path), content)
	}
}

func replace(path, content string) error {
	f, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	if err = errors.Join(f.Chmod(0o644), finish(f, content)); err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(f.Name()))
	}
	return nil
}

func appendTo(path, content string) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	return finish(f, content)
}

func finish(f *os.File, content string) error {
	_, err := f.WriteString(content)
	return errors.Join(err, f.Sync(), f.Close())
}
