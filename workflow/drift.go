package workflow

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
)

// StrictTypes stops a run, with [ErrMismatch], at a stored input or output whose fields are no longer
// those of its type. It can be resumed with code that fits. Without this option there is a
// [Warning], and a field that was renamed or added has its zero value.
func StrictTypes() Option {
	return func(d *backend.Definition) error {
		d.Strict = true
		return nil
	}
}

// recall decodes a value that other code may have stored, and tells if that had other fields.
// The value is what, followed by the name of its step unless that is empty.
func recall[T any](env backend.Env, what, name string, data []byte) (T, error) {
	value, err := decode[T](data)
	if err != nil {
		return value, err
	}
	drift := driftOf(value, data).err()
	if drift == nil {
		return value, nil
	}
	if name != "" {
		what = fmt.Sprintf("%s %q", what, name)
	}
	if env.Definition().Strict {
		return value, stall(what, drift)
	}
	_ = env.Warn(driftWarning(what, drift)) // it is refused only once nobody listens
	return value, nil
}

func driftWarning(what string, drift error) string {
	return fmt.Sprintf("%s no longer fits its type: %v; keep a field's old name in its json tag, "+
		"or give the workflow StrictTypes to stop such runs", what, drift)
}

// stall leaves a run that has a value which does not fit for other code.
func stall(what string, cause error) error {
	if known, ok := errors.AsType[*core.Stall](cause); ok {
		return known
	}
	return &core.Stall{Reason: fmt.Sprintf("%s no longer fits its type: %v; "+
		"bring the type back to what was stored, as by a json tag, and resume the run", what, cause)}
}

// driftOf compares the fields of stored JSON with those of the value that it was decoded into.
func driftOf[T any](value T, stored []byte) drift {
	if len(stored) == 0 || stored[0] != '{' && stored[0] != '[' || traitsOf[T]()&fielded == 0 {
		return drift{}
	}
	again, err := marshal(value)
	if err != nil || bytes.Equal(again, stored) {
		return drift{} // whoever stores it next will hear of an error
	}
	var before, after any
	if json.Unmarshal(stored, &before) != nil || json.Unmarshal(again, &after) != nil {
		return drift{} // a number is too large for a float, which says nothing of the fields
	}
	d := drift{map[string]bool{}, map[string]bool{}}
	d.compare("", before, after)
	return d
}

// checkPayload refuses a signal that is no T. A sender may add fields or leave some out, but
// with both it has most likely misnamed one, which would then be zero.
func checkPayload[T any](payload []byte) error {
	value, err := decode[T](payload)
	if err != nil {
		return err
	}
	if d := driftOf(value, payload); len(d.dropped) > 0 && len(d.unset) > 0 {
		return fmt.Errorf("it has %s, and lacks %s", someOf(d.dropped), someOf(d.unset))
	}
	return nil
}

// drift has the paths of the fields that only the stored value has, and only its type.
type drift struct{ dropped, unset map[string]bool }

func (d drift) compare(path string, stored, typed any) {
	switch before := stored.(type) {
	case []any:
		after, _ := typed.([]any)
		for i := range min(len(before), len(after)) {
			d.compare(path, before[i], after[i])
		}
	case map[string]any:
		after, _ := typed.(map[string]any)
		for name, value := range before {
			if other, found := fieldOf(after, name); found {
				d.compare(path+name+".", value, other)
			} else if !isZero(value) { // the type may leave such values out
				d.dropped[path+name] = true
			}
		}
		for name := range after {
			if _, found := fieldOf(before, name); !found {
				d.unset[path+name] = true
			}
		}
	}
}

// fieldOf ignores case, as encoding/json does.
func fieldOf(object map[string]any, name string) (any, bool) {
	if value, found := object[name]; found {
		return value, true
	}
	for other, value := range object {
		if strings.EqualFold(other, name) {
			return value, true
		}
	}
	return nil, false
}

func isZero(value any) bool {
	switch v := value.(type) {
	case []any:
		return len(v) == 0
	case map[string]any:
		return len(v) == 0
	}
	return value == nil || value == false || value == "" || value == 0.0
}

func (d drift) err() error {
	var parts []string
	if len(d.dropped) > 0 {
		parts = append(parts, "the type has no field for the stored "+someOf(d.dropped))
	}
	if len(d.unset) > 0 {
		parts = append(parts, "nothing is stored for "+someOf(d.unset))
	}
	if parts == nil {
		return nil
	}
	return errors.New(strings.Join(parts, ", and "))
}

func someOf(paths map[string]bool) string {
	const most = 5
	sorted := slices.Sorted(maps.Keys(paths))
	quoted := make([]string, min(most, len(sorted)))
	for i := range quoted {
		quoted[i] = fmt.Sprintf("%.80q", sorted[i])
	}
	if len(sorted) > most {
		quoted = append(quoted, "and more")
	}
	return strings.Join(quoted, ", ")
}
