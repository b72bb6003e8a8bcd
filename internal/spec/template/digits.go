package template

import (
	"encoding/json"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

// A spelt is a number that remembers its digits, which a double would lose. CEL's own numbers
// do not know the type, so an operand goes through [plain] before anything computes with it.
type spelt struct {
	ref.Val
	digits json.Number // empty if the number has been computed
}

func (s spelt) Equal(other ref.Val) ref.Val { return s.Val.Equal(bare(other)) }

func (s spelt) Compare(other ref.Val) ref.Val { return s.Val.(traits.Comparer).Compare(bare(other)) }

func (s spelt) IsZeroValue() bool { return s.Val.(traits.Zeroer).IsZeroValue() }

func (s spelt) ConvertToType(to ref.Type) ref.Val {
	if to == types.StringType && s.digits != "" {
		return types.String(s.digits)
	}
	return s.Val.ConvertToType(to)
}

// bare returns a number without its digits, and any other value as it is.
func bare(v ref.Val) ref.Val {
	if number, ok := v.(spelt); ok {
		return number.Val
	}
	return v
}

// plain shows a value with no spelt in it.
func plain(v ref.Val) ref.Val { return view(bare(v), plain) }

// alike shows a value whose numbers are all spelt, so that they can be compared with each other and then passed on.
func alike(v ref.Val) ref.Val {
	switch v.(type) {
	case types.Int, types.Uint, types.Double:
		return spelt{Val: v}
	}
	return view(v, alike)
}

// A speltKeys is a map that is searched by plain keys, and written with their digits.
type speltKeys struct {
	traits.Mapper
	written traits.Mapper
}

// searchable takes the value of a map literal.
func searchable(v ref.Val) ref.Val {
	written := v.(traits.Mapper)
	entries, hasDigits := map[ref.Val]ref.Val{}, false
	for it := written.Iterator(); it.HasNext() == types.True; {
		key := it.Next()
		_, isSpelt := key.(spelt)
		entries[bare(key)], hasDigits = written.Get(key), hasDigits || isSpelt
	}
	if !hasDigits {
		return v
	}
	return speltKeys{types.NewRefValMap(adapter{}, entries), written}
}
