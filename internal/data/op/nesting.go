package op

import (
	"slices"
	"strings"
	"sync"

	"github.com/millrace/millrace/internal/data/batch"
)

// A Nesting tells an output which columns a [Flatten] makes of an object, for the rows in which that has no members.
type Nesting struct {
	Flatten
	// All, if set, is the stage that has seen every row before the output gets one.
	All *AllColumns

	later []Stage
}

// NestingAfter returns that of the last Flatten among some stages, or nil.
func NestingAfter(stages []Stage) *Nesting {
	for i, stage := range slices.Backward(stages) {
		if flatten, ok := stage.(Flatten); ok {
			return &Nesting{Flatten: flatten, later: stages[i+1:]}
		}
	}
	return nil
}

// IsMember reports whether a column is named as a member of an object would be by the time that it reaches the output.
func (n *Nesting) IsMember(column, object string) bool {
	member := NameAtSource(n.later, column)
	const anyKey = "x" // or folding would trim a separator such as "-"
	prefix := strings.TrimSuffix(batch.Fold(NameAtSource(n.later, object)+n.Separator+anyKey), anyKey)
	return column != object && strings.HasPrefix(batch.Fold(member), prefix) && n.passesAs(member) == batch.Fold(column)
}

// passesAs returns the folded name that the later stages give a column, or "" if they drop it.
func (n *Nesting) passesAs(name string) string {
	for _, stage := range n.later {
		s, isReshape := stage.(reshape)
		if !isReshape {
			continue
		}
		switch i := (&batch.Shape{Names: s.uses}).Index(name); {
		case i >= 0 && s.drops:
			return ""
		case i >= 0 && s.renamed != nil:
			name = s.renamed[i]
		}
	}
	return batch.Fold(name)
}

// IsOnlyObject reports whether it is known that no row has a value in a column, and that some have its members.
func (n *Nesting) IsOnlyObject(name string) bool {
	isMember := func(other string) bool { return n.IsMember(other, name) }
	return n.All != nil && !n.All.filled[name] && slices.ContainsFunc(n.All.names, isMember)
}

// Evidence reports whether the rows so far have shown a column to be a member of an object, or a key beside it.
func (n *Nesting) Evidence(column, object string) (isMember, isOwnKey bool) {
	objectLength, isSeen := n.origins.of(NameAtSource(n.later, column))
	isWithin := objectLength >= len(NameAtSource(n.later, object))
	return isSeen && isWithin, isSeen && !isWithin
}

// origins has, by folded name, the length of the shortest name of an object of which a column was made.
// It is not kept in checkpoints, so it must never decide a value.
type origins struct {
	mu      sync.Mutex
	lengths map[string]int
}

func (o *origins) note(column string, objectLength int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.lengths == nil {
		o.lengths = map[string]int{}
	}
	name := batch.Fold(column)
	if known, isSeen := o.lengths[name]; isSeen {
		o.lengths[name] = min(known, objectLength)
	} else if len(o.lengths) < mostColumns {
		o.lengths[name] = objectLength
	}
}

func (o *origins) of(column string) (objectLength int, isSeen bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	objectLength, isSeen = o.lengths[batch.Fold(column)]
	return objectLength, isSeen
}
