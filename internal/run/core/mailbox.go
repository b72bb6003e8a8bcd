package core

// A mailbox matches the signals of one name with the steps that await them.
type mailbox struct {
	name     string
	payloads [][]byte
	waiters  []*Step // may hold steps that have stopped waiting
	warned   int     // how many of the payloads a warning has told of
}

// mailboxes keeps the first out of the map, which would outweigh a small run.
type mailboxes struct {
	first  *mailbox
	others map[string]*mailbox
}

func (m *mailboxes) find(name string) *mailbox {
	if m.first != nil && m.first.name == name {
		return m.first
	}
	return m.others[name]
}

func (m *mailboxes) open(name string) *mailbox {
	box := m.find(name)
	if box != nil {
		return box
	}
	box = &mailbox{name: name}
	switch {
	case m.first == nil:
		m.first = box
	case m.others == nil:
		m.others = map[string]*mailbox{name: box}
	default:
		m.others[name] = box
	}
	return box
}

func (r *Run) hasSignal(name string) bool {
	box := r.mailboxes.find(name)
	return box != nil && len(box.payloads) > 0
}
