//go:build !race

package hot

const guarded = false

type guard struct{}

func (g *guard) enter(string) *guard { return g }

func (*guard) leave() {}
