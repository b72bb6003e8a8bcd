package pipeline

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/stream"
)

// A connector parses the settings of one kind of source and sink.
type connector struct {
	source func(*parser, *yamlnode.Node) source
	sink   func(*parser, *yamlnode.Node) sink
}

var connectors = map[string]connector{
	"csv":   fileConnector(format.CSV),
	"jsonl": fileConnector(format.JSONL),
	"json":  fileConnector(format.JSON),
	"lines": fileConnector(format.Lines),

	"sql": sqlConnector, "http": httpConnector, "kafka": kafkaConnector, "jetstream": jetstreamConnector,
}

type source interface {
	// open learns what it can without using any row up. Batches should be
	// about batchBytes long, unless that is 0.
	open(ctx context.Context, j *job, batchBytes int) (input, error)
}

// An input gives batches that hold either a chunk to parse or packed rows in the trunk lane.
type input interface {
	stream.Source[*Batch]
	// sample returns the columns, or nil if they are not known.
	sample() *batch.Shape
	// digest changes when the input does. It is nil if the input cannot rewind.
	digest() []byte
	close()
}

type sink interface {
	// needsColumns reports whether all rows must fit one list of columns.
	needsColumns() bool
	// encoder returns, for one goroutine, what appends rows to a lane.
	encoder(j *job, columns []string) encoder
	open(ctx context.Context, j *job, o opening) (output, error)
}

// An opening is what a sink is told as it opens.
type opening struct {
	columns []string // nil if the first row decides
	resume  stream.Resume
	// refused takes back a row that was written, and then turned down by the
	// other side. It is nil for the output of bad rows.
	refused func(badRow) error
}

type encoder interface {
	Append(dst []byte, r *batch.Row) ([]byte, error)
}

// An output is a [stream.Writer] of encoded lanes.
type output = stream.Writer[*lane]

func connectorName(n *yamlnode.Node) string {
	for name := range connectors {
		if n.Get(name) != nil {
			return name
		}
	}
	return ""
}

func (p *parser) source(n *yamlnode.Node, what string) source {
	if c, settings := p.connector(n, what); settings != nil {
		return c.source(p, settings)
	}
	return nil
}

func (p *parser) sink(n *yamlnode.Node, what string, otherKeys ...string) sink {
	if c, settings := p.connector(n, what, otherKeys...); settings != nil {
		return c.sink(p, settings)
	}
	return nil
}

func (p *parser) connector(n *yamlnode.Node, what string, otherKeys ...string) (found connector, settings *yamlnode.Node) {
	if n == nil || n.IsTemplate() {
		return found, nil
	}
	count := 0
	for _, field := range n.Fields {
		if slices.Contains(otherKeys, field.Key) {
			continue
		}
		count++
		switch c, known := connectors[field.Key]; {
		case slices.Contains(readOptions, field.Key) || slices.Contains(csvReadOptions, field.Key) || slices.Contains(csvWriteOptions, field.Key):
			p.Add(field.Pos, "%s goes inside the connector, as in { csv: { path: a.csv, %[1]s: … } }", field.Key)
		case !known:
			p.Unknown(field.Pos, "connector", field.Key, slices.Sorted(maps.Keys(connectors)))
		case settings != nil:
			p.Add(field.Pos, "%s names one connector, not %s", what, strings.Join(n.Keys(), " and "))
		default:
			found, settings = c, field.Value
		}
	}
	if count == 0 {
		p.Add(n.Pos, "%s must name a connector, as in { csv: orders.csv }", what)
	}
	return found, settings
}
