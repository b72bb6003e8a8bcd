package parquet

import (
	"errors"
	"fmt"
	"slices"

	"github.com/millrace/millrace/internal/data/batch"
)

// A shredder is the reverse of an [assembler]: it parts JSON into the slots of a column's leaves.
type shredder struct {
	leaves []*leaf
	strips []strip
	// members is a stack, with the values of the fields of each object that is open.
	members []batch.Value
}

// stop ends a value early, with a slot in each leaf of the node.
func (s *shredder) stop(n *node, def, rep uint8) {
	for i := n.from; i < n.to; i++ {
		s.strips[i].addSlot(s.leaves[i], def, rep)
	}
}

// shred takes the repetition level of the value's first slots.
func (s *shredder) shred(n *node, v batch.Value, rep uint8) error {
	switch {
	case v.Kind == batch.Null && !n.nullable:
		return fmt.Errorf("%s must not be null", n.name)
	case v.Kind == batch.Null:
		s.stop(n, n.def-1, rep)
		return nil
	case n.form == scalarForm:
		return s.strips[n.from].add(s.leaves[n.from], v, rep)
	case n.form == listForm && !v.IsList():
		return errors.New(v.Describe() + " is not a list")
	case n.form != listForm && !v.IsObject():
		return errors.New(v.Describe() + " is not an object")
	case n.form == objectForm:
		return s.shredObject(n, v, rep)
	}
	isEmpty := true
	for key, item := range v.Members {
		if n.form == mapForm {
			if err := s.shredKey(n.children[0], key, rep); err != nil {
				return err
			}
		}
		if err := s.shred(n.children[len(n.children)-1], item, rep); err != nil {
			return err
		}
		rep, isEmpty = n.itemRep, false
	}
	if isEmpty {
		s.stop(n, n.def, rep)
	}
	return nil
}

func (s *shredder) shredKey(n *node, text string, rep uint8) error {
	key := batch.OfText(text)
	switch s.leaves[n.from].Class {
	case batch.BoolClass, batch.IntClass, batch.DecimalClass, batch.FloatClass:
		if v, isJSON := batch.ParseJSON(text); isJSON {
			key = v
		}
	}
	return s.shred(n, key, rep)
}

func (s *shredder) shredObject(n *node, v batch.Value, rep uint8) error {
	start, next := len(s.members), 0
	s.members = append(s.members, make([]batch.Value, len(n.children))...)
	defer func() { s.members = s.members[:start] }()
	for key, member := range v.Members {
		if next == len(n.children) || n.children[next].name != key {
			next = slices.IndexFunc(n.children, func(child *node) bool { return child.name == key })
		}
		if next < 0 {
			return fmt.Errorf("%s has no field %q", n.name, key)
		}
		s.members[start+next] = member
		next++
	}
	for i, child := range n.children {
		if err := s.shred(child, s.members[start+i], rep); err != nil {
			return err
		}
	}
	return nil
}
