package sql

import (
	"encoding/json"
	"errors"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/data/sql/fit"
)

// A Target is a table and how to write to it. With neither Upsert nor Replace, rows are inserted.
type Target struct {
	Table   string
	Upsert  bool
	Replace bool
	// Key is that of an upsert. By default it is the table's primary key, or else SourceKey.
	Key         []string
	AtLeastOnce bool
	// Evolve adds the columns that the table lacks, and widens their types.
	Evolve bool
	// AllowEmpty lets a replacement go ahead whose every row was bad.
	AllowEmpty bool
	// Checkpoints names the table of the job's log, if that is not the usual one.
	Checkpoints string
	// DeleteWhen is for the caller, who tells the writer of each row that deletes.
	DeleteWhen any
	// Wording spells the options that messages name.
	Wording fault.Wording
}

func (t Target) option(key string) string { return t.Wording.Sprintf("%s", fault.Key(key)) }

// Home returns where a job that writes to the target keeps its log.
func (t Target) Home() Home { return Home{Table: t.Checkpoints, Near: t.Table} }

func (t Target) check() error {
	switch {
	case t.Table == "":
		return errors.New("the table's name is empty")
	case t.Replace && t.Upsert:
		return errors.New("a table is either replaced or upserted into; choose one")
	case t.DeleteWhen != nil && !t.Upsert:
		return errors.New("only an upsert has a key by which to delete; make it one")
	case t.Replace && t.AtLeastOnce:
		return errors.New("a table cannot be replaced at least once, since rows could be in it twice; " +
			"upsert into it, or give it a job of its own")
	}
	return nil
}

// A Feed is what a writer is told of the rows that it will get.
type Feed struct {
	// OnMissing, if set, is called when the table has to be made.
	OnMissing func()
	// Columns are those that are known beforehand. Regular says that each row has just these.
	Columns []string
	Regular bool
	// Optional are those that serve to tell a deletion, and so are left out if the table lacks them.
	Optional []string
	// Source tells of any column.
	Source    func(column string) fit.Source
	SourceKey []string
	// OneType says that all columns are declared alike, which as text leaves their types to the table.
	OneType bool
	// Nesting is nil unless the rows have been flattened.
	Nesting Nesting
	// Ending says how the job's other outputs end.
	Ending Ending
	// HadBadRows, if set, reports whether rows were found bad before they reached the writer.
	HadBadRows func() bool
	Warn       func(text string)
}

// An Ending decides when a table is replaced. Bad rows show only then, and must be known before the last checkpoint.
type Ending uint8

// The endings.
const (
	// Apart says that others may go on after this writer has ended, and commit. So it only tries the replacement then.
	Apart Ending = iota
	// Together says that all end at once. The last to do so replaces the tables, within the last checkpoint.
	Together
	// After is Together for a writer that gets the bad rows of the others.
	After
)

// A token is what a writer needs after a crash; the rows themselves commit with the checkpoint.
type token struct {
	Version int    `json:"version"`
	Table   string `json:"table"`
	Replace bool   `json:"replace,omitzero"`
	// Columns are those of the table that a replacement has cells for.
	Columns []string `json:"columns,omitzero"`

	// Created says that the job has made the table, and so may still change it to suit its rows.
	Created bool `json:"created,omitzero"`
	// Loaded says that rows have been written with this checkpoint or an earlier one.
	Loaded bool `json:"loaded,omitzero"`
	// Staged counts the rows in the staging table, and Misfits those that were refused before it.
	Staged  int64 `json:"staged,omitzero"`
	Misfits int64 `json:"misfits,omitzero"`
	// Replaced says that the replacement is part of this checkpoint. Otherwise Tried stands for the rows that a trial has refused.
	Replaced bool   `json:"replaced,omitzero"`
	Tried    uint64 `json:"tried,omitzero"`
}

// In format 1, the staging table has the columns of the target.
const tokenVersion = 2

// restore leaves the version as it was saved.
func (t *token) restore(saved []byte) error {
	if len(saved) == 0 {
		return nil
	}
	var was token
	if err := json.Unmarshal(saved, &was); err != nil || was.Version > tokenVersion {
		return errors.New("the checkpoint was made by another kind of output or a newer version of Millrace; " +
			"resume it with what made it, or start afresh")
	}
	if was.Table != t.Table || was.Replace != t.Replace {
		return fault.Stalef("put the table's name and the mode back, to finish that job",
			"the checkpoint is of a job that wrote to the table %q, or in another mode", was.Table)
	}
	*t = was
	return nil
}
