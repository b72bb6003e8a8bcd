package fit

import (
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/sql/encoded"
)

// toList makes an array of a JSON list. Text that is spelt as an array already is left to the database.
func toList(item batch.Type, from Source) Func {
	from.Type, from.TextIsValue = nil, true
	l := &lister{item: For(item, from), holdsJSON: item.Class == batch.JSONClass}
	var buf []byte
	return func(dst []byte, kind encoded.Kind, text string) (_ []byte, err error) {
		list, isJSON := batch.ParseJSON(text)
		switch {
		case isJSON && list.IsList():
			buf, err = l.appendList(buf[:0], list)
			return encoded.AppendCell(dst, encoded.Text, buf), err
		case kind == encoded.Text && strings.HasSuffix(text, "}"):
			return encoded.AppendCell(dst, kind, text), nil
		}
		return dst, foreign("a list")
	}
}

type lister struct {
	item Func
	// holdsJSON says that an inner list is an item, and no further dimension.
	holdsJSON bool
	cell      []byte
}

func (l *lister) appendList(dst []byte, list batch.Value) (_ []byte, err error) {
	dst = append(dst, '{')
	for _, member := range list.Members {
		switch {
		case member.Kind == batch.Null:
			dst = append(dst, "NULL"...)
		case member.IsList() && !l.holdsJSON:
			dst, err = l.appendList(dst, member)
		default:
			dst, err = l.appendItem(dst, member)
		}
		if err != nil {
			return dst, err
		}
		dst = append(dst, ',')
	}
	if dst[len(dst)-1] == ',' {
		dst = dst[:len(dst)-1]
	}
	return append(dst, '}'), nil
}

var itemEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func (l *lister) appendItem(dst []byte, member batch.Value) ([]byte, error) {
	given, _ := encoded.AppendSpelt(nil, member.Kind, member.String()) // a number in JSON is one
	kind, text, _ := encoded.Cut(given)
	cell, err := l.item(l.cell[:0], kind, text)
	if misfit, ok := errors.AsType[*Misfit](err); ok {
		return dst, &Misfit{Reason: fmt.Sprintf("its item %s does not fit, as %s", member.Describe(), misfit.Reason)}
	}
	l.cell = cell
	kind, text, _ = encoded.Cut(cell)
	if kind == encoded.Bytes {
		text = `\x` + hex.EncodeToString([]byte(text))
	}
	return append(append(append(dst, '"'), itemEscapes.Replace(text)...), '"'), nil
}
