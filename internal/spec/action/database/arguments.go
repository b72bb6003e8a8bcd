package database

import (
	"encoding/json"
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
		values = append(values, argument(n, database))
	}
	return values
}

// argument gives PostgreSQL text, which it reads as the type that it needs, with every digit.
func argument(n *yamlnode.Node, database string) any {
	switch {
	case n.Kind == yamlnode.Null:
		return nil
	case n.Kind == yamlnode.List || n.Kind == yamlnode.Map:
		return string(n.AppendJSON(nil))
	case drivers.IsPostgres(database):
	case n.Kind == yamlnode.Bool:
		return n.Text == "true"
	case n.Kind == yamlnode.Number:
		return number(n.Text, database)
	}
	return n.Text
}

// number gives MySQL the digits, of which it makes a decimal. SQLite has only floats.
func number(text, database string) any {
	whole, err := strconv.ParseInt(text, 10, 64)
	if err == nil {
		return whole
	}
	if drivers.IsMySQL(database) {
		return json.Number(text)
	}
	fraction, err := strconv.ParseFloat(text, 64)
	if err == nil {
		return fraction
	}
	return text
}
