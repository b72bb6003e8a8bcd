package file

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/data/format"
	"github.com/millrace/millrace/internal/data/pipeline"
	"github.com/millrace/millrace/policy"
)

// A sheetSink writes one sheet of a workbook, in which other outputs of the step may have theirs.
type sheetSink struct{ *fileSink }

// A workbook is the one file of some outputs. The last of them opens, prepares and commits it, and has its token.
type workbook struct {
	file   *format.Output
	sheets []*sheetOutput
}

// Close leaves the file to the last output.
func (*workbook) Close() error { return nil }

func (s *sheetSink) Open(ctx context.Context, j *pipeline.Job, at pipeline.Opening) (pipeline.Output, error) {
	path := filepath.Clean(s.target.Path)
	book, err := pipeline.Shared(j, "workbook "+path, func() (*workbook, error) { return new(workbook), nil })
	if err != nil {
		return nil, err
	}
	isElsewhere := func(other *sheetSink) bool { return filepath.Clean(other.target.Path) != path }
	sinks := slices.DeleteFunc(pipeline.SinksOf[*sheetSink](j.Plan), isElsewhere)
	s.learn(j, at)
	o := &sheetOutput{book: book, sink: s, isLast: s == sinks[len(sinks)-1]}
	book.sheets = append(book.sheets[:slices.Index(sinks, s)], o)
	o.setColumns(at.Columns)
	if !o.isLast {
		return o, nil
	}
	target := sinks[0].Target(j)
	target.CreateDirs = slices.ContainsFunc(sinks, func(s *sheetSink) bool { return s.target.CreateDirs })
	if book.file, err = format.Create(ctx, s.format, target, s.options, at.Resume); err != nil {
		return nil, err
	}
	book.gatherHeaders()
	return o, nil
}

// gatherHeaders has each file start with all its sheets, in the order of the outputs.
func (b *workbook) gatherHeaders() {
	b.file.Header = nil
	for _, sheet := range b.sheets {
		b.file.Header = append(b.file.Header, sheet.header...)
	}
}

type sheetOutput struct {
	book    *workbook
	sink    *sheetSink
	isLast  bool
	columns []string
	header  []byte
}

func (o *sheetOutput) setColumns(columns []string) {
	o.columns, o.header = columns, o.sink.format.NewEncoder(columns, o.sink.options).Header()
}

func (o *sheetOutput) Write(_ context.Context, l *pipeline.Lane) error {
	data := l.Data
	if o.columns == nil && l.Columns != nil && len(data) > 0 {
		o.setColumns(slices.Clone(l.Columns))
		o.book.gatherHeaders()
		data = slices.Concat(o.header, data) // another sheet may have begun the file
	}
	return o.explain(o.book.file.WriteRows(data))
}

func (o *sheetOutput) Prepare(ctx context.Context, final bool) ([]byte, error) {
	if !o.isLast {
		return nil, nil
	}
	token, err := o.book.file.Prepare(ctx, final)
	return token, o.explain(err)
}

// explain names the file in a refusal of the format, which another attempt would meet too.
func (o *sheetOutput) explain(err error) error {
	if fault.KindOf(err) != fault.Invalid {
		return err
	}
	return policy.Permanent(fmt.Errorf("%s: %w", o.sink.target.Path, err))
}

func (o *sheetOutput) Commit(ctx context.Context) error {
	if !o.isLast {
		return nil
	}
	return o.book.file.Commit(ctx)
}

func (o *sheetOutput) Close() error {
	if !o.isLast {
		return nil
	}
	return o.book.file.Close()
}
