package fs

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/millrace/millrace/internal/base/fsx"
	"github.com/millrace/millrace/internal/spec/action"
	"github.com/millrace/millrace/internal/spec/action/internal/payload"
	"github.com/millrace/millrace/policy"
)

type runFunc = func(context.Context, *action.Call, options) (any, error)

func read(_ context.Context, call *action.Call, o options) (any, error) {
	path, err := call.Path(o.path)
	if err != nil {
		return nil, err
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, explain(err, call, o.path)
	}
	defer f.Close()
	data, err := payload.Read(f, o.limit, o.path, "read it with a stream step")
	if err != nil {
		return nil, err
	}
	content, encoding := payload.Text(data)
	switch wanted := call.String("encoding", "auto"); {
	case wanted == "text" && encoding != wanted:
		return nil, policy.Permanent(fmt.Errorf("%s is not UTF-8 text; read it with encoding: base64", o.path))
	case wanted == "base64" && encoding != wanted:
		content = base64.StdEncoding.EncodeToString(data)
		encoding = wanted
	}
	return map[string]any{"path": o.path, "content": content, "encoding": encoding, "size": len(data)}, nil
}

// explain says where a path that leads nowhere was looked for.
func explain(err error, call *action.Call, path string) error {
	switch {
	case !errors.Is(err, fs.ErrNotExist):
		return err
	case filepath.IsAbs(path):
		return fmt.Errorf("there is no file or folder %s; check the path", path)
	}
	return fmt.Errorf("there is no file or folder %s; check the path, which starts at %s", path, call.Dir)
}

func writer(write func(path string, mode fs.FileMode, content []byte) error) runFunc {
	return func(_ context.Context, call *action.Call, o options) (any, error) {
		content := payload.Bytes(call.Params.Get("content"))
		if call.String("encoding", "text") == "base64" {
			var err error
			content, err = base64.StdEncoding.AppendDecode(nil, content)
			if err != nil {
				return nil, policy.Permanent(fmt.Errorf("content is not base64: %w", err))
			}
		}
		path, err := call.Path(o.path)
		if err != nil {
			return nil, err
		}
		if err := ensureParent(call, path); err != nil {
			return nil, err
		}
		if err := write(path, o.mode, content); err != nil {
			return nil, err
		}
		return map[string]any{"path": o.path, "size": len(content)}, nil
	}
}

func ensureParent(call *action.Call, path string) error {
	dir := filepath.Dir(path)
	if call.Bool("create_dirs", false) {
		return os.MkdirAll(dir, 0o777)
	}
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("there is no folder %s; create it, or set create_dirs: true", dir)
	}
	return nil
}

func replace(path string, mode fs.FileMode, content []byte) error {
	return fsx.WriteAtomic(path, mode, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
}

func appendTo(path string, mode fs.FileMode, content []byte) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	defer f.Close() // after Sync it has nothing to report
	if mode != 0 {
		if err := f.Chmod(mode); err != nil {
			return err
		}
	}
	if _, err := f.Write(content); err != nil {
		return err
	}
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		return err // a device cannot be synced
	}
	return f.Sync()
}
