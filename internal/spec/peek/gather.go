package peek

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/pipeline"
	"github.com/millrace/millrace/internal/data/storage"
	"github.com/millrace/millrace/internal/spec/step"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// errEnough ends every peek that succeeds.
var errEnough = errors.New("enough rows have been seen")

// These connectors exist only here.
const (
	rowsName    = "peek rows"
	badRowsName = "peek bad rows"
)

// mostBad ends a search for rows in an input that has hardly any good ones.
const mostBad = 1000

// A gathering has the sinks of one peek.
type gathering struct {
	rows int
	// toleratesBad says that a run would go on, however many rows are bad.
	toleratesBad bool
	sinks        []*sink
	bad          *sink
	dialect      *Dialect
}

// replaceSinks has each connector check its settings as ever, and then give a sink that only gathers.
func (g *gathering) replaceSinks(all step.Connectors) step.Connectors {
	all = append(slices.Clone(all), step.Connector{Name: rowsName, Sink: func(*step.Parser, *yamlnode.Node) pipeline.Sink { return nil }})
	for i, c := range all {
		if c.Sink == nil {
			continue
		}
		all[i].Sink = func(p *step.Parser, settings *yamlnode.Node) pipeline.Sink {
			s := &sink{gathering: g, wanted: g.rows, table: Table{To: labelOf(c, settings)}}
			g.sinks = append(g.sinks, s)
			if file, ok := c.Sink(p, settings).(pipeline.FileSink); ok {
				return fileSink{s, file}
			}
			return s
		}
	}
	g.bad = &sink{gathering: g, wanted: mostBad}
	return append(all, step.Connector{Name: badRowsName, Sink: func(*step.Parser, *yamlnode.Node) pipeline.Sink { return g.bad }})
}

func labelOf(c step.Connector, settings *yamlnode.Node) string {
	if c.Name == rowsName {
		return ""
	}
	words := []string{c.Name}
	for _, key := range []string{"path", "table", "sheet", "topic", "subject"} {
		if value := settings.Get(key); value.Is(yamlnode.String) {
			words = append(words, value.Text)
		}
	}
	return strings.Join(words, " ")
}

func (g *gathering) hasEnough() bool {
	return g.bad.isFull() && !g.toleratesBad || !slices.ContainsFunc(g.sinks, func(s *sink) bool { return !s.isFull() })
}

// A sink keeps the first rows of an output.
type sink struct {
	*gathering
	wanted  int
	table   Table
	shape   *batch.Shape
	sampled map[string]batch.Kind
}

// A fileSink tells where the real one would write, so that a glob leaves those files out as it does in a run.
type fileSink struct {
	*sink
	real pipeline.FileSink
}

func (s fileSink) Target(j *pipeline.Job) storage.Target { return s.real.Target(j) }
func (fileSink) ExpectNoEnd(*pipeline.Job)               {}

func (s *sink) isFull() bool { return len(s.table.Rows) >= max(s.wanted, 1) }

func (*sink) Traits() pipeline.Traits                          { return pipeline.Traits{} }
func (*sink) Encoder(*pipeline.Job, []string) pipeline.Encoder { return encoder{} }

// A sampledInput is one of files.
type sampledInput interface {
	Dialect() Dialect
	SampledKind(column string) batch.Kind
}

func (s *sink) Open(_ context.Context, j *pipeline.Job, at pipeline.Opening) (pipeline.Output, error) {
	s.shape = at.Shape
	in, isFiles := j.Input().(sampledInput)
	if !isFiles {
		return s, nil
	}
	s.dialect = new(in.Dialect())
	if s.shape != nil && !slices.ContainsFunc(j.AllSteps(), func(step pipeline.Step) bool { return !step.IsLimit() }) {
		s.sampled = map[string]batch.Kind{}
		for _, name := range s.shape.Names {
			s.sampled[name] = in.SampledKind(name)
		}
	}
	return s, nil
}

func (s *sink) Write(_ context.Context, l *pipeline.Lane) error {
	d := codec.NewDecoder(codec.Borsh, l.Data)
	for d.Remaining() > 0 && !s.isFull() {
		row := make(Row, d.ReadLen(1))
		for i := range row {
			row[i] = Cell{d.ReadString(), d.ReadString(), batch.Kind(d.ReadUint8())}
		}
		s.table.Rows = append(s.table.Rows, row)
	}
	if s.hasEnough() {
		return errEnough
	}
	return nil
}

func (*sink) Prepare(context.Context, bool) ([]byte, error) { return nil, errEnough }
func (*sink) Commit(context.Context) error                  { return errEnough }
func (*sink) Close() error                                  { return nil }

type encoder struct{}

func (encoder) Append(dst []byte, t *batch.Table) (_ []byte, failures []batch.Failure) {
	e := codec.NewEncoder(codec.Borsh, dst)
	for run := range t.Spelt {
		for _, i := range run.Rows {
			if err := checkCells(run.Columns, i); err != nil {
				failures = append(failures, batch.Failure{Row: i, Err: err})
				continue
			}
			e.WriteLen(len(run.Columns))
			for slot, column := range run.Columns {
				e.WriteString(strings.ToValidUTF8(run.Shape.Names[slot], "\uFFFD"))
				e.WriteString(strings.ToValidUTF8(column.Texts[i], "\uFFFD"))
				e.WriteUint8(uint8(column.Kinds[i]))
			}
		}
	}
	return e.Bytes(), failures
}

// checkCells finds one that does not fit its column.
func checkCells(columns []*batch.Cells, row int32) error {
	for _, column := range columns {
		if _, err := batch.AppendJSON(nil, column.Kinds[row], column.Texts[row]); err != nil {
			return err
		}
	}
	return nil
}
