package sqlrow

import (
	"strconv"

	"github.com/millrace/millrace/internal/doc"
)

// Arguments returns what to bind to a statement's placeholders. The list may be nil.
func Arguments(list *doc.Node, database string) (values []any) {
	if list == nil {
		return nil
	}
	for _, n := range list.Items {
		values = append(values, argument(n, IsPostgres(database)))
	}
	return values
}

// argument gives PostgreSQL text, which it reads as the type that it needs, with every digit.
func argument(n *doc.Node, postgres bool) any {
	switch {
	case n.Kind == doc.Null:
		return nil
	case n.Kind == doc.List || n.Kind == doc.Map:
		return string(n.AppendJSON(nil))
	case postgres:
	case n.Kind == doc.Bool:
		return n.Text == "true"
	case n.Kind == doc.Number:
		if whole, err := strconv.ParseInt(n.Text, 10, 64); err == nil {
			return whole
		}
		if fraction, err := strconv.ParseFloat(n.Text, 64); err == nil {
			return fraction
		}
	}
	return n.Text
}
