package template

import (
	"context"
	"slices"

	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// FillSparing is [Tree.FillOrLeave], and also leaves any of the spare values as it was written if it cannot be filled.
func (t *Tree) FillSparing(ctx context.Context, scope Scope, spare []*yamlnode.Node, roots ...string) (*yamlnode.Node, error) {
	isSpare := slices.Contains(spare, t.node)
	if isSpare || t.children == nil {
		filled, err := t.FillOrLeave(ctx, scope, roots...)
		if err != nil && isSpare {
			return t.node, nil
		}
		return filled, err
	}
	out := *t.node
	out.Items, out.Fields = slices.Clone(out.Items), slices.Clone(out.Fields)
	for i := range len(out.Items) + len(out.Fields) {
		child := t.children[i]
		if child == nil {
			continue
		}
		filled, err := child.FillSparing(ctx, scope, spare, roots...)
		if err != nil {
			return nil, err
		}
		if out.Kind == yamlnode.List {
			out.Items[i] = filled
		} else {
			out.Fields[i].Value = filled
		}
	}
	return &out, nil
}
