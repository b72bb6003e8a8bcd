package database

import (
	"strconv"

	"github.com/millrace/millrace/internal/data/sql/drivers"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// Arguments returns what to bind to a statement's placeholders. The list may be nil.
func Arguments(list *yamlnode.Node, database string) (values []any) {
	if list == nil {
		return nil
	}
	for _, n := range list.Items {
		values = append(values, argument(n, drivers.IsPostgres(database)))
	}
	return values
}

// argument gives PostgreSQL text, which it reads as the type that it needs, with every digit.
func argument(n *yamlnode.Node, postgres bool) any {
	switch {
	case n.Kind == yamlnode.Null:
		return nil
	case n.Kind == yamlnode.List || n.Kind == yamlnode.Map:
		return string(n.AppendJSON(nil))
	case postgres:
	case n.Kind == yamlnode.Bool:
		return n.Text == "true"
	case n.Kind == yamlnode.Number:
		if whole, err := strconv.ParseInt(n.Text, 10, 64); err == nil {
			return whole
		}
		if fraction, err := strconv.ParseFloat(n.Text, 64); err == nil {
			return fraction
		}
	}
	return n.Text
}
