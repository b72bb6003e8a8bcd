package workflow_test

import (
	"testing"

	"github.com/millrace/millrace/internal/testutil/conformance"
	"github.com/millrace/millrace/workflow"
)

func TestMemoryConforms(t *testing.T) {
	conformance.Run(t, conformance.Subject{New: func(*testing.T) *workflow.Backend { return workflow.Memory() }})
}
