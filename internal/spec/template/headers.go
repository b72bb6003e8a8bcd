package template

import (
	"maps"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"

	"github.com/millrace/millrace/internal/base/headercase"
)

// headers are those of an HTTP response, whose names match in any case. The
// type lasts only while an expression is evaluated.
type headers map[string]any

// markHeaders returns fields, or if they are a response, a copy whose headers have that type.
func markHeaders(fields map[string]any) map[string]any {
	found, isResponse := headercase.Of(fields)
	if !isResponse {
		return fields
	}
	marked := maps.Clone(fields)
	marked[headercase.Key] = headers(found)
	return marked
}

// celHeaders shows headers to CEL.
type celHeaders struct {
	traits.Mapper
	headers headers
}

func (h celHeaders) spelling(key ref.Val) ref.Val {
	if name, ok := key.(types.String); ok {
		return types.String(headercase.Spelling(h.headers, string(name)))
	}
	return key
}

func (h celHeaders) Contains(key ref.Val) ref.Val     { return h.Mapper.Contains(h.spelling(key)) }
func (h celHeaders) Get(key ref.Val) ref.Val          { return h.Mapper.Get(h.spelling(key)) }
func (h celHeaders) Find(key ref.Val) (ref.Val, bool) { return h.Mapper.Find(h.spelling(key)) }
