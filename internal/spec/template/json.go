package template

import (
	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/cost"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// asJSON stands in for CEL's json.encode, which loses digits, and always counts as too costly.
const asJSON = "@json"

func isJSONEncode(call ast.CallExpr) bool {
	return call.FunctionName() == "encode" && len(call.Args()) == 1 && call.IsMemberFunction() && call.Target().AsIdent() == "json"
}

func jsonFunction() cel.EnvOption {
	return cel.Function(asJSON, cel.Overload(asJSON, []*cel.Type{cel.DynType}, cel.StringType, cel.UnaryBinding(encodeJSON)))
}

func encodeJSON(v ref.Val) ref.Val {
	budget := maxCost
	value, err := fromCEL(v, &budget)
	if err != nil {
		return types.WrapErr(err)
	}
	return types.String(yamlnode.FromValue(value, yamlnode.Pos{}).AppendJSON(nil))
}

func jsonCostsItsLength() cel.ProgramOption {
	return cel.CostTrackerOptions(cost.OverloadTracker(asJSON, func(_ []ref.Val, result ref.Val) *uint64 {
		text, _ := result.(types.String) // or an error
		return new(uint64(len(text)))
	}))
}
