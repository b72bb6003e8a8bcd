package backend

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
)

// filesReport begins the name of a report that ends in the start of some paths.
// Its data is not JSON, so no reader takes it for a stream's.
const filesReport = "working files "

// ReportWorkingFiles records where a stream in a step written in Go keeps hidden
// files. A step of a workflow file needs no record, since its config tells.
func ReportWorkingFiles(env Env, prefix string) {
	if prefix != "" {
		env.Report(filesReport+prefix, []byte("kept"))
	}
}

// WorkingFiles are the starts of the paths of files that only a resume needs.
type WorkingFiles []string

// WorkingFiles returns those that a run has reported.
func (e *Engine) WorkingFiles(ctx context.Context, id string) (files WorkingFiles, err error) {
	reports, err := e.driver.Run(id).Reports(ctx)
	for _, report := range reports {
		if prefix, ok := strings.CutPrefix(report.Name, filesReport); ok {
			files = append(files, prefix)
		}
	}
	return files, err
}

// Remove removes those that are still there.
func (w WorkingFiles) Remove() error {
	var errs []error
	for _, prefix := range w {
		dir, start := filepath.Split(prefix)
		entries, _ := os.ReadDir(dir) // a folder that is gone has none
		for _, entry := range entries {
			if strings.HasPrefix(entry.Name(), start) {
				errs = append(errs, os.Remove(filepath.Join(dir, entry.Name())))
			}
		}
	}
	return errors.Join(errs...)
}
