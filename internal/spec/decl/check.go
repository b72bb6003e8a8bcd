package decl

import (
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// Check records how a value departs from its declaration. It passes over what
// is absent and over templates, so it is called again once they are filled.
func (k *Key) Check(n *yamlnode.Node, problems *yamlnode.Problems) {
	switch {
	case n.Absent():
	case k.Choices != nil:
		problems.Choice(n, k.Name, k.Choices...)
	case k.Keys != nil:
		k.CheckKeys(n, problems)
	default:
		k.checkType(n, problems)
	}
}

// CheckKeys is Check for a map that must be there, and so lacks its required keys if it is null.
func (k *Key) CheckKeys(n *yamlnode.Node, problems *yamlnode.Problems) {
	n = k.Expand(n)
	problems.Map(n, k.Name, NamesOf(k.Keys)...)
	for i := range k.Keys {
		key := &k.Keys[i]
		if key.Required {
			problems.Require(n, k.Name, key.Name)
		}
		key.Check(n.Get(key.Name), problems)
	}
}

func (k *Key) checkType(n *yamlnode.Node, problems *yamlnode.Problems) {
	switch k.Type {
	case String, URL, Database:
		problems.String(n, k.Name)
	case Bool:
		problems.Bool(n, k.Name)
	case Int:
		problems.Int(n, k.Name)
	case Number:
		problems.Float(n, k.Name)
	case Duration:
		problems.Duration(n, k.Name)
	case Size:
		problems.Size(n, k.Name)
	case Names:
		problems.Strings(n, k.Name)
	case List:
		problems.List(n, k.Name)
	case Map:
		problems.Map(n, k.Name)
	case Any, Code, Source, PerRow: // whoever compiles them has more to say
	}
}
