package core

// Owed returns the commands that a shell has yet to answer, for one that takes
// over from another that ended in good order. Unlike [Recover] it records nothing,
// since no task was cut off.
func (r *Run) Owed() (commands []Command) {
	for s := range r.All() {
		add := func(kind CommandKind) {
			commands = append(commands, Command{Kind: kind, Phase: s.phase, Step: s, Due: s.wake})
		}
		if s.wake != 0 {
			add(SetTimer)
		}
		switch {
		case !s.owed:
			continue
		case s.phase < Running, s.phase == Stopping && !s.more.wasWorking:
			add(Evaluate)
		case s.Node.Kind == Child:
			add(StartChild)
		default:
			add(Execute)
		}
		if s.phase == Stopping {
			add(Stop)
		}
	}
	return commands
}
