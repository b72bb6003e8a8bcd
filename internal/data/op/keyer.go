package op

import (
	"slices"

	"github.com/millrace/millrace/internal/data/batch"
)

// A keyer makes a key of some columns of a row. It is for one goroutine.
type keyer struct {
	columns []*batch.Column
	loose   bool // see [batch.Value.AppendKey]
	key     []byte
	// values are those of the last key.
	values []batch.Value
}

func newKeyer(names []string) *keyer {
	k := &keyer{values: make([]batch.Value, len(names))}
	for _, name := range names {
		k.columns = append(k.columns, batch.NewColumn(name))
	}
	return k
}

// of returns a key that is valid until the next call.
func (k *keyer) of(r *batch.Row) ([]byte, error) {
	key := k.key[:0]
	for i, column := range k.columns {
		v, err := column.Get(r)
		if err != nil {
			return nil, err
		}
		k.values[i], key = v, v.AppendKey(key, k.loose)
	}
	k.key = key
	return key, nil
}

func (k *keyer) hasNull() bool {
	return slices.ContainsFunc(k.values, func(v batch.Value) bool { return v.Kind == batch.Null })
}
