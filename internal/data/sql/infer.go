package sql

import (
	"cmp"
	"context"
	"errors"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/sql/dialect"
	"github.com/millrace/millrace/internal/data/sql/encoded"
	"github.com/millrace/millrace/internal/data/sql/fit"
	"github.com/millrace/millrace/policy"
)

type cell struct {
	kind encoded.Kind
	text string
}

// cellsByName returns for each name the cells that are not null.
func cellsByName(names []string, rows []Row) [][]cell {
	all, places := make([][]cell, len(names)), map[*Header][]int{}
	for _, row := range rows {
		if places[row.Header] == nil {
			places[row.Header] = placesIn(names, row.Header.Names)
		}
		place := places[row.Header]
		for kind, text := range encoded.Cells(row.Cells) {
			if kind != encoded.Null && place[0] >= 0 {
				all[place[0]] = append(all[place[0]], cell{kind, text})
			}
			place = place[1:]
		}
	}
	return all
}

// placesIn is [Find] for each of the wanted names.
func placesIn(names, wanted []string) []int {
	exact, places := make(map[string]int, len(names)), make([]int, len(wanted))
	for i, name := range names {
		exact[name] = i
	}
	for i, name := range wanted {
		place, isExact := exact[name]
		if !isExact {
			place = Find(names, name)
		}
		places[i] = place
	}
	return places
}

// columnFor returns a new column of the source's type or else of one for its first cells, and wider if they need that.
func (d *destination) columnFor(ctx context.Context, c dialect.Conn, name string, cells []cell, keyParts int) (dialect.Column, error) {
	if err := d.db.dialect.CheckName(name); err != nil {
		return dialect.Column{}, policy.Permanent(err)
	}
	source := d.Source(name)
	t := source.Type
	if t == nil || t.Loose && t.Class == batch.OtherClass && t.System != d.db.syntax.System {
		t = inferType(cells, source)
	}
	column, err := d.db.dialect.ColumnFor(ctx, c, name, *t, keyParts)
	fitter := d.db.dialect.Fitter(column, source)
	for i := 0; i < len(cells) && err == nil; i++ {
		_, misfit := fitter(nil, cells[i].kind, cells[i].text)
		if wider := d.widerFor(misfit, source); wider != nil {
			column, err = d.db.dialect.ColumnFor(ctx, c, name, *wider, keyParts)
			fitter = d.db.dialect.Fitter(column, source)
		}
	}
	return column, err
}

// classesOfDeclared gives a column with no cells the class that its cells would.
var classesOfDeclared = map[batch.Class]batch.Class{
	batch.IntClass: batch.NumberClass, batch.DecimalClass: batch.NumberClass, batch.FloatClass: batch.NumberClass,
	batch.DateClass: batch.InstantClass,
}

// inferType suits tomorrow's rows too: any number may be followed by a longer one, and a date by one with a time.
func inferType(cells []cell, source fit.Source) *batch.Type {
	classes := map[encoded.Kind]batch.Class{
		encoded.Bool: batch.BoolClass, encoded.Time: batch.InstantClass, encoded.Bytes: batch.BytesClass,
		encoded.Int: batch.NumberClass, encoded.Float: batch.NumberClass, encoded.Decimal: batch.NumberClass,
		encoded.JSON: batch.JSONClass,
	}
	t, hasJSON := &batch.Type{Class: cmp.Or(classesOfDeclared[source.Declared], source.Declared, batch.TextClass)}, false
	for i, c := range cells {
		class := cmp.Or(classes[c.kind], batch.TextClass)
		if i > 0 && class != t.Class {
			class = batch.TextClass
		}
		t.Class, hasJSON = class, hasJSON || c.kind == encoded.JSON
	}
	switch {
	case hasJSON && source.TextIsValue:
		t.Class = batch.JSONClass
	case t.Class == batch.InstantClass:
		t.Scale = 6
	}
	return t
}

// widerFor returns the type that a misfit asks for, or nil. Only a column whose type the job has guessed may become text.
func (d *destination) widerFor(err error, source fit.Source) *batch.Type {
	misfit, ok := errors.AsType[*fit.Misfit](err)
	switch {
	case !ok:
		return nil
	case misfit.Foreign && d.token.Created && (source.Type == nil || source.Type.Loose):
		return &batch.Type{Class: batch.TextClass}
	}
	return misfit.Wider
}
