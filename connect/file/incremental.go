package file

import (
	"time"

	"github.com/millrace/millrace/connect/internal/files"
	"github.com/millrace/millrace/internal/data/format"
)

// Incremental has a source give only what earlier runs of its job have not: new files, and the new rows of one that
// has grown. A file that was renamed is not new, and one that has changed otherwise fails the job.
//
// The job needs [stream.Checkpoint], and its [stream.JobName] names the state.
func Incremental() Option {
	return files.Setting("Incremental", reads, func(s *files.Settings) { s.IsIncremental = true })
}

// ReloadChanged has an [Incremental] source read all of a file again that has changed in the part which was loaded.
func ReloadChanged() Option {
	return files.Setting("ReloadChanged", reads, func(s *files.Settings) { s.Incremental.OnChange = format.Reload })
}

// SkipChanged has an [Incremental] source pass over a file that has changed in the part which was loaded.
// Without this option or [ReloadChanged], such a file fails the job.
func SkipChanged() Option {
	return files.Setting("SkipChanged", reads, func(s *files.Settings) { s.Incremental.OnChange = format.Skip })
}

// Settle has an [Incremental] source leave a local file for a later run until it has been unchanged for so long.
// By default only what looks incomplete, such as a last line without its end, is left for a minute.
func Settle(d time.Duration) Option {
	return files.Setting("Settle", reads, func(s *files.Settings) { s.Incremental.Settle = &d })
}

// OnLoaded gives f the files that an [Incremental] source has read to their end, once the outputs are
// published, as for moving them away. After an error or a crash, the next run gives it the same ones again.
func OnLoaded(f func(paths []string) error) Option {
	return files.Setting("OnLoaded", reads, func(s *files.Settings) { s.OnLoaded = f })
}
