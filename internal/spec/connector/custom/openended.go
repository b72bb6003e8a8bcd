package custom

// MayNeverEnd implements [pipeline.OpenEnded]. A source of the user's own does not say whether it ends.
func (s *source[T]) MayNeverEnd() bool { return true }
