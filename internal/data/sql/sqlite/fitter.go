package sqlite

import (
	"errors"
	"strings"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/sql/dialect"
	"github.com/millrace/millrace/internal/data/sql/encoded"
	"github.com/millrace/millrace/internal/data/sql/fit"
)

// Fitter makes cells of the kinds that SQLite stores: Int, Float, Text and Bytes.
func (sqlite) Fitter(column dialect.Column, from fit.Source) fit.Func {
	store := newStorer(column, from).store
	if column.Cast != "" && column.Cast != anyType {
		store = insisting(affinityOfColumn(column), store)
	}
	if keepsForm(column, from) {
		return store
	}
	switch t := column.Type; {
	case isDated(t):
		return datesFirst(from, store)
	case t.Class == batch.BoolClass:
		return truthsFirst(fit.For(t, from), store)
	case t.Class == batch.JSONClass || affinity(column.Cast) == noAffinity:
		return chain(fit.For(t, from), store)
	}
	return store
}

// keepsForm reports whether cells come from SQLite, and so are as they are to be stored.
func keepsForm(column dialect.Column, from fit.Source) bool {
	return from.Type != nil && from.Type.System == system && affinity(column.Cast) != noAffinity
}

func chain(first, second fit.Func) fit.Func {
	var cell []byte
	return func(dst []byte, kind encoded.Kind, text string) (_ []byte, err error) {
		if kind == encoded.Bytes {
			return second(dst, kind, text)
		}
		cell, err = first(cell[:0], kind, text)
		if err != nil {
			return dst, err
		}
		kind, text, _ = encoded.Cut(cell)
		return second(dst, kind, text)
	}
}

// truthsFirst reads the words for true and false, and leaves any other cell as it is.
func truthsFirst(toBool, store fit.Func) fit.Func {
	storeTruth := chain(toBool, store)
	return func(dst []byte, kind encoded.Kind, text string) ([]byte, error) {
		if kind != encoded.Text {
			return store(dst, kind, text)
		}
		longer, err := storeTruth(dst, kind, text)
		if err != nil {
			return store(dst, kind, text)
		}
		return longer, nil
	}
}

// datesFirst spells a date as SQLite's functions read it. Numbers stay, since those are dates there too.
func datesFirst(from fit.Source, store fit.Func) fit.Func {
	var iso []byte
	return func(dst []byte, kind encoded.Kind, text string) ([]byte, error) {
		if kind != encoded.Text && kind != encoded.Time || beginsAsISO(text) || looksNumeric(text) {
			return store(dst, kind, text)
		}
		date, err := from.Date(kind, text)
		if misfit, ok := errors.AsType[*fit.Misfit](err); ok && misfit.Foreign {
			return store(dst, kind, text)
		}
		if err != nil {
			return dst, err
		}
		date.S = ""
		iso = date.AppendText(iso[:0])
		return store(dst, encoded.Time, batch.View(iso))
	}
}

func beginsAsISO(text string) bool {
	return len(text) >= len("2026-03-04") && text[4] == '-' && text[7] == '-' && isDigit(text[5]) && isDigit(text[9])
}

func isDigit(c byte) bool { return c-'0' <= 9 }

var storedKinds = map[affinity]encoded.Kind{
	integerAffinity: encoded.Int, realAffinity: encoded.Float, textAffinity: encoded.Text, noAffinity: encoded.Bytes,
}

// insisting is for a column that takes values of just one kind.
func insisting(a affinity, store fit.Func) fit.Func {
	want := storedKinds[a]
	misfit := &fit.Misfit{Reason: "the column takes nothing but " + strings.ToLower(string(a)) + " values"}
	return func(dst []byte, kind encoded.Kind, text string) ([]byte, error) {
		longer, err := store(dst, kind, text)
		if err != nil {
			return dst, &fit.Misfit{Reason: err.Error()} // with no wider type, as the column cannot change
		}
		if got, _, _ := encoded.Cut(longer[len(dst):]); got != want {
			return dst, misfit
		}
		return longer, nil
	}
}
