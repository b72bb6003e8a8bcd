package storage

import (
	"io"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// A Packer compresses one member of a file. Both formats let members follow
// each other, so a checkpoint ends one and a resume starts the next.
type Packer interface {
	io.WriteCloser
	Reset(io.Writer)
}

func isCompressed(path string) bool {
	extension := strings.ToLower(filepath.Ext(path))
	return extension == ".gz" || extension == ".zst"
}

// PackerFor returns nil for a path that is not compressed.
func PackerFor(path string) Packer {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".gz":
		return gzip.NewWriter(nil)
	case ".zst":
		// These options are valid, and nothing else can fail.
		w, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(2<<20), zstd.WithZeroFrames(true))
		return w
	}
	return nil
}
