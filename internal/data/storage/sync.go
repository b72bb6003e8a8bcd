package storage

import (
	"os"
	"path/filepath"

	"github.com/millrace/millrace/internal/base/fsx"
)

// SyncName makes the name of a new working file durable.
func SyncName(f *os.File) error { return fsx.SyncDirIfSupported(filepath.Dir(f.Name())) }
