package yamlnode

// Without returns a map less some keys, and any other value as it is.
func (n *Node) Without(keys ...string) *Node {
	for _, key := range keys {
		if n.Get(key) != nil {
			n = n.With(key, nil)
		}
	}
	return n
}
