package expr

import (
	"errors"
	"fmt"
	"slices"

	"github.com/expr-lang/expr/ast"

	"github.com/millrace/millrace/internal/data/batch"
)

// timeReaders are the functions that read their first argument as a date or a duration.
var timeReaders = []string{
	"date", "duration", "year", "month", "day", "hour", "weekday", "trunc_date", "format_date", "in_zone",
}

// checkConstantTime reports a lowered call of one of them that would fail every row.
func checkConstantTime(name string, call ast.Node) error {
	f, arguments := asCall(call)
	if f == nil || !slices.Contains(timeReaders, name) {
		return nil
	}
	values, areConstant := foldedAll(arguments)
	if !areConstant {
		return nil
	}
	if _, err := f.call(values); err != nil {
		return fmt.Errorf("%s: %w", name, ofConstant(err))
	}
	return nil
}

// ofConstant replaces advice that is meant for a cell.
func ofConstant(err error) error {
	misfit, ok := errors.AsType[*batch.Misfit](err)
	switch {
	case !ok:
		return err
	case misfit.Cure != "":
		return fmt.Errorf("%s is not %s", misfit.Value.Describe(), misfit.Want)
	}
	return fmt.Errorf("%s is not %s; write it as 2026-03-04", misfit.Value.Describe(), misfit.Want)
}

// blameQuoted makes a mistake of the job out of a failure to compare a date with text in quotes.
func blameQuoted(compare scalar) scalar {
	return func(v []batch.Value) (batch.Value, error) {
		result, err := compare(v)
		if err != nil && (v[0].Kind == batch.Time || v[1].Kind == batch.Time) {
			err = &batch.Mistake{Text: ofConstant(err).Error()}
		}
		return result, err
	}
}
