package format

import (
	"slices"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/data/batch"
)

// metadataNames are the columns that [ReadOptions.Metadata] adds.
var metadataNames = []string{"_file", "_line"}

func (in *Input) withMetadata(shape *batch.Shape) (*batch.Shape, error) {
	for _, name := range metadataNames {
		if slices.Contains(shape.Names, name) {
			return nil, in.refusef(shape.File, "there is a column "+name+" already",
				"leave %s out to keep that one", fault.Key("metadata"))
		}
	}
	longer := shape.With(slices.Concat(shape.Names, metadataNames))
	longer.Types = shape.Types
	return longer, nil
}

// A tagger adds the metadata to tables. It is for one goroutine.
type tagger struct {
	in     *Input
	shapes batch.Cache[*batch.Shape]
	file   batch.Constant
	list   []*batch.Shape
}

func (g *tagger) tag(t *batch.Table, file *File) (err error) {
	if g.in != file.in {
		g.in, g.shapes = file.in, batch.Cache[*batch.Shape]{Make: file.in.withMetadata}
	}
	if g.file.Value.S != file.Name {
		g.file = batch.Constant{Value: batch.OfText(file.Name)}
	}
	if t.Shapes != nil {
		g.list = batch.Resize(g.list, len(t.Shapes))
		for i, shape := range t.Shapes {
			if g.list[i], err = g.shapes.Get(shape); err != nil {
				return err
			}
		}
		t.Shapes = g.list
	}
	lines := t.NewNumbers()
	copy(lines.Bits, t.Lines)
	clear(lines.Forms)
	t.Columns = append(t.Columns, &g.file, lines)
	t.Shape, err = g.shapes.Get(t.Shape)
	return err
}
