package compile

import "github.com/millrace/millrace/internal/data/pipeline"

type (
	// Progress says how far a stream step has come. See [Config].
	Progress = pipeline.Progress
	// StreamResult is the output of a stream step.
	StreamResult = pipeline.Summary
)
