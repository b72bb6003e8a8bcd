package action

import (
	"time"

	"github.com/millrace/millrace/internal/base/confine"
	"github.com/millrace/millrace/internal/spec/oauth"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// Call is one attempt at an action.
type Call struct {
	// Params has its templates filled and has passed [Action.Check]. It may be nil.
	Params *yamlnode.Node
	// Dir is where relative paths start: the directory in which the run began.
	Dir string
	// Fence, unless it is nil, confines the files that the action may use.
	Fence *confine.Fence
	// Tokens serves auth of the type oauth2. It may be nil.
	Tokens *oauth.Keeper
	// IdempotencyKey is the same for every attempt of a step, or of a row in a
	// call stage, also after a crash.
	IdempotencyKey string
	// Repeated says that an earlier attempt has failed.
	Repeated bool
	// Warn tells the user of something doubtful that does not fail the call.
	Warn func(text string)
	// Variables returns what an expression sees: the roots of CEL
	// (loop also as iter) and each input by name. Numbers are json.Number. A step
	// is there if the expression names it; steps.id.x and steps.id.output.x both work.
	// The values may be shared, and nobody may change them.
	Variables func() (map[string]any, error)
}

// String returns a parameter as text, or otherwise if it is absent.
func (c *Call) String(name, otherwise string) string {
	return param(c, name, otherwise, (*yamlnode.Problems).String)
}

// Bool returns a parameter, or otherwise if it is absent.
func (c *Call) Bool(name string, otherwise bool) bool {
	return param(c, name, otherwise, (*yamlnode.Problems).Bool)
}

// Int returns a parameter, or otherwise if it is absent.
func (c *Call) Int(name string, otherwise int64) int64 {
	return param(c, name, otherwise, (*yamlnode.Problems).Int)
}

// Duration returns a parameter, or otherwise if it is absent.
func (c *Call) Duration(name string, otherwise time.Duration) time.Duration {
	return param(c, name, otherwise, (*yamlnode.Problems).Duration)
}

func param[T any](c *Call, name string, otherwise T, decode func(*yamlnode.Problems, *yamlnode.Node, string) T) T {
	if n := c.Params.Get(name); !n.Absent() {
		return decode(new(yamlnode.Problems), n, name) // Check has reported any mistake
	}
	return otherwise
}

// Path resolves a path against Dir, and refuses one beyond the fence.
func (c *Call) Path(path string) (string, error) { return c.Fence.Path(c.Dir, path) }
