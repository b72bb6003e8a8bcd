package streamext

import "context"

// ProgressKey is the key under which a step's context holds a [ProgressListener].
type ProgressKey struct{}

// A ProgressListener is told when a job has come further, wherever it keeps its checkpoints.
type ProgressListener interface{ Progressed() }

// NoteProgress tells the listener of ctx, if it has one.
func NoteProgress(ctx context.Context) {
	if listener, ok := ctx.Value(ProgressKey{}).(ProgressListener); ok {
		listener.Progressed()
	}
}

// An Inserter is a log that commits rows together with its checkpoints.
type Inserter interface {
	// InsertTable names a table into which the job has inserted rows, or is "".
	InsertTable() string
}

// An InsertReporter is a store that wants to know of such rows, since dropping
// its checkpoints does not take them back.
type InsertReporter interface{ ReportInsert(table string) }

// A FolderStore is a store that has a place for the files which its checkpoints name.
type FolderStore interface {
	// StateFolder returns one in which each job's name is unique, or "". It need not exist.
	// Lasting says that the job is incremental, so that a later run of a workflow may finish it.
	StateFolder(lasting bool) string
}

// A FileReporter is a store that wants to know of a job's hidden files, so that
// it can remove them once no resume needs them.
type FileReporter interface{ ReportWorkingFiles(prefix string) }
