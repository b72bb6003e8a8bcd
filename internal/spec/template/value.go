package template

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"time"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"

	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// adapter shows values to CEL without copying them. A whole number is an
// integer, so all 64 bits survive, and any other keeps its digits beside a double.
type adapter struct{}

func (a adapter) NativeToValue(value any) ref.Val {
	switch v := value.(type) {
	case json.Number:
		if i, err := strconv.ParseInt(string(v), 10, 64); err == nil {
			return types.Int(i)
		}
		if u, err := strconv.ParseUint(string(v), 10, 64); err == nil {
			return types.Uint(u)
		}
		f, _ := v.Float64() // out of range is infinite, which fromCEL refuses as a result of arithmetic
		return spelt{types.Double(f), v}
	case []any:
		return types.NewDynamicList(a, v)
	case map[string]any:
		return types.NewStringInterfaceMap(a, markHeaders(v))
	case headers:
		return celHeaders{types.NewStringInterfaceMap(a, v), v}
	}
	return types.DefaultTypeAdapter.NativeToValue(value)
}

// fromCEL converts a result. Lists share their items, so a cheap expression
// can describe a vast value; budget bounds what is unfolded.
func fromCEL(value ref.Val, budget *int) (any, error) {
	*budget--
	if *budget < 0 {
		return nil, errTooCostly
	}
	switch v := value.(type) {
	case spelt:
		if v.digits == "" {
			return fromCEL(v.Val, budget)
		}
		return v.digits, nil
	case speltKeys:
		return mapFromCEL(v.written, budget)
	case types.Null:
		return nil, nil
	case types.Bool:
		return bool(v), nil
	case types.Int:
		return json.Number(strconv.FormatInt(int64(v), 10)), nil
	case types.Uint:
		return json.Number(strconv.FormatUint(uint64(v), 10)), nil
	case types.Double:
		digits, err := json.Marshal(float64(v))
		if err != nil {
			return nil, fmt.Errorf("the result is %v, which is not a number; is something divided by zero", float64(v))
		}
		return json.Number(digits), nil
	case types.String:
		*budget -= len(v) / 16
		return string(v), nil
	case types.Bytes:
		*budget -= len(v) / 16
		return base64.StdEncoding.EncodeToString(v), nil
	case types.Timestamp:
		return v.Format(time.RFC3339Nano), nil
	case types.Duration:
		return v.String(), nil
	case *types.Optional:
		if !v.HasValue() {
			return nil, nil
		}
		return fromCEL(v.GetValue(), budget)
	case traits.Mapper:
		return mapFromCEL(v, budget)
	case traits.Lister:
		items := []any{}
		it := v.Iterator()
		for it.HasNext() == types.True {
			item, err := fromCEL(it.Next(), budget)
			if err != nil {
				return nil, err
			}
			items = append(items, item)
		}
		return items, nil
	case *types.Type:
		return v.TypeName(), nil
	}
	return nil, fmt.Errorf("the result is a %s, which JSON cannot hold", value.Type().TypeName())
}

func mapFromCEL(m traits.Mapper, budget *int) (any, error) {
	fields := map[string]any{}
	it := m.Iterator()
	for it.HasNext() == types.True {
		key := it.Next()
		name, err := fromCEL(key, budget)
		if err != nil {
			return nil, err
		}
		fields[Text(name)], err = fromCEL(m.Get(key), budget)
		if err != nil {
			return nil, err
		}
	}
	return fields, nil
}

// Text is a value as it appears inside text: a string itself, anything else as JSON.
func Text(value any) string {
	switch v := value.(type) {
	case string:
		return v
	case json.Number:
		return string(v)
	}
	return string(yamlnode.FromValue(value, yamlnode.Pos{}).AppendJSON(nil))
}

// arithmetic holds the operators that may mix integers and floats, unlike
// CEL's own. Each returns nil for a left side that lacks the operation.
var arithmetic = map[string]func(a, b ref.Val) ref.Val{
	operators.Add:      operator(add),
	operators.Subtract: operator(traits.Subtractor.Subtract),
	operators.Multiply: operator(traits.Multiplier.Multiply),
	operators.Divide:   operator(traits.Divider.Divide),
	operators.Modulo: func(a, b ref.Val) ref.Val {
		x, floats := a.(types.Double)
		if y, ok := b.(types.Double); floats && ok {
			return types.Double(math.Mod(float64(x), float64(y)))
		}
		return operator(traits.Modder.Modulo)(a, b)
	},
}

func operator[T any](apply func(T, ref.Val) ref.Val) func(a, b ref.Val) ref.Val {
	return func(a, b ref.Val) ref.Val {
		if left, ok := a.(T); ok {
			return apply(left, b)
		}
		return nil
	}
}

func add(a traits.Adder, b ref.Val) ref.Val {
	sum := a.Add(b)
	size := 0
	switch v := sum.(type) {
	case types.String:
		size = len(v)
	case traits.Sizer:
		n, _ := v.Size().(types.Int)
		size = int(n)
	}
	if size > maxValue {
		return types.WrapErr(errTooCostly)
	}
	return sum
}

func arithmeticFunctions() []cel.EnvOption {
	var options []cel.EnvOption
	for name, apply := range arithmetic {
		options = append(options, cel.Function("@"+name, cel.Overload("mixed"+name,
			[]*cel.Type{cel.DynType, cel.DynType}, cel.DynType,
			cel.BinaryBinding(func(a, b ref.Val) ref.Val {
				a, b = bare(a), bare(b)
				result := apply(promote(a, b), promote(b, a))
				if err, failed := result.(*types.Err); result == nil || failed && isTypeMismatch(err) {
					return types.NewErr("cannot compute %s %c %s; convert one side with int(), double() or string()",
						a.Type().TypeName(), name[1], b.Type().TypeName())
				}
				return result
			}))))
	}
	return options
}

// promote converts the number v to the type of other, if that is the wider.
func promote(v, other ref.Val) ref.Val {
	switch from, to := v.Type(), other.Type(); {
	case to == types.DoubleType && (from == types.IntType || from == types.UintType),
		to == types.UintType && from == types.IntType:
		return v.ConvertToType(to)
	}
	return v
}
