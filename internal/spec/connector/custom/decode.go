package custom

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"strings"

	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// decode makes an item of a row's JSON, and refuses one that no longer says the same.
func decode[T any](row []byte) (item T, err error) {
	decoder := json.NewDecoder(bytes.NewReader(row))
	decoder.UseNumber()
	decoder.DisallowUnknownFields() // or a column would be dropped without a word
	if err := decoder.Decode(&item); err != nil {
		return item, err
	}
	kept, err := yamlnode.EncodeJSON(&item)
	if err != nil || bytes.Equal(kept, row) {
		return item, nil //nolint:nilerr // a type that cannot be encoded cannot be compared
	}
	before, beforeErr := yamlnode.FromJSON(row)
	after, afterErr := yamlnode.FromJSON(kept)
	if err := errors.Join(beforeErr, afterErr); err != nil {
		return item, err
	}
	for _, field := range after.Fields {
		if err := compare(before, field); err != nil {
			return item, err
		}
	}
	return item, nil
}

// compare looks for what encoding/json changes without an error.
func compare(row *yamlnode.Node, kept yamlnode.Field) error {
	var given *yamlnode.Node
	for _, column := range row.Fields {
		if !strings.EqualFold(column.Key, kept.Key) || column.Key != kept.Key && row.Get(kept.Key) != nil {
			continue
		}
		given = column.Value
	}
	switch {
	case given.Absent() && !kept.Value.Absent():
		return fmt.Errorf("%s has no value, and its field is neither a pointer nor tagged omitempty", kept.Key)
	case given.Is(yamlnode.Number) && kept.Value.Is(yamlnode.Number) && !sameNumber(given.Text, kept.Value.Text):
		return fmt.Errorf("%s is %s, and its field would hold %s", kept.Key, given.Text, kept.Value.Text)
	}
	return nil
}

func sameNumber(a, b string) bool {
	if a == b {
		return true
	}
	const bits = 512 // far more than any field of Go holds
	x, _, xErr := big.ParseFloat(a, 10, bits, big.ToNearestEven)
	y, _, yErr := big.ParseFloat(b, 10, bits, big.ToNearestEven)
	return xErr == nil && yErr == nil && x.Cmp(y) == 0
}
