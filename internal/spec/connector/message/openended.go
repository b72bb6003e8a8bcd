package message

// MayNeverEnd implements [pipeline.OpenEnded] for the sources that hold a Subscription.
func (s *Subscription) MayNeverEnd() bool { return !s.StopAtEnd }
