package parse

import "github.com/millrace/millrace/internal/spec/yamlnode"

// OwnWork returns the keys of a step that say what it does. It leaves out the steps nested in it, and
// the limits and policies for errors, which have no bearing on a result that a step has reached.
func (s *Step) OwnWork() *yamlnode.Node {
	work := s.node.Without("retry", "timeout", "on_error")
	if len(s.Lists) > 0 {
		work = work.With("config", s.RawConfig().Without("branches", "default", "body", "max_iter", "concurrency"))
	}
	if s.Type == Stream {
		work = work.With("config", s.RawConfig().Without("checkpoint_every", "memory"))
	}
	return work
}
