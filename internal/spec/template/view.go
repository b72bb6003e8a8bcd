package template

import (
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

// A showing changes how CEL sees the numbers in a value.
type showing func(ref.Val) ref.Val

// view applies show to what a value contains. It does so as each item is read,
// since a copy would make a look into a large list or map as slow as a loop over it.
func view(v ref.Val, show showing) ref.Val {
	switch v := v.(type) {
	case traits.Mapper:
		return &mapView{v, show}
	case traits.Lister:
		return &listView{v, show}
	case *types.Optional:
		if v.HasValue() {
			return types.OptionalOf(show(v.GetValue()))
		}
	}
	return v
}

type listView struct {
	traits.Lister
	show showing
}

func (l *listView) Get(index ref.Val) ref.Val   { return l.show(l.Lister.Get(index)) }
func (l *listView) Iterator() traits.Iterator   { return iteratorView{l.Lister.Iterator(), l.show} }
func (l *listView) Equal(other ref.Val) ref.Val { return l.Lister.Equal(plain(other)) }
func (l *listView) IsZeroValue() bool           { return l.Size() == types.IntZero }

func (l *listView) Contains(item ref.Val) ref.Val {
	for it := l.Lister.Iterator(); it.HasNext() == types.True; {
		if item.Equal(plain(it.Next())) == types.True {
			return types.True
		}
	}
	return types.False
}

type iteratorView struct {
	traits.Iterator
	show showing
}

func (it iteratorView) Next() ref.Val { return it.show(it.Iterator.Next()) }

type mapView struct {
	traits.Mapper
	show showing
}

func (m *mapView) Get(key ref.Val) ref.Val     { return m.show(m.Mapper.Get(key)) }
func (m *mapView) Equal(other ref.Val) ref.Val { return m.Mapper.Equal(plain(other)) }
func (m *mapView) IsZeroValue() bool           { return m.Size() == types.IntZero }

func (m *mapView) Find(key ref.Val) (ref.Val, bool) {
	value, found := m.Mapper.Find(key)
	return m.show(value), found
}
