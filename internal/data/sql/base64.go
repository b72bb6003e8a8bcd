package sql

import (
	"encoding/base64"
	"fmt"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/sql/dialect"
	"github.com/millrace/millrace/internal/data/sql/encoded"
	"github.com/millrace/millrace/internal/data/sql/fit"
)

// fitterFor minds that bytes turn into base64 wherever they pass through text, as in a file or in jq.
func (m *matcher) fitterFor(column dialect.Column, from fit.Source) fit.Func {
	fitter := m.db.dialect.Fitter(column, from)
	switch {
	case m.convertsText(column, from):
		return m.mindingSpelling(column, fitter)
	case column.Type.Class != batch.BytesClass:
		return fitter
	case from.TextIsBytes:
		return decodingBase64(fitter)
	case from.TextMayBeBytes:
		return m.warningOfBase64(column.Name, fitter)
	}
	return fitter
}

func decodingBase64(next fit.Func) fit.Func {
	return func(dst []byte, kind encoded.Kind, text string) ([]byte, error) {
		if kind == encoded.Bytes {
			return next(dst, kind, text)
		}
		data, err := base64.StdEncoding.DecodeString(text)
		if err != nil || kind != encoded.Text {
			return dst, &fit.Misfit{Reason: "it is not base64, as bytes are in jq; put it through @base64"}
		}
		return next(dst, encoded.Bytes, batch.View(data))
	}
}

// warningOfBase64 goes by the first text, as nothing tells whether a word such as "test" is meant as base64.
func (d *destination) warningOfBase64(column string, next fit.Func) fit.Func {
	return func(dst []byte, kind encoded.Kind, text string) ([]byte, error) {
		if kind == encoded.Text && text != "" && !d.sawText[column] {
			d.sawText[column] = true
			if _, err := base64.StdEncoding.DecodeString(text); err == nil {
				d.Warn(fmt.Sprintf("text such as %s goes into the column %q letter for letter; "+
					"if it is base64, declare the column bytes under types", batch.Quote(text), column))
			}
		}
		return next(dst, kind, text)
	}
}
