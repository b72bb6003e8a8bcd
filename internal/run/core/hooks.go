package core

import (
	"bytes"
	"slices"
)

// WithHooksOf returns g with only the hooks that old has, if it then has the shape of old, or else nil.
// A run of old can go on under it. The steps and the hooks' code are those of g.
func (g *Graph) WithHooksOf(old *Graph) *Graph {
	root := &Node{
		Kind: Root, Lists: slices.Clone(g.Root.Lists),
		Dynamic: g.Root.Dynamic, Timeout: g.Root.Timeout, Undoes: g.Root.Undoes, Code: g.Root.Code,
	}
	for place := OnCompleteList; place <= OnErrorList; place++ {
		list := &List{InOrder: true}
		for _, was := range old.Root.Lists[place].Nodes {
			n := root.Lists[place].byID[was.ID]
			if n == nil {
				return nil
			}
			list.Nodes = append(list.Nodes, &Node{
				ID: n.ID, Kind: n.Kind, After: n.After, Guarded: n.Guarded, Optional: n.Optional,
				Retry: n.Retry, Timeout: n.Timeout, Group: n.Group, Code: n.Code,
			})
		}
		if list.link(false) != nil {
			return nil
		}
		root.Lists[place] = list
	}
	fitted := &Graph{Root: root, OnTimeout: g.OnTimeout}
	if !bytes.Equal(fitted.Shape(), old.Shape()) {
		return nil
	}
	return fitted
}
