package format

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/millrace/millrace/internal/data/batch"
)

// describeGrid takes the place of sampling, since each file declares its columns. The input has those of all.
func (in *Input) describeGrid(ctx context.Context) error {
	const atOnce = 8
	all := &columnUnion{in: in}
	for entries := range slices.Chunk(in.files, atOnce) {
		shapes, errs := make([]*batch.Shape, len(entries)), make([]error, len(entries))
		var opening errgroup.Group
		for i, entry := range entries {
			opening.Go(func() error {
				grid, _, err := in.openGrid(ctx, entry)
				if errs[i] = err; err == nil {
					shapes[i] = grid.Shape()
					grid.close()
				}
				return nil
			})
		}
		_ = opening.Wait() // the first file's error is the one to give
		for i, shape := range shapes {
			if errs[i] != nil {
				return errs[i]
			}
			all.add(shape)
		}
	}
	in.Sample, in.types = all.shape, map[string]columnType{}
	return in.checkTypedNames()
}

// A columnUnion has the columns of some files in order of first sight, and the types on which those agree.
type columnUnion struct {
	in    *Input
	shape *batch.Shape
}

func (u *columnUnion) add(file *batch.Shape) {
	if file == nil {
		return
	}
	if u.shape == nil {
		u.shape = file.With(file.Names)
		u.shape.Types = slices.Clone(file.Types)
		return
	}
	var names []string
	for slot, name := range file.Names {
		if known := u.shape.Index(name); known >= 0 {
			u.shape.Types[known] = u.join(name, u.shape.Types[known], file.Types[slot], file.File)
		} else {
			names, u.shape.Types = append(names, name), append(u.shape.Types, file.Types[slot])
		}
	}
	if names != nil {
		types := u.shape.Types
		u.shape = u.shape.With(slices.Concat(u.shape.Names, names))
		u.shape.Types = types
	}
}

// join returns nil for types that differ, so that the values decide. A loose type is that of a column of nulls.
func (u *columnUnion) join(column string, earlier, later *batch.Type, file string) *batch.Type {
	switch {
	case earlier == nil || later.Loose:
		return earlier
	case earlier.Loose:
		return later
	case earlier.Class == batch.BytesClass && later.Class == batch.TextClass:
		earlier, later = later, earlier
		fallthrough
	case earlier.Class == batch.TextClass && later.Class == batch.BytesClass:
		if u.in.opts.Declared(column) == "" {
			u.in.warnf(file, "column %q is text in some files and bytes in others, and is read as text; %s to confirm this, or %s",
				column, batch.SetType(column, string(String)), batch.OrType(column, string(Bytes)))
		}
		return earlier
	case earlier.Stored == later.Stored || isSameScalar(earlier, later):
		return earlier
	}
	return nil
}

func isSameScalar(a, b *batch.Type) bool {
	return a.Class != batch.JSONClass && a.Class != batch.ListClass && a.Name == b.Name && a.Size == b.Size && a.Scale == b.Scale
}

// InputColumns returns those of all the files of a format that has grids, or nil while they are being found.
func (f *File) InputColumns() *batch.Shape {
	all := f.in.Sample
	if all == nil || !f.Options.Metadata {
		return all
	}
	own := all.With(all.Names[:len(all.Names)-len(metadataNames)])
	own.Types = all.Types
	return own
}
