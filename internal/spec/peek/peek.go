// Package peek shows the first rows of a source, or those that a stream step would write.
//
// It runs the step itself, with outputs that only gather rows. The run is ended before its first
// checkpoint, so nothing is stored, published or acknowledged.
package peek

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/millrace/millrace/internal/data/format"
	"github.com/millrace/millrace/internal/data/pipeline"
	"github.com/millrace/millrace/internal/spec/step"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// A Result is what has been seen.
type Result struct {
	// Dialect is nil unless the source is files.
	Dialect *Dialect
	Outputs []*Table
	// Bad has the first bad rows.
	Bad   []BadRow
	Notes []Note
}

// A Dialect is how a file is read.
type Dialect = format.Dialect

// A Note is a guess about the input, or a way in which a run would differ.
type Note = pipeline.Notice

// A BadRow is the place and the reason of one.
type BadRow struct {
	File   string
	Line   string
	Reason string
}

func (b BadRow) String() string {
	if b.File == "" {
		return b.Reason
	}
	return b.File + ", line " + b.Line + ": " + b.Reason
}

// never is a time between checkpoints that no peek reaches.
const never = "10000d"

// run takes a config whose outputs end in a limit.
func run(ctx context.Context, config *yamlnode.Node, env step.Env, rows int) (*Result, error) {
	result, g := new(Result), &gathering{rows: rows, toleratesBad: toleratesBad(config)}
	env.Connectors = g.replaceSinks(env.Connectors)
	env.Notify = func(n Note) {
		if !strings.Contains(n.Text, "after a crash") {
			result.Notes = append(result.Notes, Note{Text: env.Sealer.Masker().Text(n.Text), Warning: n.Warning})
		}
	}
	env.StateDir = filepath.Join(os.TempDir(), "millrace-peek-"+rand.Text()) // made only for what does not fit in memory
	defer os.RemoveAll(env.StateDir)
	setAside := mapOf("to", mapOf(badRowsName, mapOf("", nil)))
	config = config.With("on_bad_row", setAside).With("max_bad_rows", nil).With("checkpoint_every", text(never))
	if _, err := step.Run(ctx, config, env); !errors.Is(err, errEnough) {
		return nil, env.Sealer.Masker().Error(err)
	}
	hide := env.Sealer.Masker().Text
	for _, sink := range g.sinks {
		sink.table.describe(sink.shape, sink.sampled)
		sink.table.rewrite(hide)
		result.Outputs = append(result.Outputs, &sink.table)
	}
	result.Dialect = g.dialect
	for _, row := range g.bad.table.Rows {
		reason := row.Cell("reason").Text
		if stage := row.Cell("stage").Text; stage != "read" {
			reason = stage + ": " + reason
		}
		result.Bad = append(result.Bad, BadRow{hide(row.Cell("file").Text), row.Cell("line").Text, hide(reason)})
	}
	return result, nil
}

func toleratesBad(config *yamlnode.Node) bool {
	policy := config.Get("on_bad_row")
	return !policy.Absent() && policy.Text != "fail"
}

func text(value string) *yamlnode.Node { return yamlnode.FromValue(value, yamlnode.Pos{}) }

// mapOf returns an empty map for a nil value.
func mapOf(key string, value *yamlnode.Node) *yamlnode.Node {
	return (&yamlnode.Node{Kind: yamlnode.Map}).With(key, value)
}

func listOf(items ...*yamlnode.Node) *yamlnode.Node {
	return &yamlnode.Node{Kind: yamlnode.List, Items: items}
}

// limitTo lets a row through even where none is wanted, since only a row may tell the columns.
func limitTo(rows int) *yamlnode.Node {
	return mapOf("limit", &yamlnode.Node{Kind: yamlnode.Number, Text: strconv.Itoa(max(rows, 1))})
}
