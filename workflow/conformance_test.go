package workflow_test

import (
	"testing"

	"github.com/millrace/millrace/internal/testutil/conformance"
	"github.com/millrace/millrace/workflow"
)

func TestMemoryConforms(t *testing.T) {
	inMemory := func(*testing.T) *workflow.Backend { return workflow.Memory() }
	conformance.Run(t, conformance.Subject{New: inMemory, Stateless: true})
}
